import html
import re

import numpy as np
import pandas as pd
import pytest

from knn_explorer.sharing.document import Document
from knn_explorer.sharing.report import appendix, report, rows, summary
from knn_explorer.ui.score_sentences import expectation
from tests.app.running import (
    run_page,
    tab_of,
    words,
)
from tests.app.test_evaluate import figure_of, with_tuning

RANDOM = np.random.default_rng(0)
LOANS = pd.DataFrame(RANDOM.normal(size=(300, 3)).round(3), columns=["debt", "age", "term"])
LOANS["class"] = np.where(LOANS.debt + RANDOM.normal(size=300) > 0.8, "bad", "good")
FIVE_TO_ONE = ((0, 1, 5.0),)


def written(sections, work):
    page = Document("Report")
    for section in sections.values():
        section(page, work)
    body = page.html().partition("</head><body><main>")[2]
    return " ".join(html.unescape(re.sub(r"</?(tr|td|th|p|strong)\b[^>]*>", " ", body)).split())


def first_page(app, with_rows=False):
    work = app.session_state.session.work
    return written(summary.sections(work, with_rows), work)


@pytest.mark.parametrize("threshold", [None, (0, 0.3)])
def test_the_first_page_has_the_headline_and_no_other_figure_for_the_model(threshold):
    app = with_tuning(run_page("evaluate", LOANS, k=25, costs=FIVE_TO_ONE, threshold=threshold))
    work, text = tab_of(app).work, first_page(app)
    found = work.headline()
    assert expectation(work) in text and expectation(work) in words(app)
    assert f"This model {figure_of(found)}" in text and "Gradient boosting" in text
    assert "'bad' taken for 'good' costs 5" in text
    assert ("flagging 'bad' from 30%" in text) == bool(threshold)
    own = found.score.text(found.own.value)
    assert own not in re.sub(r"<figure.*?</figure>", "", text)
    every_score = written({"": appendix.sections(work)["Every score"]}, work)
    assert own in every_score and found.explanation in every_score


def test_the_weakest_part_gives_away_no_row_and_no_name_unless_asked():
    random = np.random.default_rng(1)
    table = pd.DataFrame({"size": random.random(300).round(3), "town": ["big", "far"] * 150})
    table["price"] = random.normal(size=300) * np.where(table.town == "far", 30, 1)
    table.loc[0, "town"] = "hamlet"
    app = run_page("evaluate", table, target="price")
    assert "where 'town' is 'far'" in first_page(app)
    assert "hamlet" in first_page(app, True) and "hamlet" not in first_page(app)

    app = run_page("evaluate", table, target="price", kinds=(("town", "left_out"),))
    assert "'far'" in first_page(app, True) and "far" not in first_page(app)


def test_a_validation_that_flatters_is_named_beside_the_score():
    visits = LOANS[:40].loc[lambda table: table.index.repeat(5)]
    text = first_page(run_page("evaluate", visits, validation="folds"))
    assert "This score flatters. This validation splits copies of a row." in text


def test_a_table_with_no_target_gets_a_report_whose_rows_come_only_when_asked():
    table = LOANS.assign(**{f"extra {at}": RANDOM.random(300) for at in range(4)})
    table.loc[0, "age"] = 0.987654
    work = run_page("similar", table, task="similarity").session_state.session.work
    without, with_rows = (report(work, asked).partition("</head><body>")[2] for asked in (0, 1))
    assert "With K=5, the model finds" in without and "<th>Missing</th>" in without
    assert ("0.987654" in without, "0.987654" in with_rows) == (False, True)


@pytest.mark.parametrize(
    ("picture", "said"),
    [("slice", "A slice"), ("alone", "alone."), ("map", "not Explore's map")],
)
def test_the_picture_is_explores_or_says_how_it_differs(picture, said):
    work = run_page("evaluate", LOANS, picture=picture).session_state.session.work
    assert said in written(rows.sections(work), work)
