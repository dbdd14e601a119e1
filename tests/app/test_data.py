import io
import re

import numpy as np
import pandas as pd
import pytest

from knn_explorer.session.health import checked_health
from knn_explorer.session.settings import AUTO_K
from knn_explorer.session.stored import from_link, to_link
from knn_explorer.ui.reading_controls import ENCODINGS, unusual_reading
from knn_explorer.ui.score_sentences import expectation
from knn_explorer.views.data import compute
from knn_explorer.views.data.sentences import column_sentence, date_sentence
from knncore import read_table
from knncore.data.exclusions import ROW_NUMBER
from knncore.space.encoders import CYCLE_NAMES
from tests.app.running import (
    checked,
    has_key,
    lead,
    receive,
    run_page,
    told,
    words,
)
from tests.app.tables import AWKWARD
from tests.data.reading.test_formats import xlsx
from tests.studies.test_health import BASE, FAULTS


def work(app):
    return app.session_state.session.work


@pytest.mark.parametrize("kind", AWKWARD)
def test_every_kind_of_table_gets_every_part(kind):
    app = run_page("data", AWKWARD[kind])
    assert any(checked_health(work(app)).summary in each.label for each in app.main.expander)
    parts = app.segmented_control("setting-data.part")
    has_gaps = AWKWARD[kind].isna().any(axis=None)
    assert ("Missing values" in parts.options) == has_gaps
    for part in ("columns", "missing") if has_gaps else ("columns",):
        checked(app.segmented_control("setting-data.part").set_value(part).run())
        assert app.get("plotly_chart" if part == "columns" else "dataframe")
        assert not app.error and not app.info


@pytest.mark.parametrize(
    ("fault", "settings"),
    [
        ("-999", {"missing_codes": ()}),
        ("a leaking amount", {}),
        ("copies", {}),
        ("oldest first", {"validation": "folds"}),
        ("a class of 4", {}),
        ("an outvoted class", {"class_weight": "none"}),
        ("large units", {"scaling": "none"}),
        ("an even K", {"k": 2}),
    ],
)
def test_one_click_removes_a_finding_and_another_brings_it_back(fault, settings):
    check, table, _ = FAULTS[fault]
    app = run_page("data", table, **settings)
    before = app.session_state.session.settings
    checked(app.button(f"remedy-{check}").click().run())
    assert f"remedy-{check}" not in [button.key for button in app.button]
    checked(app.button("undo").click().run())
    assert app.session_state.session.settings == before
    assert app.button(f"remedy-{check}")


def test_a_remedy_with_no_control_of_its_own_can_be_turned_off_in_any_later_view():
    app = run_page("data", FAULTS["copies"][1], drop_repeats=True, k=9)
    checked(app.button("turn-off-0").click().run())
    assert (work(app).settings.drop_repeats, work(app).settings.k) == (False, 9)


@pytest.mark.parametrize("k", [AUTO_K, 1])
def test_the_summary_quotes_the_model_in_use(k):
    app = run_page("data", BASE, k=k)
    assert expectation(work(app)) in words(app)
    assert work(app).headline().k == work(app).model.n_neighbors == (k or work(app).sweep().best_k)


def test_a_series_is_one_picture_and_not_a_line_for_each_step():
    app = run_page("data", data="cbf", rows=50)
    assert app.dataframe[0].value.shape[1] == 2
    checked(app.segmented_control("setting-data.part").set_value("columns").run())
    assert len(app.get("plotly_chart")) == 1 and not app.main.selectbox


def test_the_filled_table_marks_exactly_the_cells_that_were_gaps():
    table = AWKWARD["gaps, regression"]
    app = run_page("data", table, **{"data.part": "missing"})
    filling, (scores, rows) = compute.filling(work(app)), app.dataframe
    gaps = table[["a", "c"]].isna()
    assert scores.value["Filled"].tolist() == gaps.sum().tolist()
    assert rows.value.index.tolist() == (np.flatnonzero(gaps.any(axis=1)) + 1).tolist()
    assert rows.value.to_dict("list") == filling.table[gaps.any(axis=1)].to_dict("list")
    marks = rows.proto.arrow_data.styler.styles
    assert marks.count("_col") == gaps.sum().sum() and "_col2" not in marks


@pytest.mark.parametrize("separator", ",;\t")
def test_only_what_was_unusual_in_reading_a_file_is_told(separator):
    text = BASE.to_csv(index=False, sep=separator)
    assert unusual_reading(read_table(io.BytesIO(text.encode()))) == []
    assert "Report" in unusual_reading(read_table(io.BytesIO(f"Report\n\n{text}".encode())))[0]


@pytest.mark.parametrize(
    ("city", "encoding"),
    [
        ("Москва и область", "koi8-r"),
        ("กรุงเทพมหานคร ประเทศไทย", "cp874"),
        ("ירושלים ותל אביב", "cp1255"),
        ("中华人民共和国北京市", "gbk"),
    ],
)
def test_a_file_that_is_not_unicode_shows_its_words_beside_its_code_page(city, encoding):
    app = receive(run_page("data"), BASE.assign(city=city).to_csv(index=False).encode(encoding))
    assert app.selectbox("detected-encoding").value == ENCODINGS[work(app).source.table.encoding]
    assert city.split()[0] in words(app)


def test_a_runner_up_becomes_the_target_in_one_click():
    app = run_page("data", BASE)
    name = app.button("runner-up-0").label
    checked(app.button("runner-up-0").click().run())
    assert work(app).data.y.name == name != "target"
    assert "runner-up-0" not in [button.key for button in app.button]


def test_a_left_out_column_shows_its_reason_and_comes_back():
    app = run_page("data", BASE.reset_index(), **{"data.part": "columns"})
    assert ROW_NUMBER in words(app)
    checked(app.button("back-kind-0").click().run())
    assert work(app).data.kinds["index"] == "number"
    checked(app.selectbox("kind-1").set_value("left_out").run())
    assert list(work(app).data.X) == ["index", "b", "c"]


def test_an_order_is_set_by_hand_and_its_link_holds_no_label():
    table = BASE.assign(medal=["gold", "silver", "bronze", "tin"] * 100)
    app = run_page("data", table, **{"data.part": "columns"})
    checked(app.selectbox("kind-4").set_value("ordered").run())
    checked(app.multiselect("order-kind-4").set_value([3, 0, 2]).run())
    assert work(app).data.orders == {"medal": ["tin", "bronze", "silver", "gold"]}
    settings, columns = app.session_state.session.settings, work(app).source.columns
    link = to_link(settings, columns)
    assert link["orders"] == '{"c5":[3,0,2,1]}'
    assert from_link(link).settings(columns) == (settings, [])


def test_a_date_comes_back_as_a_date():
    table = BASE.assign(day=pd.date_range("2020-01-01", periods=len(BASE)))
    app = run_page("data", table, **{"data.part": "columns"})
    checked(app.button("back-kind-4").click().run())
    assert work(app).data.kinds["day"] == "date"
    said = told(app, date_sentence).said
    assert {cycle for cycle in CYCLE_NAMES.values() if cycle in said} == {"month", "weekday"}


def test_a_wide_table_is_shown_a_page_at_a_time_and_can_be_searched():
    wide = pd.DataFrame(np.random.default_rng(0).random((30, 300))).add_prefix("gene")
    app = run_page("data", wide, **{"data.part": "columns"})
    assert len(app.main.selectbox) == 12
    checked(app.text_input("columns-find").set_value("GENE250").run())
    assert [box.key for box in app.main.selectbox] == ["kind-250"]


def test_a_reading_option_reads_the_file_again():
    app = run_page("data", BASE)
    checked(app.selectbox("reading-header").set_value("No").run())
    assert work(app).source.columns[0] == "column 1"


def test_a_file_in_another_encoding_can_still_be_opened():
    content = BASE.rename(columns={"a": "Ќ"}).to_csv(index=False).encode("cp1251")
    app = receive(run_page("data"), content)
    assert "next.csv" in lead(app) and not has_key(app, "rescue-target")
    checked(app.selectbox("rescue-encoding").set_value("Cyrillic (cp1251)").run())
    assert work(app).source.columns[0] == "Ќ"


def test_a_refused_encoding_leads_to_its_picker_on_any_page():
    content = BASE.rename(columns={"a": "Ќ"}).to_csv(index=False).encode("cp1251")
    app = receive(run_page("choose-k"), content)
    checked(app.selectbox("rescue-encoding").set_value("Cyrillic (cp1251)").run())
    assert work(app).source.columns[0] == "Ќ"


def test_a_merge_of_letter_case_can_be_undone():
    app = run_page("data", BASE.assign(gene=["AA", "Aa", "aa", "Bb"] * 100))
    assert work(app).data.X["gene"].nunique() == 2
    checked(app.selectbox("reading-keep_case").set_value("Keep: Aa is not aa").run())
    assert work(app).data.X["gene"].nunique() == 4


def test_the_sheet_that_was_read_is_named_and_an_empty_one_leaves_the_others_listed():
    rows = [list(BASE), *BASE[:30].to_numpy().tolist()]
    app = receive(run_page("data"), xlsx(Blank=[], First=rows, Second=rows[:21]))
    assert app.selectbox("reading-sheet").value == "First"
    checked(app.selectbox("reading-sheet").set_value("Blank").run())
    assert "is empty" in app.error[0].value
    assert app.selectbox("rescue-sheet").options == ["Blank", "First", "Second"]
    checked(app.selectbox("rescue-sheet").set_value("Second").run())
    assert (app.selectbox("reading-sheet").value, len(work(app).data.y)) == ("Second", 20)


def test_a_file_with_a_column_that_is_refused_can_still_be_opened():
    table = BASE.assign(a=BASE.a.mask(BASE.index == 3, np.inf))
    app = receive(run_page("data"), table.to_csv(index=False).encode())
    assert work(app).settings.data == "toy"
    checked(app.selectbox("rescue-target").set_value("c").run())
    checked(app.multiselect("rescue-out").set_value(["a"]).run())
    assert (work(app).data.y.name, list(work(app).data.X)) == ("c", ["b", "target"])


def test_a_refused_kind_leaves_the_page_as_it_was():
    app = run_page("data", AWKWARD["categories"], **{"data.part": "columns"})
    checked(app.selectbox("kind-0").set_value("number").run())
    assert "is set to number" in words(app)
    assert app.selectbox("kind-0").value == "category"


@pytest.mark.parametrize(
    ("least", "most", "said"),
    [
        (2007.0, 2009.0, ["2007", "2009"]),
        (-121.551704, -120.597599, ["-121.55", "-120.60"]),
        (0.42, 80.0, ["0.420", "80"]),
        (1.0, float("inf"), ["1", "inf"]),
    ],
)
def test_a_range_shows_its_gap_and_a_year_has_no_separator(least, most, said):
    summary = pd.Series({"distinct": 3, "least": least, "most": most, "missing": 0})
    assert re.findall(r"-?\d+(?:[,.]\d+)*|\binf\b", column_sentence(summary)) == ["3", *said]
