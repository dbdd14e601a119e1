"""A notice on a score is given where it changes the answer, and only there."""

import numpy as np
import pytest

from knn_explorer.session.stored import from_link
from knn_explorer.ui.score_notices import found_notices
from tests.app.running import checked, run_page, tab_of, with_settings
from tests.evaluation.tables import noise, visits


def notices(app):
    return found_notices(tab_of(app).work)


def test_the_automatic_validation_says_what_shuffling_would_claim_and_can_be_overruled():
    app = run_page("dimensions", visits(np.random.default_rng(0)))
    honest, (automatic,) = tab_of(app).work.headline(), notices(app)
    assert automatic.kind == "automatic" and automatic.other > 0.9
    assert honest.verdict != "better"

    (flattering,) = notices(with_settings(app, **automatic.actions["Shuffle anyway"]))
    assert tab_of(app).work.headline().value == automatic.other
    assert (flattering.kind, flattering.other) == ("flattering", honest.value)
    assert notices(with_settings(app, **flattering.actions["Use automatic"])) == [automatic]


@pytest.mark.parametrize("validation", ["auto", "folds"])
def test_copies_that_change_no_score_get_no_notice(validation):
    table = noise(np.random.default_rng(0), 300)
    table = table.assign(target=np.where(table.x0 + table.x1 > 0, "up", "down"))
    app = run_page("dimensions", table.iloc[[*range(300), *range(20)]], validation=validation)
    work = tab_of(app).work
    assert work.with_settings(validation="folds").drawn_validation.faults(work.data)
    assert notices(app) == []


def test_a_version_1_link_keeps_its_folds_and_is_offered_the_safer_ones():
    app = run_page("dimensions", visits(np.random.default_rng(0)))
    tab = tab_of(app)
    tab.awaited = from_link({"v": "1", "data": "upload", "file": tab.settings.file})
    assert [notice.kind for notice in notices(checked(app.run()))] == ["flattering"]
    assert tab.work.settings.validation == "folds"


@pytest.mark.parametrize("decision", ["No, leave it out", "Yes, keep it"])
def test_a_likely_leak_has_a_notice_until_it_is_decided(decision):
    random = np.random.default_rng(0)
    table = noise(random, 300).assign(target=random.choice(["died", "lived"], 300))
    table["Boat"] = np.where(table.target == "lived", random.choice(list("ABC"), 300), None)
    app = run_page("dimensions", table)
    with_it, (leak,) = tab_of(app).work.headline().value, notices(app)
    assert leak.kind == "leak" and with_it > 0.75 and leak.other < 0.6
    assert notices(with_settings(app, **leak.actions[decision])) == []
    assert tab_of(app).work.headline().value == (with_it if "keep" in decision else leak.other)
