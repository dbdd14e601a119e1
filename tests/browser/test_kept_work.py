"""A person's work belongs to their browser, and outlives any one connection."""

import re

import pytest
from playwright.sync_api import expect

from knn_explorer.session.tab import COOKIE
from tests.app.tables import AWKWARD
from tests.browser.driving import (
    PATIENCE_SECONDS,
    choose,
    go_to,
    lead,
    press,
    settle,
    show,
    upload,
    visit,
)
from tests.browser.holding import holding

MAIN = '[data-testid="stMain"]'
TABLE = AWKWARD["one feature"].to_csv(index=False)


def reload(page):
    visit(page, page.url)


def shown(page, label):
    return page.get_by_role("combobox", name=label).first


def test_a_reload_finds_the_upload_added_rows_and_tuning_and_another_browser_none(new_page, url):
    page, other = new_page(), new_page()
    visit(page, f"{url}/predict")
    upload(page, "mine.csv", TABLE)
    show(page, "Add rows")
    press(page, "Add row")
    show(page, "A file of rows")
    upload(page, "new.csv", "a\n0.1\n0.9\n", within=MAIN)
    go_to(page, "Tune")
    press(page, "Find the best model")
    tuned = lead(page).inner_text()
    assert "Tuning" in tuned

    reload(page)
    assert lead(page).inner_text() == tuned
    second_tab = page.context.new_page()
    visit(second_tab, f"{url}/predict")
    expect(lead(second_tab)).to_contain_text("Predicted 2 rows")
    show(second_tab, "Add rows")
    expect(lead(second_tab)).to_contain_text("1 added row")

    (cookie,) = (each for each in page.context.cookies() if each["name"] == COOKIE)
    assert (cookie["httpOnly"], cookie["sameSite"], cookie["secure"]) == (True, "Lax", False)
    assert cookie["value"] not in page.url + page.content()
    visit(other, page.url)
    expect(other.get_by_text("This view needs its file")).to_be_visible()
    press(other, "Go on without it")
    assert "mine.csv" not in other.content() and "your file" not in other.content()
    choose(other, "Data", "My projects…")
    expect(other.get_by_text("You have none yet")).to_be_visible()

    address = page.url
    choose(page, "Data", "My projects…")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"mine.csv\s*Predicts class"))
    press(page, "Remove all")
    press(page, "Yes, remove")
    assert "mine.csv" not in page.content()
    visit(page, address)
    upload(page, "mine.csv", TABLE, within=MAIN)
    expect(page.get_by_role("button", name="Find the best model")).to_be_visible()


def test_back_and_forward_step_through_settings_and_pages(page, url):
    def step(move):
        move()
        settle(page)
        return page.title().split(" · ")[0], shown(page, "Metric").input_value()

    visit(page, f"{url}/choose-k")
    choose(page, "Metric", "Manhattan")
    go_to(page, "Data")
    choose(page, "Metric", "Chebyshev")
    steps = [("Choose K", "Euclidean"), ("Choose K", "Manhattan"), ("Data", "Manhattan")]
    assert [step(page.go_back) for _ in steps] == steps[::-1]
    assert [step(page.go_forward) for _ in steps] == [*steps[1:], ("Data", "Chebyshev")]


def test_a_reload_stays_in_the_tour_and_leaving_gives_the_upload_back(page, url):
    visit(page, f"{url}/choose-k")
    upload(page, "mine.csv", TABLE)
    press(page, "Tour")
    reload(page)
    expect(page.locator(".st-key-stage-bar .title")).to_contain_text("1/")
    press(page, "Leave")
    expect(shown(page, "Data")).to_have_value("mine.csv (your file)")


@pytest.mark.parametrize("title", ["Data", "Dimensions"])
def test_leaving_explore_during_play_keeps_the_k_shown(page, url, title):
    visit(page, url)
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".k-now")).to_have_text(re.compile(r"K = \d\d"))
    page.locator(".k-now").evaluate(
        "k => addEventListener('click', () => window.kShown ??= k.textContent, true)"
    )
    go_to(page, title)
    expect(page.get_by_role("heading", name=title)).to_be_visible()
    k = page.evaluate("kShown").removeprefix("K = ")
    expect(page).to_have_url(re.compile(rf"/{title.lower()}\?.*\bk={k}\b"))


def test_a_tuning_goes_on_through_a_lost_network(page, tmp_path):
    with holding("knncore.studies.tuning.nested.tune_nested", tmp_path) as (url, release):
        sockets = []
        page.route_web_socket(
            "**/stream", lambda each: sockets.append((each, each.connect_to_server()))
        )
        visit(page, f"{url}/tune?data=breast_cancer")
        page.get_by_role("button", name="Find the best model").click()
        expect(page.get_by_role("button", name="Stop")).to_be_visible()
        for end in sockets[0]:
            end.close()
        release()
        expect(lead(page)).to_contain_text("Tuning", timeout=1000 * PATIENCE_SECONDS)
        assert len(sockets) > 1 and "stopped" not in lead(page).inner_text()
