"""Ways in which a hand, a reload or a restart once lost or changed someone's work."""

import io
import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from knn_explorer.shell.scenes import SCENES
from tests.browser.driving import (
    choose,
    download,
    free_port,
    go_to,
    lead,
    open_settings,
    press,
    serving,
    settle,
    show,
    upload,
    visit,
)
from tests.browser.test_explore import click_picture, open_explore
from tests.browser.test_kept_work import MAIN, TABLE, shown
from tests.browser.test_painting import paint
from tests.browser.test_typing import DELAYS, catch_up


def play(page):
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".k-now")).to_have_text(re.compile(r"K = \d\d"))


def test_a_killed_server_comes_back_with_the_upload_added_rows_tuning_and_undo(page, tmp_path):
    same = {"env": {"KNN_HOME": str(tmp_path)}, "port": free_port()}
    with serving(**same) as (url, process):
        visit(page, f"{url}/predict")
        upload(page, "mine.csv", TABLE)
        show(page, "Add rows")
        press(page, "Add row")
        visit(stale := page.context.new_page(), page.url)
        go_to(page, "Tune")
        page.get_by_role("slider", name="K follows the best").press("End")
        settle(page)
        press(page, "Find the best model")
        tuned, address = lead(page).inner_text(), page.url
        page.goto("about:blank")
        process.kill()
    with serving(**same):
        # A tab that only reconnects must not put its old address over the later work.
        expect(stale).to_have_url(re.compile(r"[?&]k=\d"))
        visit(page, f"{url}/tune")
        assert (lead(page).inner_text(), page.url) == (tuned, address)
        page.keyboard.press("ControlOrMeta+z")
        expect(page.get_by_role("button", name="Use the best model")).to_be_visible()
        press(stale, "Add row")
        expect(lead(stale)).to_contain_text("With 2 added rows")


def test_a_project_that_is_larger_than_any_table_may_be_still_opens(new_page):
    numbers = np.random.default_rng(0).random((8_000, 9))
    table = pd.DataFrame(numbers).add_prefix("x").to_parquet()
    page, other = new_page(), new_page()
    with serving(env={"KNN_MAX_FILE_MB": "1"}) as (url, _):
        visit(page, f"{url}/similar")
        upload(page, "large.csv", b"1,2\n" * 2**19)
        expect(page.get_by_role("alert")).to_contain_text("limit for a table is 1 MB")
        upload(page, "table.parquet", table)
        press(page, "Share")
        project = download(page, "Save project")
        assert len(table) < 2**20 < len(project)
        visit(other, f"{url}/similar")
        upload(other, "saved.knn", project)
        assert other.url == page.url and not other.get_by_role("alert").count()


def test_leaving_the_tour_during_play_leaves_ones_own_work_untouched(page, url):
    page.add_init_script(DELAYS)
    open_explore(page, f"{url}/?k=3")
    own = page.url
    press(page, "Tour")
    page.evaluate("window.delay = 400")
    click_picture(page, 410, 250)
    play(page)
    page.get_by_role("button", name="Leave").click()
    catch_up(page)
    assert page.url == own
    expect(page.locator(".k-now")).to_have_text("K = 3")


def test_buttons_work_during_play(page, url):
    open_explore(page, f'{url}/?edits=[{{"action":"remove","row":1}}]')
    play(page)
    press(page, "Clear all edits")
    assert "edits" not in page.url and "k=" in page.url
    open_settings(page)
    play(page)
    press(page, "Reset the model")
    assert "k=" not in page.url
    expect(page.locator(".k-now")).to_have_text("K = 5")


def test_a_caption_of_the_tour_is_only_ever_over_its_own_scene(page, url):
    def check():
        settle(page)
        for number, scene in enumerate(SCENES, 1):
            if page.get_by_text(scene.caption).count():
                assert f"tour={scene.name}" in page.url and "upload" not in page.url
                assert page.title().startswith(scene.address.capitalize())
                return number
        return None

    visit(page, f"{url}/choose-k")
    upload(page, "mine.csv", TABLE)
    for button in ("Tour", "Next", "Next", "Next"):
        press(page, button)
    page.reload()
    assert check() == 4
    press(page, "Leave")
    assert check() is None
    # A change of page may take more than one entry of the history.
    seen = []
    while 3 not in seen and len(seen) < 5:
        page.go_back()
        seen.append(check())
    assert [number for number in dict.fromkeys(seen) if number] == [4, 3]
    press(page, "Leave")
    expect(shown(page, "Data")).to_have_value(re.compile(r"\(your file\)"))


def test_a_paintings_table_downloads_and_satisfies_its_link(new_page, url):
    page, other = new_page(), new_page()
    visit(page, f"{url}/data")
    choose(page, "Data", "Blank canvas…")
    paint(page, "Class A", 0.3)
    points = paint(page, "Class B", 0.7)
    press(page, "Use these points")
    press(page, "Share")
    table = download(page, "Download the table")
    assert len(pd.read_csv(io.BytesIO(table))) == points
    visit(other, page.url)
    upload(other, "painting.csv", table, within=MAIN)
    assert other.locator(".sentence").inner_text() == page.locator(".sentence").inner_text()


def test_a_double_click_on_save_keeps_the_runs_name(page, url):
    visit(page, f"{url}/evaluate?evaluate.part=runs")
    page.get_by_role("textbox", name="The run's name").fill("Mine")
    page.get_by_role("button", name="Save the run in use").dblclick(delay=60)
    settle(page)
    expect(page.locator(MAIN).get_by_text("Mine", exact=True).first).to_be_visible()
