from playwright.sync_api import expect

from tests.browser.driving import (
    chart_in_view,
    choose,
    click_chart,
    job_card,
    lead,
    press,
    settle,
    show,
    visit,
)
from tests.browser.holding import holding


def test_the_page_opens_on_timings_that_agree(page, url):
    visit(page, f"{url}/speed")
    expect(lead(page)).to_contain_text("rows, our KD-tree")
    expect(page.get_by_text("The exact searches agree")).to_be_visible()
    chart_in_view(page)
    choose(page, "Data to time", "Generated: sparse words")
    expect(lead(page)).to_contain_text("the inverted index")
    page.get_by_text("Time budget and details").click()
    expect(page.get_by_text("Our KD-tree needs")).to_be_attached()


def test_stop_keeps_what_was_measured_until_asked_to_measure_again(page, tmp_path):
    with holding("knncore.studies.speed.benchmark.benchmark", tmp_path) as (url, _):
        page.goto(f"{url}/speed?speed.part=dimensions")
        expect(lead(page)).to_contain_text("So far")
        press(page, "Stop")
        stopped = page.get_by_text("The run was stopped")
        kept = lead(page).inner_text(), stopped.inner_text()
        chart_in_view(page)
        show(page, "Inside the tree")
        show(page, "Timings")
        assert (lead(page).inner_text(), stopped.inner_text()) == kept
        expect(page.get_by_role("button", name="Stop")).to_have_count(0)
        page.get_by_role("button", name="Measure again").click()
        expect(page.get_by_role("button", name="Stop")).to_be_enabled()
        expect(job_card(page, "Timing…")).to_be_visible()
        # Streamlit adds a Stop of its own to a run of over half a second, as each poll here is.
        its_own = page.locator('[data-testid="stStatusWidget"] button')
        assert not its_own.evaluate("stop => stop.checkVisibility({ visibilityProperty: true })")
        expect(page.get_by_role("button", name="Stop")).to_have_count(1)


def test_a_clicked_query_and_the_level_are_in_the_link(new_page, url):
    page = new_page(color_scheme="dark")
    visit(page, f"{url}/speed?speed.part=tree")
    before = lead(page).inner_text()
    click_chart(page, 0.2, 0.3)
    expect(lead(page)).not_to_have_text(before, use_inner_text=True)
    settle(page)
    page.get_by_role("slider", name="Level").press("ArrowLeft")
    expect(page.get_by_text("Splits to level 3")).to_be_attached()
    settle(page)
    assert "speed.query=" in page.url
    other = new_page()
    visit(other, page.url)
    assert lead(other).inner_text() == lead(page).inner_text()
    expect(other.get_by_text("Splits to level 3")).to_be_attached()


def test_the_search_is_stepped_in_the_chart_and_ends_on_the_neighbours_names(page, url):
    visit(page, f"{url}/speed?speed.part=tree")
    expect(page.get_by_text("1. Row ")).to_be_visible()
    rail = page.locator(".slider-rail-touch-rect").bounding_box()
    page.mouse.click(rail["x"] + 5, rail["y"] + rail["height"] / 2, delay=80)
    expect(page.get_by_text("Step 1. Start at the root")).to_be_visible()
    expect(page.get_by_text("1. Row ")).to_have_count(0)
