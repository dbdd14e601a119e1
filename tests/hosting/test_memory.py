"""The budget for everyone's tables: what counts, who gives way, and what they are told."""

import numpy as np
import pandas as pd
import pytest

from knn_explorer.hosting.cache import size_of
from knn_explorer.hosting.config import config
from knn_explorer.state.browsers import browsers
from knn_explorer.state.items import TableItem
from knn_explorer.state.sources import Upload
from knn_explorer.state.visitor import Visitor
from knn_explorer.ui.layout import page_script
from knncore import KNNError
from tests.app.running import checked, new_tab, words


def table(seed):
    numbers = np.random.default_rng(seed).random((3_000, 3)).round(6)
    return pd.DataFrame(numbers, columns=["a", "b", "target"]).to_csv(index=False).encode()


@pytest.fixture(autouse=True)
def gone(monkeypatch):
    """An empty server. Tabs put in this set have lost their connection."""
    tabs = set()
    monkeypatch.setattr(browsers, "_known", {})
    monkeypatch.setattr(browsers, "most_bytes", 2**30)
    monkeypatch.setattr(Visitor, "is_connected", property(lambda tab: tab not in tabs))
    return tabs


def uploading(seed, browser=None):
    tab = Visitor(browser)
    tab.receive(Upload.of("table.csv", table(seed)))
    tab.open()
    return tab


def test_one_file_counts_once_however_many_tabs_and_browsers_open_it(gone):
    first = uploading(0)
    browsers.most_bytes = once = browsers.bytes
    assert once >= len(table(0)) + 2 * 3_000 * 3 * 8
    gone.add(first)
    for tab in [uploading(0, first.browser), uploading(0, first.browser), uploading(0)]:
        assert tab.refusal is None and tab.work.data is first.work.data
    assert browsers.bytes == once


def test_a_team_file_counts_once(tmp_path, monkeypatch):
    (tmp_path / "sales.csv").write_bytes(table(0))
    monkeypatch.setitem(vars(config()), "data_dir", tmp_path)
    browsers.most_bytes, tabs = 4 * len(table(0)), [Visitor() for _ in range(7)]
    for tab in tabs:
        tab.settings = tab.settings.changed(data="team:sales.csv")
        assert len(tab.open().data.y) == 3_000
    assert browsers.bytes == sum(tabs[0].held().values()) > 0


def test_those_who_left_first_give_way_first_and_nobody_who_is_here_does(gone):
    here, left_first, left_last = map(uploading, range(3))
    gone.update([left_first, left_last])
    one = sum(here.browser.held().values())
    browsers.most_bytes = 2 * one + int(1.5 * len(table(0)))
    newcomer = uploading(3)
    kept = [bool(tab.browser.uploads()) for tab in (here, left_first, left_last, newcomer)]
    assert (kept, newcomer.refusal) == ([True, False, True, True], None)
    assert browsers.bytes <= browsers.most_bytes

    gone.clear()
    with pytest.raises(KNNError, match="full just now"):
        uploading(4)
    assert here.work is not None and left_last.browser.uploads()


def test_nobody_gives_way_to_a_file_that_would_not_fit_anyway(gone):
    here, left = uploading(0), uploading(1)
    gone.add(left)
    browsers.most_bytes = browsers.bytes
    with pytest.raises(KNNError, match="full just now"):
        Visitor().receive(Upload.of("big.csv", bytes(browsers.most_bytes - 1)))
    assert here.browser.uploads() and left.browser.uploads()


@pytest.mark.parametrize("cause", ["to make room for others", "After 0 idle minutes"])
def test_the_page_says_why_data_was_freed_and_the_settings_wait_for_the_file(gone, cause):
    tab = uploading(0)
    tab.settings = tab.settings.changed(metric="manhattan")
    tab.open()
    gone.add(tab)
    browsers.free_idle(60)
    assert tab.browser.uploads()
    if "idle" in cause:
        browsers.free_idle(0)
    else:
        browsers.make_room({0: browsers.most_bytes})
    assert browsers.bytes == 0
    assert cause in words(checked(new_tab(tab.browser).switch_page(page_script("data")).run()))
    back = uploading(0, tab.browser)
    assert (back.work.settings.metric, back.all_notices()) == ("manhattan", [])


def test_an_item_of_a_table_counts_and_one_without_room_leaves_the_earlier(monkeypatch):
    tab, item = uploading(0), TableItem[np.ndarray]("test.item")
    monkeypatch.setattr("knn_explorer.state.items.visitor", lambda: tab)
    before, small = browsers.bytes, item.set(np.zeros(20_000))
    assert browsers.bytes == before + size_of(small) > before + 160_000
    browsers.most_bytes = browsers.bytes
    same_size = item.set(np.ones(20_000))
    with pytest.raises(KNNError, match="full just now"):
        item.set(np.zeros(30_000))
    assert item.get() is same_size


def test_only_its_cookie_finds_a_browser():
    assert browsers.get("a") is browsers.get("a") is not browsers.get("b")
    anonymous = browsers.get(None)
    assert anonymous is not browsers.get(None) and anonymous is not browsers.get("")
