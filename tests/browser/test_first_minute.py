"""The first screen, the way through the pages, and the tour's own controls."""

import re

from playwright.sync_api import expect

from knn_explorer.shell.scenes import SCENES
from tests.browser.driving import SCREEN, press, settle, upload, visit

TABLE = "x,y,kind\n" + "".join(f"{i % 7},{i * i % 11},{'ab'[i % 7 > 3]}\n" for i in range(60))


def test_the_first_screen_names_the_product_and_leads_in_with_k_still_in_view(page, url):
    visit(page, url)
    expect(page.get_by_role("heading", name="KNN Explorer")).to_be_visible()
    expect(page.get_by_role("button", name="Take the tour")).to_be_in_viewport()
    box = page.locator("input.k").bounding_box()
    assert box["y"] + box["height"] <= SCREEN["height"]

    press(page, "Use your own table")
    upload(page, "mine.csv", TABLE, within='[data-testid="stPopoverBody"]', come_back=False)
    expect(page).to_have_title(re.compile("^Data"))
    expect(page.get_by_role("combobox", name="Validation")).to_be_in_viewport()


def test_each_page_ends_with_the_next_step_up_to_handing_over(page, url):
    visit(page, url)
    for title in ("Choose K", "Metrics", "Tune", "Evaluate", "Predict"):
        page.get_by_role("link", name="Next:").click()
        expect(page).to_have_title(re.compile(f"^{title}"))
        settle(page)
    press(page, "Next: hand the model over")
    expect(page.get_by_role("dialog")).to_contain_text("Save project")


def test_back_ends_play_and_leaving_the_tour_keeps_presentation_size(page, url):
    visit(page, url)
    press(page, "Take the tour")
    page.get_by_text("Presentation size").click()
    settle(page)
    for _ in range(2):
        press(page, "Next")
    expect(page.locator(".st-key-tour")).to_contain_text(SCENES[2].title)
    page.locator("input.k").fill("0")
    settle(page)
    page.get_by_role("button", name="Play").click()
    press(page, "Back")
    expect(page.locator(".st-key-tour")).to_contain_text(SCENES[1].title)
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    expect(page.locator(".k-now")).to_have_text("K = 1")

    press(page, "Leave")
    expect(page.get_by_role("heading", name="KNN Explorer")).to_be_visible()
    assert "present=" in page.url
