"""One score for a model, true with nothing set, and shown only while it holds."""

import numpy as np

from knncore.evaluation.validation import SCHEMES, Scheme
from knncore.studies.tuning import nested
from tests.app.running import (
    run_page,
    words,
)


def test_a_new_validation_scheme_reaches_the_sidebar_the_studies_and_the_inner_search(monkeypatch):
    sizes = []

    def halves(validation, rows):
        sizes.append(rows.count)
        even, odd = np.arange(0, rows.count, 2), np.arange(1, rows.count, 2)
        return [(even, odd), (odd, even)]

    monkeypatch.setitem(SCHEMES, "halves", Scheme("Halves", lambda *_: "even and odd rows", halves))
    app = run_page("choose-k", data="iris", validation="halves", k_range=(1, 5))
    assert "Halves" in app.selectbox("setting-validation").options
    assert "even and odd rows" in words(app)
    work = app.session_state.session.work
    next(nested.tune_nested(work.model, work.data, work.settings.splitting(), None, 5))
    assert 75 in sizes
