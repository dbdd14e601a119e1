"""The first screen, and the way through the pages."""

import re

from playwright.sync_api import expect

from tests.browser.driving import SCREEN, press, settle, upload, visit

TABLE = "x,y,kind\n" + "".join(f"{i % 7},{i * i % 11},{'ab'[i % 7 > 3]}\n" for i in range(60))


def test_the_first_screen_names_the_product_and_leads_in_with_k_still_in_view(page, url):
    visit(page, url)
    expect(page.get_by_role("heading", name="KNN Explorer")).to_be_visible()
    for way_in in ("Tour", "Upload"):
        expect(page.locator("button").get_by_text(way_in, exact=True)).to_be_in_viewport()
    box = page.get_by_role("slider", name="K", exact=True).bounding_box()
    assert box["y"] + box["height"] <= SCREEN["height"]

    upload(page, "mine.csv", TABLE, come_back=False)
    expect(page).to_have_title(re.compile("^Data"))
    expect(page.get_by_text("K follows the best")).to_be_in_viewport()


def test_each_page_ends_with_the_next_step_up_to_handing_over(page, url):
    visit(page, f"{url}/choose-k")
    for title in ("Metrics", "Predict"):
        page.get_by_role("link", name="Next:").click()
        expect(page).to_have_title(re.compile(f"^{title}"))
        settle(page)
    press(page, "Next: hand the model over")
    expect(page.get_by_role("dialog")).to_contain_text("Save project")
