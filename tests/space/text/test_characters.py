import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer

from knncore import KNNClassifier, NearestNeighbors, sweep_k
from knncore.space.features import read_features
from knncore.space.space import Space
from knncore.space.text import characters, column
from knncore.space.text.characters import count_ngrams, differing_letters, plain_spelling
from tests.space.text.tables import frame

NAMES = ["Kalomi Foods", "Bantu Foods", "Kalo Mills", "Müller & Söhne", "O'Brien S.A.", "王小明"]


@given(st.lists(st.text("abÉéC1 \n", max_size=12), min_size=4, max_size=12))
def test_a_fold_has_the_tfidf_of_scikit_learn_fitted_on_its_own_rows(texts):
    texts = ["aa bb", "bb", *texts]
    features, own = read_features(frame(texts)), np.arange(len(texts) - 2)
    theirs = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), strip_accents="unicode")
    expected = theirs.fit(texts[:-2]).transform(texts).toarray()
    space = Space(features.take(own), text="characters")
    assert_allclose(space.columns(features).toarray(), expected)
    assert_allclose(space.columns(features.read(frame(texts[::-1]))).toarray(), expected[::-1])


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("  José  ÁLVAREZ-Núñez,Jr. ", "jose alvarez nunez jr"),
        ("Straße Łódź Øre Æble İZMİR ışık", "strasse lodz ore aeble izmir isik"),
        ("O’Brien S.A. Acme™ ＡＢＣ ﬁne soft\u00adware", "obrien sa acme abc fine software"),
        ("ΟΔΥΣΣΕΎΣ Οδυσσεύς Пётр", "οδυσσευσ οδυσσευσ петр"),
        ("مُحَمَّد पैसे", "محمد पैसे"),
    ],
)
def test_case_accents_and_punctuation_are_no_part_of_a_spelling(text, plain):
    assert plain_spelling(text) == plain


@given(st.lists(st.text(max_size=8), max_size=8))
def test_any_texts_count_the_same_in_pieces(texts):
    whole, ngrams = count_ngrams(texts)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(characters, "_CHARACTERS_AT_ONCE", 3)
        pieces, same = count_ngrams(texts)
    assert_array_equal(same, ngrams)
    assert_array_equal(pieces.toarray(), whole.toarray())


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "jaccard"])
@pytest.mark.parametrize(
    ("asked", "meant"), [("Kalmi Foods", 0), ("MULLER SOHNE", 3), ("obrein sa", 4), ("王晓明", 5)]
)
def test_a_misspelt_name_finds_its_own(metric, asked, meant):
    finder = NearestNeighbors(2, metric=metric, text="characters").fit(pd.DataFrame({"n": NAMES}))
    distances, rows = finder.kneighbors(pd.DataFrame({"n": [asked]}))
    assert rows[0, 0] == meant
    assert distances[0, 0] < distances[0, 1]


def test_only_plain_strings_that_spell_something_become_text():
    table = pd.DataFrame(
        {
            "name": NAMES,
            "town": ["Leeds", "York", "Bath"] * 2,
            "declared": pd.Categorical(NAMES),
            "grade": ["A+", "A-", "B"] * 2,
            "choice": [">50K", "<=50K"] * 3,
            "number": list("123456"),
        }
    )
    kinds = NearestNeighbors(text="characters").fit(table).trained_.space.schema.kinds
    assert kinds == ("text", "text", "category", "category", "category", "number")
    assert not table.attrs


def test_a_name_with_no_known_letters_is_missing():
    model = KNNClassifier(1, text="characters").fit(pd.DataFrame({"n": NAMES}), [0, 1] * 3)
    assert [model.explain({"n": n}).filled for n in ("xyzzy", None, "Kalmi")] == [
        ("n",),
        ("n",),
        (),
    ]


def test_a_column_is_counted_once_for_all_its_folds(monkeypatch):
    calls = []
    monkeypatch.setattr(column, "count_ngrams", lambda t: calls.append(t) or count_ngrams(t))
    names = frame([f"{name} {number}" for name in NAMES for number in range(5)])
    sweep_k(KNNClassifier(text="characters"), names, np.arange(30) % 2, [1, 3])
    assert len(calls) == 1


def test_a_pickled_model_still_has_its_own_rows():
    finder = NearestNeighbors(2, text="characters").fit(frame(NAMES))
    assert_array_equal(pickle.loads(pickle.dumps(finder)).kneighbors(), finder.kneighbors())


@pytest.mark.parametrize(
    ("text", "other", "marked"),
    [
        ("Kalomi Foods", "Kalmi Foods", "Kal[o]mi Foods"),
        ("Kalmi Foods", "Kalomi Foods", "Kalmi Foods"),
        ("Smyth, Jon", "John Smith", "Sm[y]th, Jon"),
        ("MÜLLER & Söhne", "muller sohne", "MÜLLER & Söhne"),
        ("Kalomi Foods", "KalomiFoods", "Kalomi Foods"),
        ("Kalomi Foods Ltd", "Kalomi Mills", "Kalomi [Foods] [Ltd]"),
        ("Große Straße 12", "Grosse Strase 13", "Große Stra[ß]e 1[2]"),
        ("Rene\u0301 Roy", "Reno Roy", "Ren[e\u0301] Roy"),
        ("王小明", "王晓明", "王[小]明"),
        ("Acme", "", "[Acme]"),
    ],
)
def test_the_letters_that_the_other_text_lacks_are_marked(text, other, marked):
    parts = differing_letters(text, other)
    assert "".join(f"[{p.text}]" if p.differs else p.text for p in parts) == marked


@given(st.text(max_size=20), st.text(max_size=20))
def test_marking_keeps_every_character_and_spares_a_copy(text, other):
    assert "".join(part.text for part in differing_letters(text, other)) == text
    assert not any(part.differs for part in differing_letters(text, text))
