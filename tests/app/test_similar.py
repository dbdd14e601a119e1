import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from knn_explorer.session.stored import from_link, to_link
from knn_explorer.sharing.script import script
from knn_explorer.ui.row_map import about_map
from knn_explorer.views.similar import compute, sentences
from knncore import Dataset
from knncore.data import Table
from knncore.studies.similar import Oddity
from tests.app.running import (
    checked,
    clear_form,
    has_key,
    lead,
    numbers,
    press,
    run_page,
    tab_of,
    told,
    type_cells,
    with_file,
    with_settings,
    words,
)
from tests.app.tables import AWKWARD
from tests.browser.driving import ROOT
from tests.companies import companies, with_typos


def songs(rows=120):
    """Row 8 has an odd tempo, and the last row nearly copies row 3."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 4)).round(3), columns=["tempo", *"abc"])
    table.insert(0, "title", [f"Song Number {n} Live" for n in range(rows)])
    table["genre"] = random.choice(["pop", "rock"], rows)
    table.loc[7, ["title", "tempo"]] = "Señor Odd", 25
    table.iloc[-1, 1:] = table.iloc[2, 1:]
    table.loc[rows - 1, "a"] += 0.01
    table.loc[rows - 1, "title"] = "Song Number 2 (live)"
    return table


def similar(part=None, **settings):
    return run_page("similar", songs(), task="similarity", **{"similar.part": part}, **settings)


def listed(app, kind):
    return [int(b.key.split("-")[1]) for b in app.button if (b.key or "").startswith(f"{kind}-")]


def test_a_click_on_a_neighbour_makes_it_the_query():
    app = similar(**{"similar.row": 3})
    found = told(app, sentences.nearest_sentence)
    assert found.nearest == "Song Number 2 (live)" and "Song Number 2 Live" in found.own
    assert all(each in found.said for each in (found.own, found.nearest, "99%"))
    checked(app.button(key="neighbour-119").click().run())
    assert listed(app, "neighbour")[0] == 2


def test_a_described_row_is_compared_only_in_the_fields_that_it_fills():
    app, table = similar(**{"similar.form": True}), songs()
    clear_form(app)
    assert "blank" in lead(app) and not listed(app, "neighbour")
    type_cells(app, {"b": "1.5"})
    assert listed(app, "neighbour") == (table["b"] - 1.5).abs().nsmallest(5).index.tolist()


def test_tried_weights_give_the_list_that_adopting_them_gives():
    app = similar(
        **{"similar.changes": True, "similar.weight_1": 8.0, "similar.metric": "manhattan"}
    )
    before, after = listed(app, "goes"), listed(app, "comes")
    assert before != after
    change = told(app, sentences.change_sentence)
    assert (change.kept, change.k) == (len({*before} & {*after}), 5)
    assert set(numbers(change.said.replace(change.own, ""))) == {change.kept, 5}
    checked(next(b for b in app.button if b.label == "Use on every page").click().run())
    assert listed(app, "goes") == after


def test_the_oddest_row_leads_with_the_feature_that_makes_it_odd():
    app = similar("map")
    assert listed(app, "odd")[0] == 7
    assert re.search(r"tempo\D+25\b", words(app.main.get_by_key("rows-oddest")))


def groups_of(app):
    return [group.tolist() for group in compute.groups(tab_of(app).work)]


def test_the_slider_parts_near_duplicates_from_copies():
    app = similar("matches", **{"similar.groups": True})
    assert groups_of(app) == [[2, 119]]
    assert groups_of(checked(app.select_slider("setting-similar.near").set_value(0.0).run())) == []
    assert groups_of(press(app, "Back to the proposed cut")) == [[2, 119]]


def test_a_stored_cut_is_still_a_share_of_the_usual_distance():
    app = similar("matches", **{"similar.near": 0.75})
    work = tab_of(app).work
    finder = work.finder.fit(work.data.X)
    expected = finder.near_duplicates(0.75 * np.median(finder.kneighbors()[0][:, 4]))
    assert sorted(groups_of(app)) == [group.tolist() for group in expected] != [[2, 119]]
    assert app.select_slider("setting-similar.near").value == 0.75 and not app.toast


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("changes", {"similar.changes": True}),
        ("odd", {"similar.part": "map"}),
        ("duplicates", {"similar.part": "matches"}),
    ],
)
def test_a_link_to_a_merged_tab_opens_where_its_content_went(old, new):
    assert dict(from_link({"v": "2", "similar.part": old}).trusted().options) == new


def marks(app):
    return re.findall(
        r'<mark class="differs">(.*?)<', "".join(e.proto.body for e in app.get("html"))
    )


def test_a_search_that_no_name_holds_finds_the_nearest_by_spelling():
    table = pd.concat([companies(60), pd.DataFrame({"name": ["Kalomi Foods"]})])
    app = run_page("similar", table)
    checked(app.text_input("similar-find").set_value("Kalmi Foods").run())
    assert (listed(app, "neighbour")[0], marks(app)[0]) == (60, "o")
    checked(app.button(key="neighbour-60").click().run())
    assert 60 not in listed(app, "neighbour") and not app.text_input("similar-find").value


def test_a_guessed_target_is_named_and_can_be_given_up():
    app = run_page("similar", songs())
    assert "genre" in words(app.main.get_by_key("score-notice-target"))
    assert {"genre", "title"} <= set(tab_of(press(app, "Compare with no target")).work.data.X)


def matched_of(app):
    """How many of the file's rows match, and how many it has."""
    return sorted(numbers(told(app, sentences.matched_sentence).said))


def test_a_second_file_is_matched_by_spelling_whatever_the_target_and_its_own_headers():
    first = companies(200).assign(sales=np.sqrt(np.arange(200)))
    second = pd.concat([with_typos(companies(200)[:80]), companies(40, seed=1)])
    app = run_page("similar", first, **{"similar.part": "matches"})
    checked(with_file(app, "match", second.set_axis(["Supplier", "address"], axis=1)).run())
    assert matched_of(app) == [80, 120] and marks(app)
    checked(app.select_slider("setting-similar.cut").set_value(1.0).run())
    copies = (second[:80].map(str.lower) == companies(200)[:80].map(str.lower)).all(axis=1).sum()
    assert matched_of(app) == [copies, 120]
    paired = told(with_settings(app, **{"similar.paired_1": -1}), sentences.columns_sentence)
    assert paired.columns == {"name": "Supplier"} and "Supplier" in paired.said
    press(app, "Remove the file")
    assert dict(tab_of(app).settings.options) == {"similar.part": "matches"}


@pytest.mark.parametrize("kind", ["text", "hostile names", "gaps, regression", "categories"])
def test_every_part_and_fold_draws_with_a_target_and_keeps_text_as_text(kind):
    folds = ("changes", "factors", "groups", "every_match", "columns")
    table = pd.concat([AWKWARD[kind][:12], AWKWARD[kind][:2]])
    app = run_page("similar", table, **{f"similar.{name}": True for name in folds})
    for part, file in (("neighbours", None), ("map", None), ("matches", None), ("matches", table)):
        if file is not None:
            with_file(checked(app), "match", file).run()
        with_settings(app, **{"similar.part": part})
        assert app.markdown and not app.error and not app.info
        assert not any(re.search('<a |<b>"', each.proto.body) for each in app.get("html"))


def test_a_series_row_is_drawn_as_a_curve():
    app = run_page("similar", data="cbf", rows=40)
    assert len(app.get("plotly_chart")) == 1
    assert not any(step in words(app) for step in tab_of(app).work.data.X)
    with_settings(app, **{"similar.part": "matches"})
    (pairs,) = (each.proto.body for each in app.get("html") if 'class="pairs"' in each.proto.body)
    assert pairs.count("<img") == pairs.count("<small>Row") > 0


@pytest.mark.parametrize(
    ("address", "part", "needs_target"),
    [
        *((address, None, True) for address in ("explore", "choose-k", "tune", "predict")),
        ("evaluate", None, True),
        *(("metrics", part, True) for part in ("leaderboard", "learned")),
        ("bias-variance", None, True),
        ("dimensions", "noise", True),
        *(("data", part, False) for part in ("overview", "columns")),
        *(("dimensions", part, False) for part in ("distances", "cube", "hubs", "intrinsic")),
        ("metrics", "boundaries", False),
        ("speed", "tree", False),
    ],
)
def test_with_no_target_a_page_works_or_offers_one(address, part, needs_target):
    app = run_page(address, songs(), task="similarity", **{f"{address}.part": part})
    assert has_key(app, "target-offer") == needs_target
    assert not app.error and not app.info


@pytest.mark.parametrize("part", ["neighbours", "map"])
def test_dates_and_ordered_labels_are_told_as_written(part):
    days = pd.date_range("2020-01-01", periods=120, freq="7D").strftime("%Y-%m-%d")
    table = songs()[["title"]].assign(day=days, size=["low", "medium", "high"] * 40)
    options = {"kinds": (("day", "date"), ("size", "ordered")), "similar.part": part}
    assert re.search(
        r"day [≈ ]*202\d-", words(run_page("similar", table, task="similarity", **options))
    )


def test_the_offer_brings_the_page_back():
    app = run_page("choose-k", songs(), task="similarity")
    checked(app.selectbox(key="offered-target").select("genre").run())
    assert app.session_state.session.work.data.target == "genre"
    assert not has_key(app, "target-offer")


def test_a_file_with_no_usable_target_opens_without_one():
    app = run_page("explore", songs().drop(columns="genre").assign(label="same"))
    assert "only one class" in words(app)
    checked(next(b for b in app.button if b.label.startswith("Find similar rows")).click().run())
    assert len(listed(app, "neighbour")) == 5


def test_the_link_and_the_script_hold_with_no_target(tmp_path):
    app = similar(metric="manhattan", **{"similar.row": 8})
    tab = app.session_state.session
    work, columns = tab.work, tab.work.source.columns
    assert from_link(to_link(tab.settings, columns)).settings(columns) == (tab.settings, [])

    songs().to_csv(tmp_path / "songs.csv", index=False)
    command = [sys.executable, "-c", script(work), tmp_path / "songs.csv"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    _, oddest, groups = map(numbers, printed.splitlines()[-3:])
    assert (oddest[0], groups) == (8, [1])

    checked(next(b for b in app.button if b.label == "Share").click().run())
    assert not app.error


def test_a_neighbour_shows_its_rare_shared_word_apart_from_the_common_ones():
    texts = [f"the film was about a topic{n // 2} and nothing else at all {n}x" for n in range(30)]
    app = run_page("similar", pd.DataFrame({"review": texts}), task="similarity")
    assert listed(app, "neighbour")[0] == 1
    first = next(
        each.proto.body
        for each in app.get("html")
        if "marked-text" in each.proto.body and "<p" in each.proto.body
    )
    assert '<mark class="rare">topic0</mark>' in first
    assert '<mark class="common">film</mark>' in first


@pytest.mark.parametrize(
    "target", [{"task": "similarity"}, {"target": "genre"}, {"target": "a", "metric": "learned"}]
)
def test_the_map_rings_the_same_neighbours_with_or_without_a_target(target):
    plain, mapped = (
        run_page("similar", songs(), **target, **{"similar.part": part, "similar.row": 3})
        for part in (None, "map")
    )
    assert told(mapped, about_map)
    traces = json.loads(mapped.get("plotly_chart")[0].proto.spec)["data"]
    (ringed,) = (trace["customdata"] for trace in traces if trace.get("name") == "Neighbours")
    assert ringed == listed(plain, "neighbour") != []


@pytest.mark.parametrize(
    ("around", "usual"), [([24, 24, 26, 27], 26.5), ([25.01, 25.02, 25.03, 25.02], 25.02)]
)
def test_an_odd_value_is_never_set_against_itself(around, usual):
    table = pd.DataFrame({"x": [25.0, *around], "other": np.arange(5) / 7})
    data = Dataset.from_table(Table(table), task="similarity")
    said = sentences.oddity_text(data, 0, Oddity(0, np.arange(1, 5), {0: 1.0}))
    assert numbers(said) == [25, usual]


def test_a_rows_own_coordinate_keeps_its_digits_and_a_median_year_has_no_separator():
    table = pd.DataFrame({"year": [2001, 2008, 2008, 2011, 2011], "x": -121.434879 + np.arange(5)})
    app = run_page("similar", table.round(6), task="similarity")
    assert any("<td>-121.434879</td>" in each.proto.body for each in app.get("html"))
    said = sentences.oddity_text(tab_of(app).work.data, 0, Oddity(0, np.arange(1, 5), {0: 1.0}))
    assert "2001 vs 2010" in said
