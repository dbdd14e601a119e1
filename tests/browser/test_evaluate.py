from playwright.sync_api import expect

from tests.app.test_evaluate import LOANS
from tests.browser.driving import (
    SCREEN,
    chart_in_view,
    choose,
    download,
    lead,
    press,
    settle,
    show,
    upload,
    visit,
)


def test_from_a_clicked_mistake_to_an_adopted_threshold_and_a_test_file(page, url):
    visit(page, f"{url}/evaluate")
    upload(page, "loans.csv", LOANS[:300].to_csv(index=False))
    assert len(download(page, "Download the predictions").splitlines()) == 301
    show(page, "Mistakes")
    box = chart_in_view(page)
    page.mouse.move(x := box["x"] + 0.8 * box["width"], y := box["y"] + 0.25 * box["height"])
    expect(page.get_by_text("of its class")).to_be_visible()
    page.mouse.click(x, y)
    expect(page.get_by_text("rows of 'bad' taken for 'good'")).to_be_visible()
    settle(page)
    choose(page, "should be", "(dropped)")
    press(page, "1 correction")
    assert len(download(page, "Download the corrected table").splitlines()) == 300
    page.keyboard.press("Escape")

    show(page, "Decision")
    cost = page.locator('[data-testid="stMain"]').get_by_role("spinbutton").first
    cost.fill("5")
    cost.press("Enter")
    expect(lead(page)).to_contain_text("cheapest class")
    settle(page)
    counts, dot = page.locator(".threshold tbody"), page.locator(".roc circle")
    before = counts.inner_text(), dot.get_attribute("cx")
    page.locator(".share").fill("70")
    assert counts.inner_text() != before[0] and dot.get_attribute("cx") != before[1]
    figure = page.locator(".verdict").inner_text().split("expect ")[1].removesuffix(".")
    page.locator(".adopt").click()
    expect(lead(page)).to_contain_text(figure)
    expect(page.locator(".adopt")).to_contain_text("Using")
    page.set_viewport_size({"width": 820, "height": 720})
    expect(page.locator(".drop")).to_be_in_viewport(ratio=1)
    page.set_viewport_size(SCREEN)

    show(page, "Scores")
    show(page, "Test file")
    upload(page, "new.csv", LOANS[300:].to_csv(index=False), '[data-testid="stMain"]')
    visit(page, page.url)
    expect(lead(page)).to_contain_text("On the 100 rows of “new.csv”: cost per row")
    show(page, "Held-out folds")
    expect(lead(page)).to_contain_text(figure)
