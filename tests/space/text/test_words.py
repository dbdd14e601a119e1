import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from knncore import KNNClassifier, sweep_k
from knncore.space.features import read_features
from knncore.space.space import Space
from knncore.space.text import cache, words
from tests.space.text.tables import frame


@pytest.fixture
def reviews():
    cache.forget_texts()
    picks = np.random.default_rng(0).zipf(1.3, size=(600, 30)) % 5_000
    return frame([" ".join(f"Word{n}" for n in row) for row in picks])


@pytest.fixture
def split(monkeypatch):
    """The texts that are split from now on."""
    seen, plain = [], words._counts
    monkeypatch.setattr(words, "_counts", lambda texts: seen.extend(texts) or plain(texts))
    return seen


@given(st.lists(st.text("abİΣß_1é' \n", max_size=12), min_size=4, max_size=12))
def test_a_fold_has_the_tfidf_of_scikit_learn_fitted_on_its_own_rows(texts):
    texts = ["aa bb", "bb", *texts]
    features, own = read_features(frame(texts)), np.arange(len(texts) - 2)
    expected = TfidfVectorizer().fit(texts[:-2]).transform(texts).toarray()
    space = Space(features.take(own))
    np.testing.assert_allclose(space.columns(features).toarray(), expected)
    np.testing.assert_allclose(space.columns(space.schema.read(frame(texts))).toarray(), expected)


def test_texts_are_split_once_for_any_fit_on_any_of_them(reviews, split):
    y = np.arange(len(reviews)) % 2
    sweep_k(KNNClassifier(metric="cosine"), reviews, y, [1, 3])
    KNNClassifier(metric="cosine").fit(reviews.iloc[::-2], y[:300] % 2).predict(reviews.iloc[::2])
    assert sorted(split) == sorted(reviews["review"])


def test_some_rows_read_the_same_whatever_was_read_before(reviews):
    some = reviews.iloc[400:100:-1]
    fresh = read_features(some)
    cache.forget_texts()
    read_features(reviews)
    again = read_features(some)
    assert again.schema.vocabularies[0].equals(fresh.schema.vocabularies[0])
    assert (again.blocks[0] != fresh.blocks[0]).nnz == 0


def test_texts_with_the_same_words_are_a_constant_feature():
    assert Space(read_features(frame(["so good", "Good, so"]))).used == []
    assert Space(read_features(frame(["so good", "so so good"]))).used == [0]
