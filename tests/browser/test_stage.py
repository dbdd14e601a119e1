"""The stage and the Tour, given as a presenter gives them: by keyboard."""

import re

import pytest
from playwright.sync_api import expect

from knn_explorer.shell.scenes import SCENES
from scripts.count_controls import controls_in_view
from tests.browser.driving import SCREEN, chart_in_view, choose, press, settle, upload, visit
from tests.browser.test_first_minute import TABLE
from tests.browser.test_typing import DELAYS, catch_up

MOST_CONTROLS = 7
SCROLLS = """() => [...document.querySelectorAll(
  '[data-testid=stMain], .st-key-stage, [class*=st-key-stage-picture]'
)].some((each) => each.scrollHeight > each.clientHeight + 1)"""


def key(page, *names):
    for name in names:
        page.keyboard.press(name)
    settle(page)


def assert_is_a_stage(page):
    expect(page.get_by_test_id("stSidebar")).to_be_hidden()
    expect(page.get_by_role("link", name="Explore")).to_be_hidden()
    assert len(controls_in_view(page)) <= MOST_CONTROLS
    assert not page.evaluate(SCROLLS)
    assert not page.get_by_role("alert").count()


def assert_is_on(page, at):
    expect(page.locator(".st-key-stage-bar .caption")).to_have_text(SCENES[at].caption)
    expect(page).to_have_url(re.compile(f"tour={SCENES[at].name}"))


def test_ones_own_table_goes_on_the_stage_and_escape_gives_the_page_back(page, url):
    visit(page, f"{url}/dimensions")
    upload(page, "mine.csv", TABLE)
    own = page.url
    press(page, "Present")
    page.reload()
    page.get_by_role("slider", name="Dimensions").focus()
    settle(page)
    assert_is_a_stage(page)
    assert chart_in_view(page)["height"] > 0.6 * SCREEN["height"]
    expect(page.get_by_role("radio", name="Noise columns")).to_be_hidden()
    key(page, "Escape")
    assert page.url == own
    expect(page.get_by_test_id("stSidebar")).to_be_visible()


def test_a_clicker_gives_the_whole_tour_and_escape_gives_everything_back(page, url):
    visit(page, f"{url}/dimensions")
    upload(page, "mine.csv", TABLE)
    choose(page, "Metric", "Gower")
    own, misses = page.url, []
    press(page, "Tour")
    for at in range(len(SCENES)):
        assert_is_on(page, at)
        assert_is_a_stage(page)
        misses += re.findall(r"miss of about \$(\d+),000", page.locator(".sentence").inner_text())
        key(page, "PageDown")
    plain, learned = map(int, misses)
    assert 0.28 < 1 - learned / plain < 0.38, "the last caption says about a third"
    assert_is_on(page, len(SCENES) - 1)
    key(page, "Escape")
    assert page.url == own


@pytest.mark.parametrize("pause_ms", [0, 350])
def test_every_press_counts_on_a_slow_server_while_a_slider_has_the_focus(page, url, pause_ms):
    page.add_init_script(DELAYS)
    visit(page, f"{url}/?tour={SCENES[1].name}")
    page.locator(".st-key-stage").get_by_role("slider").focus()
    page.evaluate("window.delay = 300")
    for name in ("PageDown", "PageDown", "PageUp", "PageDown", "PageDown", "PageDown"):
        page.keyboard.press(name, delay=pause_ms)
    expect(page).to_have_url(re.compile(f"tour={SCENES[5].name}"))
    catch_up(page)
    assert_is_on(page, 5)
    assert page.title().startswith(SCENES[5].address.capitalize())


def test_the_nearest_turn_into_strangers_with_the_network_off(page, url):
    page.add_init_script(DELAYS)
    visit(page, f"{url}/dimensions?tour=curse")
    page.evaluate("window.delay = 1e6")
    page.context.set_offline(True)
    expect(page.locator("line.stranger")).to_have_count(0)
    page.get_by_role("slider", name="Noise columns").press("End")
    assert page.locator("line.stranger").count() > page.locator(".near line").count() / 2
    expect(page.locator('.sentence [aria-hidden="false"]')).to_contain_text("200 noise columns")
