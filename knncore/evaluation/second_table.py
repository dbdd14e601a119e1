"""A second, labelled table as the one fold of a context."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from knncore.arrays import Bools
from knncore.data.wording import counted, listed
from knncore.errors import KNNError
from knncore.evaluation.context import Context
from knncore.evaluation.folds import Fold, Rows
from knncore.evaluation.scores import Scoring, choose_score
from knncore.predict.estimators import KNNModel
from knncore.predict.examples import Examples, read_examples, with_classes
from knncore.predict.repeats import same_rows
from knncore.predict.tables import in_order_of
from knncore.space.features import Features, as_table
from knncore.space.transforms import tidy


def context_of_test(
    model: KNNModel, X: Any, y: Any, test: Any, scoring: Scoring = None, seed: int = 0
) -> Context:
    """The test rows follow X's in the examples. Their `rows` are positions in X_test."""
    if not isinstance(test, tuple | list) or len(test) != 2:
        raise KNNError("test is not a pair. Give test=(X_test, y_test).")
    training = model.examples(X, y)
    score = choose_score(scoring, training, model.params().costs)
    table = in_order_of(as_table(X), test[0], type(model).__name__)
    new = read_examples(table, test[1], training.classes is not None, training.features.schema)
    notes = []
    if dropped := new.given_rows - len(new):
        notes.append(f"Dropped {counted(dropped, 'test row')} with no target.")
    if training.classes is not None and new.classes is not None:
        known, labels = training.classes.tolist(), new.classes.tolist()
        if (unknown := [label for label in labels if label not in known]) == labels:
            raise KNNError(
                f"The test rows' classes, {listed(labels)}, are none of the training rows' "
                f"{listed(known)}. Write them the same way."
            )
        if unknown:
            notes.append(f"No training row is {listed(unknown)}, so those test rows are mistakes.")
        training, new = with_classes(training, labels), with_classes(new, known)
        scoring = score.name if score.positive is None else (score.name, known[score.positive])
    examples = _stacked(training, new)
    fold = Fold(np.arange(len(training)), np.arange(len(training), len(examples)))
    score = choose_score(scoring, examples, model.params().costs)
    return Context(examples, (fold,), score, seed, notes=tuple(notes))


def with_training_arranged(context: Context, rows: Rows) -> Context:
    """For fitting: the training rows have the groups and times of `rows`, which are X's."""
    (fold,), examples = context.folds, context.examples
    assert fold.train is not None
    training = examples.take(fold.train).arranged(rows.groups, rows.times)
    # The test rows are one more group, and the latest.
    added = np.full(len(examples) - len(training), rows.count)
    groups, times = (
        None if codes is None else np.concatenate([codes, added])
        for codes in (training.groups, training.times)
    )
    return replace(context, examples=replace(examples, groups=groups, times=times))


def occur_in_training(context: Context) -> Bools:
    """For the test rows of one fold: whether a training row has the same features and target."""
    (fold,), groups = context.folds, same_rows(context.examples)
    return np.isin(groups[fold.test], groups[fold.train])


def _stacked(first: Examples, second: Examples) -> Examples:
    top, bottom = first.features, second.features
    blocks = {at: tidy(sparse.vstack([top.blocks[at], bottom.blocks[at]])) for at in top.blocks}
    texts = {at: column.followed_by(bottom.texts[at]) for at, column in top.texts.items()}
    values = np.asfortranarray(np.vstack([top.values, bottom.values]))
    return replace(
        first,
        features=Features(top.schema, values, blocks, texts),
        targets=np.concatenate([first.targets, second.targets]),
        rows=np.concatenate([first.rows, second.rows]),
    )
