"""Typing and clicking faster than the server answers."""

import io
import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from knncore import load_model
from tests.browser.driving import download, go_to, lead, press, settle, show, upload, visit

# As a busy server: it takes up requests late and several at once, and its answers come late too.
DELAYS = """
window.delay = window.delayed = 0;
const later = (then) => {
  window.delayed++;
  setTimeout(() => (window.delayed--, then()), window.delay);
};
window.WebSocket = class extends WebSocket {
  held = [];
  answered = Promise.resolve();
  send(data) {
    if (this.held.push(data) > 1) return;
    later(() => this.held.splice(0).forEach((each) => super.send(each)));
  }
  addEventListener(type, listener) {
    super.addEventListener(type, type !== "message" ? listener : (event) => {
      const due = new Promise(later);
      this.answered = this.answered.then(() => due).then(() => listener(event));
    });
  }
};
"""
DELAY_MS = 600


def open_adding(page, url, features):
    """Add rows, on a table whose features x0, x1... are all 33 in the first row."""
    numbers = np.random.default_rng(0).integers(10, 90, (40, features))
    numbers[0] = 33
    table = pd.DataFrame(numbers).add_prefix("x").assign(label=["a", "b"] * 20)
    page.add_init_script(DELAYS)
    visit(page, f"{url}/predict")
    upload(page, "table.csv", table.to_csv(index=False))
    show(page, "Add rows")
    page.evaluate(f"window.delay = {DELAY_MS}")


def catch_up(page):
    page.evaluate("window.delay = 0")
    page.wait_for_function("!window.delayed")
    settle(page)


def field(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def assert_learned(page, values):
    expect(lead(page)).to_contain_text("With 1 added row")
    show(page, "One row")
    neighbours = pd.read_csv(io.BytesIO(download(page, "Neighbours as CSV")), index_col="Row")
    assert list(neighbours.filter(regex=r"^x\d").loc[41]) == [float(each) for each in values]


def test_a_value_typed_just_before_add_row_is_the_one_learned(new_page, url):
    page = new_page(has_touch=True)
    open_adding(page, url, 2)
    field(page, "x0").fill("17")
    page.get_by_role("button", name="Add row", exact=True).tap()
    catch_up(page)
    assert_learned(page, ["17", "33"])


def test_values_typed_with_tab_between_them_all_stay_until_reset(page, url):
    open_adding(page, url, 11)
    values = [str(value) for value in range(101, 112)]
    field(page, "x0").click()
    for at, value in enumerate(values):
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type(value, delay=100 + 30 * at)
        page.keyboard.press("Tab")
    catch_up(page)
    assert [field(page, f"x{at}").input_value() for at in range(11)] == values
    page.get_by_role("button", name="Add row", exact=True).click()
    assert_learned(page, values)

    field(page, "x0").fill("5")
    show(page, "A file of rows")
    show(page, "One row")
    field(page, "x1").fill("6")
    go_to(page, "Data")
    go_to(page, "Predict")
    assert [field(page, f"x{at}").input_value() for at in range(3)] == ["5", "6", "103"]
    press(page, "Reset")
    assert {field(page, f"x{at}").input_value() for at in range(11)} == {"33"}


def test_several_rows_with_typed_categories_are_each_learned_as_they_were_shown(new_page, url):
    random, page = np.random.default_rng(0), new_page(has_touch=True)
    table = pd.DataFrame({"sex": ["male", "female"] * 20, "port": list("CQSS") * 10})
    table[["age", "fare"]] = random.integers(10, 90, (40, 2))
    table["label"] = random.choice(["died", "lived"], 40)
    page.add_init_script(DELAYS)
    visit(page, f"{url}/predict")
    upload(page, "table.csv", table.to_csv(index=False))
    show(page, "Add rows")
    page.evaluate(f"window.delay = {DELAY_MS}")
    rows = [
        ["female", "Q", "31", "71", "lived"],
        ["male", "New port", "", "72", "died"],
        ["female", "C", "33", "73", "saved"],
    ]
    # No key commits the last box: the tap comes while it still has the focus.
    for row in rows:
        field(page, "sex").click()
        page.keyboard.press("ControlOrMeta+a")
        for at, cell in enumerate(row):
            page.keyboard.press("Delete")
            page.keyboard.type(cell, delay=60)
            if at < len(row) - 1:
                page.keyboard.press("Tab")
        page.get_by_role("button", name="Add row", exact=True).tap()
    field(page, "sex").fill("male")
    page.get_by_role("button", name="Add row", exact=True).tap()
    catch_up(page)
    expect(lead(page)).to_contain_text("4 added rows")
    press(page, "Share")
    learned = load_model(download(page, "Save project"))
    cells = learned._table.assign(label=learned._targets)[40:].to_csv(header=False, index=False)
    expected = [*rows, ["male", *rows[-1][1:]]]
    assert cells.replace(".0", "").splitlines() == [",".join(row) for row in expected]


def test_a_double_click_is_one_edit(page, url):
    visit(page, url)
    for edits, tool in enumerate(("add", "relabel", "remove"), 1):
        page.get_by_label("What a click does").select_option(tool)
        page.locator("canvas.picture").dblclick(position={"x": 410, "y": 250})
        settle(page)
        assert page.url.count("action") == edits


def test_controls_whose_code_arrives_late_keep_their_values(page, url):
    late = []
    page.route(re.compile(r"/(Slider|Selectbox|NumberInput)\.[^/]*js"), lambda r: late.append(r))
    settings = "data=wine&k=9&weights=distance&seed=3"
    page.goto(f"{url}/similar?{settings}&similar.row=7")
    expect(lead(page)).to_contain_text("ow 7")
    asked = parse_qs(urlsplit(page.url).query)
    page.get_by_role("button", name="Find every row's").click()
    expect(page.get_by_role("button", name="Download every row's")).to_be_visible()
    assert len(late) >= 3
    for route in late:
        route.continue_()
    settle(page)
    show(page, "Matches")
    assert parse_qs(urlsplit(page.url).query) == asked | {"similar.part": ["matches"]}
