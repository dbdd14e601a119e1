"""The Metrics, Bias and variance, and Dimensions pages, used as a presenter does."""

from playwright.sync_api import expect

from tests.browser.driving import chart_in_view, click_chart, job_card, lead, settle, show, visit
from tests.browser.holding import holding


def step_up(page, slider):
    page.get_by_role("slider", name=slider).press("ArrowRight")
    settle(page)


def test_a_click_on_the_leaderboard_adopts_the_row(page, url):
    visit(page, f"{url}/metrics?data=wine&scaling=none")
    expect(lead(page)).to_contain_text("is clearly behind")
    chart_in_view(page)
    table = page.locator('[data-testid="stDataFrame"]').first.bounding_box()
    page.mouse.click(table["x"] + 26, table["y"] + 50, delay=50)
    expect(lead(page)).to_contain_text("That is your setting")
    assert "scaling=none" not in page.url


def test_the_keyboard_alone_adopts_a_row(page, url):
    visit(page, f"{url}/metrics?data=wine&scaling=none")
    picker = page.get_by_role("combobox", name="Use a row's metric")
    page.get_by_role("radio", name="Leaderboard").focus()
    for _ in range(8):
        page.keyboard.press("Tab", delay=100)
    settle(page)
    assert "scaling=none" in page.url, "passing through the table must adopt nothing"
    picker.press("ArrowDown")
    expect(page.get_by_role("option").first).to_be_visible()
    page.keyboard.press("Enter")
    expect(lead(page)).to_contain_text("That is your setting")


def test_a_click_on_a_boundary_compares_the_neighbours_there(page, url):
    visit(page, f"{url}/metrics?metrics.part=boundaries")
    expect(lead(page)).to_contain_text("Euclidean and Manhattan disagree on")
    expect(page.get_by_text("At the marked spot they share")).to_contain_text("Manhattan says")
    expect(page.get_by_text("Close up", exact=True)).to_be_in_viewport()
    click_chart(page, 0.34, 0.45)
    expect(page.get_by_text("At the marked spot")).to_contain_text("Both say 'C'")
    assert "probe=" in page.url


def test_added_noise_follows_the_slider_and_the_link(new_page, url):
    page = new_page(color_scheme="dark")
    visit(page, f"{url}/bias-variance")
    expect(lead(page)).to_contain_text("K=1 is too small")
    chart_in_view(page)
    show(page, "Added noise")
    step_up(page, "Labels made wrong")
    expect(lead(page)).to_contain_text(
        "With 25% of the training labels made wrong, the best K rises"
    )
    other = new_page()
    visit(other, page.url)
    assert lead(other).inner_text() == lead(page).inner_text()


def test_a_change_of_setting_overtakes_a_leaderboard_under_way(page, tmp_path):
    with holding("knncore.studies.metrics.leaderboard.growing_leaderboard", tmp_path) as (url, _):
        page.goto(f"{url}/metrics?data=california")
        expect(lead(page)).to_contain_text("leads so far")
        expect(job_card(page, "Scoring each metric")).to_be_visible()
        show(page, "Boundaries")
        expect(lead(page)).to_contain_text("Euclidean and Manhattan")
        # The job has outlived the click.
        page.get_by_role("radio", name="Leaderboard").click()
        expect(lead(page)).to_contain_text("leads so far")
