import pickle
import shutil
from concurrent.futures import Executor, Future

import numpy as np
import pandas as pd
import pytest

from knncore import (
    KNNClassifier,
    KNNError,
    NearestNeighbors,
    evaluate,
    load_model,
    save_model,
    sweep_k,
    tune,
)
from knncore.data.table import Table
from knncore.evaluation.context import make_context
from knncore.evaluation.estimates import compare
from knncore.evaluation.other_models import OtherModel
from knncore.evaluation.report import score_file
from knncore.space.text import cache, model_files
from knncore.space.text.column import TEXTS
from knncore.space.text.model import TextModel
from knncore.studies.metrics.leaderboard import leaderboard
from tests.space.text.tables import TOPICS, frame

X, Y = TOPICS[["text"]], TOPICS["topic"]
NEW = frame(["a kitten", "a motorbike"], "text")


def by_meaning(**more):
    return KNNClassifier(3, **{"metric": "cosine", "text": "meaning", **more})


@pytest.fixture
def embedded(text_model, monkeypatch):
    """The texts that reach the model from now on."""
    cache._vectors.clear()
    cache.forget_texts()
    seen, plain = [], TextModel._vector
    monkeypatch.setattr(TextModel, "_vector", lambda it, text: seen.append(text) or plain(it, text))
    return seen


def test_meaning_finds_texts_with_no_word_in_common(text_model):
    assert by_meaning().fit(X, Y).predict(NEW).tolist() == ["animal", "vehicle"]
    assert evaluate(by_meaning(), X, Y, test=(NEW, ["animal", "vehicle"])).scores["accuracy"] == 1
    finder = NearestNeighbors(1, metric="cosine", text="meaning").fit(X)
    assert X["text"].iloc[finder.kneighbors(NEW)[1][0, 0]].endswith(" cat")


def test_a_vector_depends_on_its_text_alone(text_model, embedded):
    texts = ["a kitten", "long " * 999, "", "Grüße 你好"]
    together = np.array(text_model.embed(texts))
    cache.forget_texts()
    alone = [text_model.embed([text])[0].copy() for text in reversed(texts)]
    assert len(embedded) == 8
    np.testing.assert_array_equal(together, alone[::-1])
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), [1, 1, 0, 1], rtol=1e-6)


def test_each_distinct_text_is_embedded_once_though_stopped(embedded):
    def stop(done):
        if done > 0.1:
            raise InterruptedError

    twice, y = pd.concat([X, X]), pd.concat([Y, Y])
    with pytest.raises(InterruptedError):
        sweep_k(by_meaning(), twice, y, [1, 3], progress=stop)
    assert 0 < len(embedded) < len(X)
    done = [text for text in X["text"] if embedded.count(text)][:3]
    sweep_k(by_meaning(), twice, y, [1, 3])
    assert [embedded.count(text) for text in done] == [1, 1, 1]
    embedded.clear()
    by_meaning().fit(X, Y).predict(X)
    assert not embedded


def test_forgetting_spares_only_the_vectors_that_something_holds(text_model, embedded):
    held = text_model.embed(["one visitor's"])
    text_model.embed(["another's"])
    cache.forget_texts()
    assert text_model.embed(["one visitor's", "another's"])[0] is held[0]
    assert embedded == ["one visitor's", "another's", "another's"]


def test_a_blank_text_is_missing_beside_other_features(text_model):
    model = by_meaning().fit(X.assign(n=range(len(X))), Y)
    assert model.explain({"text": " ", "n": 3}).filled == ("text",)
    shares = model.explain({"text": "a kitten", "n": 3}).feature_shares
    assert shares.sum() == pytest.approx(1) and (shares > 0).all()


class Elsewhere(Executor):
    """Gets its work by pickle, as a cluster's worker does."""

    def submit(self, *call):
        sent = pickle.dumps(call)
        assert X["text"].iloc[0].encode() not in sent
        function, *args = pickle.loads(sent)
        future = Future()
        future.set_result(function(*args))
        return future


@pytest.mark.parametrize("executor", [None, Elsewhere()])
def test_the_leaderboard_and_tune_set_words_against_meaning(text_model, executor):
    words = by_meaning(text="words")
    board = leaderboard(words, X, Y, [1, 3], executor=executor)
    assert board.best.candidate.text == "meaning"
    assert board.entry_for("cosine", "standard", 2, "words").behind.is_clear
    assert tune(words, X, Y, budget=4, executor=executor).model.text == "meaning"


@pytest.mark.parametrize("text", TEXTS)
def test_a_model_that_crossed_to_another_process_scores_a_file_alike(text_model, text):
    model, rows = by_meaning(text=text).fit(X[::2], Y[::2]), TOPICS[1::2]
    here, there = (
        score_file(each, Table.of(rows)) for each in (model, pickle.loads(pickle.dumps(model)))
    )
    np.testing.assert_array_equal(here.report.predicted, there.report.predicted)


def test_the_other_models_get_the_same_vectors(text_model):
    context = make_context(by_meaning(), X, Y, 5, None)
    words, meaning = (
        OtherModel("linear", context, by_meaning(text=text).params()).evaluate()
        for text in ("words", "meaning")
    )
    assert compare(meaning, words).is_better


def test_studies_say_why_they_keep_to_words():
    words = by_meaning(text="words")
    board, found = leaderboard(words, X, Y, [1, 3]), tune(words, X, Y, budget=3)
    assert {found.model.text} < {e.candidate.text for e in board.entries} == {"words", "characters"}
    assert all("not on this machine" in each.notes[-1] for each in (board, found))


@pytest.mark.parametrize("metric", ["jaccard", "gower", "mahalanobis"])
def test_a_metric_that_cannot_measure_vectors_is_refused(metric):
    with pytest.raises(KNNError, match="can't compare texts by meaning"):
        by_meaning(metric=metric).fit(X, Y)


def test_a_table_without_text_needs_no_model():
    assert by_meaning().fit([[1, 0], [2, 0], [0, 1]], [0, 0, 1]).predict([[3, 0]]) == [0]


def test_too_many_texts_are_refused_before_any_is_embedded(text_model, embedded):
    with pytest.raises(KNNError, match="at most 130,208"):
        text_model.embed(["word"] * 130_209)
    assert not embedded


def test_a_saved_model_predicts_the_same_or_is_refused(text_model, tmp_path, monkeypatch):
    model, path = by_meaning(weights="distance").fit(X, Y), tmp_path / "topics.knn"
    save_model(model, path)
    files, folder = model_files.local_files(), tmp_path / "model"
    folder.mkdir()
    (folder / "model.onnx").symlink_to(files.weights)
    shutil.copy(files.tokenizer, folder)
    for copy in (load_model(path), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(NEW), model.predict_proba(NEW))

    with (folder / "tokenizer.json").open("a") as file:
        file.write("\n")
    monkeypatch.setenv("KNN_TEXT_MODEL", str(folder))
    assert by_meaning().fit(X, Y).predict(NEW).tolist() == ["animal", "vehicle"]
    for use in (lambda: load_model(path), lambda: model.predict(NEW)):
        with pytest.raises(KNNError, match="another text model"):
            use()
    monkeypatch.setenv("KNN_TEXT_MODEL", "absent")
    with pytest.raises(KNNError, match="not on this machine"):
        load_model(path)
    with pytest.raises(KNNError, match="KNN_TEXT_MODEL is 'absent'"):
        by_meaning().fit(X, Y)


def test_the_stated_size_is_that_of_the_files(text_model):
    sizes = (path.stat().st_size for path in vars(model_files.local_files()).values())
    assert sum(sizes) == model_files.DEFAULT_BYTES
