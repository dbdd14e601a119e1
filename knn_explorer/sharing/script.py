"""A short Python script that scores, fits and predicts through the public API.

Users' text enters it only through `repr`, and so only as string literals.
"""

import math
import textwrap
from dataclasses import asdict
from typing import Any

from knn_explorer.session.corrections import corrections
from knn_explorer.session.settings import DEFAULTS, READING
from knn_explorer.session.workspace import Workspace
from knn_explorer.views.similar.compute import chosen_radius
from knncore import Validation
from knncore.evaluation.picks import bearing_on
from knncore.predict.estimators import NeighborsBase

_TEMPLATE = '''\
"""Scores a model from KNN Explorer, fits it on all rows, and predicts a file of new rows.

    python knn_model.py {usage}

The score is the one that every page quotes. The predictions are those of the Predict page, and are
written to predictions.csv. Rows that were added in the app are not used.

It needs the knncore package, which comes with KNN Explorer. Run it with the Python that runs the
app: after `make run`, that is .venv/bin/python in the clone. In any other environment, first run
`pip install .` in a clone.
"""

import sys

from knncore import {imports}

{refusals}
{data}

model = {model}
validation = {validation}
scoring = {scoring!r}
{headline}
{fit}
if len(sys.argv) > {place}:
    rows = predict_file(model, sys.argv[-1], output="predictions.csv")
    print(f"Wrote {{len(rows):,}} rows to predictions.csv")
'''
_HEADLINE = """
print(headline(model, data, validation, scoring))
"""
_HEADLINE_WITH_PICKS = """
# The searches that chose these settings. The score allows for their luck.
picks = [
{picks}
]
expected = headline(model, data, validation, scoring, picks)
if expected.is_stale:  # The search was scored on other rows, folds or costs.
    picks.append(rescore(expected.pick, model, data, validation, scoring))
    expected = headline(model, data, validation, scoring, picks)
print(expected)
"""
_REFUSALS = '''
def report(kind, error, trace):
    """Bad input needs its cause, and no traceback."""
    if isinstance(error, KNNError):
        print(error, file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, trace)


sys.excepthook = report
'''
_WITHOUT_TARGET = '''\
"""Finds the neighbours, odd rows and near-duplicates of KNN Explorer's Similar page.

It needs the knncore package: run it with the Python that runs the app.
"""

import sys

from knncore import {imports}

{refusals}
{data}

finder = {model}.fit(data.X)
rows = data.X.index + 1  # as the app numbers them

distances, neighbours = finder.kneighbors()
print(f"Nearest to row {{rows[0]}}: {{rows[neighbours[0]].tolist()}}")

scores = finder.outlier_scores()
print(f"Oddest: row {{rows[scores.argmax()]}}, with an outlier factor of {{scores.max():.6g}}")

groups = finder.near_duplicates({radius})
print(f"Groups of near-duplicates: {{len(groups)}}")
'''


def script(work: Workspace) -> str:
    return _model_script(work) if work.data.has_target else _similar_script(work)


def _similar_script(work: Workspace) -> str:
    (data, names), radius = _data_lines(work), chosen_radius(work)
    return _WITHOUT_TARGET.format(
        imports=", ".join(sorted([*names, "KNNError", "NearestNeighbors"])),
        refusals=_REFUSALS,
        data=data,
        model=_constructor(work.finder),
        radius="" if radius is None else f"radius={radius!r}",
    )


def _model_script(work: Workspace) -> str:
    settings, model = work.settings, work.model
    data, names = _data_lines(work)
    names += [type(model).__name__, "KNNError", "Validation", "headline", "predict_file"]
    scored = _HEADLINE
    if picks := bearing_on(work.picks, model, work.data):
        names += ["Pick", "rescore"]
        calls = "\n".join(f"{_call('Pick', **vars(pick))}," for pick in picks)
        scored = _HEADLINE_WITH_PICKS.format(picks=textwrap.indent(calls, "    "))
    return _TEMPLATE.format(
        usage="[NEW_ROWS]" if work.source.built_in else "[TABLE [NEW_ROWS]]",
        place=1 if work.source.built_in else 2,
        imports=", ".join(sorted(names)),
        refusals=_REFUSALS,
        data=data,
        model=_constructor(model),
        validation=_call(
            "Validation", **_differing(asdict(settings.splitting()), asdict(Validation()))
        ),
        scoring=work.scoring,
        headline=scored,
        fit=_fit_lines(work),
    )


def _fit_lines(work: Workspace) -> str:
    own_rows = len(work.source.table.frame)
    if not (targets := {r: to for r, to in corrections(work).items() if r < own_rows}):
        return "validation.fit(model, data)"
    entries = "".join(f"    {row}: {target!r},\n" for row, target in targets.items())
    return (
        "# Each corrected row, from 0, and its target. None drops the row.\n"
        f"corrections = {{\n{entries}}}\nvalidation.fit(model, data.corrected(corrections))"
    )


def _data_lines(work: Workspace) -> tuple[str, list[str]]:
    settings = work.settings
    choices = _differing(settings.group("dataset"), DEFAULTS.group("dataset"))
    if work.source.built_in is None:
        reading = {n: value for n in READING if (value := getattr(settings, n)) is not None}
        path = f"path = sys.argv[1] if len(sys.argv) > 1 else {work.source.title!r}"
        table, loader = f"{path}\ntable = {_call('read_table', 'path', **reading)}", "read_table"
    else:
        shape = {name: getattr(settings, name) for name in ("rows", "overlap", "seed")}
        loading = _call(
            "load_dataset", repr(settings.data), **_differing(shape, DEFAULTS.group("table"))
        )
        if choices in ({}, {"missing_codes": ()}):
            return f"data = {loading}", ["load_dataset"]
        table, loader = f"table = {loading}.table", "load_dataset"
    choices |= {name: dict(choices[name]) for name in ("kinds", "missing_codes") if name in choices}
    if choices.pop("orders", None):
        choices["orders"] = work.data.orders
    choices |= {"target": work.data.target, "task": work.data.task}
    return f"{table}\ndata = {_call('Dataset.from_table', 'table', **choices)}", ["Dataset", loader]


def _constructor(model: NeighborsBase) -> str:
    return _call(type(model).__name__, **_differing(model.get_params(), type(model)().get_params()))


def _differing(values: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value != defaults[name]}


def _call(function: str, /, *code: str, **values: Any) -> str:
    literals = {n: "float('inf')" if v == math.inf else repr(v) for n, v in values.items()}
    arguments = [*code, *(f"{name}={literal}" for name, literal in literals.items())]
    if len(line := f"{function}({', '.join(arguments)})") <= 80:
        return line
    return "\n".join([f"{function}(", *(f"    {argument}," for argument in arguments), ")"])
