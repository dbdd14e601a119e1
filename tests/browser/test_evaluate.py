from playwright.sync_api import expect

from tests.app.test_evaluate import LOANS
from tests.browser.driving import (
    chart_in_view,
    download,
    go_to,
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
    show(page, "Mistakes")
    box = chart_in_view(page)
    page.mouse.move(x := box["x"] + 0.8 * box["width"], y := box["y"] + 0.25 * box["height"])
    expect(page.get_by_text("of its class")).to_be_visible()
    page.mouse.click(x, y)
    expect(page.get_by_text("rows of 'bad' taken for 'good'")).to_be_visible()
    assert len(download(page, "All held-out predictions").splitlines()) == 301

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
    press(page, "Cheapest")
    figure = page.locator(".verdict").inner_text().split("expect ")[1].split(" a row")[0]
    page.locator(".adopt").click()
    expect(lead(page)).to_contain_text(f"costs {figure} a row")
    expect(page.locator(".adopt")).to_contain_text("Using")
    expect(page.locator(".verdict")).to_contain_text(figure)

    show(page, "Test file")
    upload(page, "new.csv", LOANS[300:].to_csv(index=False), '[data-testid="stMain"]')
    visit(page, page.url)
    expect(lead(page)).to_contain_text("On the 100 rows of “new.csv”: cost per row")
    go_to(page, "Choose K")
    expect(lead(page)).to_contain_text(figure)
