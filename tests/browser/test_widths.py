from playwright.sync_api import expect

from tests.browser.driving import visit


def test_a_narrow_window_shows_every_tab_and_gives_the_leaderboard_its_width(page, url):
    page.set_viewport_size({"width": 820, "height": 720})
    visit(page, f"{url}/metrics?data=iris")
    expect(page.get_by_role("radio", name="Which features count")).to_be_in_viewport(ratio=0.99)
    assert page.locator('[data-testid="stDataFrame"]').first.bounding_box()["width"] > 460
