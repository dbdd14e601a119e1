"""Fitting a column of reviews, and matching misspelt names, against scikit-learn."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from sklearn import neighbors
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.timing import Row, best_of, print_table, ratio_row
from knncore import KNNClassifier, NearestNeighbors
from knncore.arrays import Floats
from knncore.space.text.cache import forget_texts

REVIEWS, WORDS, FITS = 20_000, 150, 5
NAMES, ASKED = 100_000, 2_000


def reviews(rows: int) -> pd.DataFrame:
    """Made-up words, as uneven in frequency as a language's. Four in each review tell its class."""
    random = np.random.default_rng(0)
    letters = list("abcdefghijklmnop")
    vocabulary = np.array(
        ["".join(random.choice(letters, n)) for n in random.integers(2, 9, 40_000)]
    )
    classes = random.integers(2, size=rows)
    picks = (random.zipf(1.15, (rows, WORDS)) - 1) % len(vocabulary)
    picks[:, :4] = 100 + 50 * classes[:, None] + random.integers(50, size=(rows, 4))
    texts = [" ".join(vocabulary[row]) for row in picks]
    return pd.DataFrame({"review": texts, "class": np.array(["bad", "good"])[classes]})


def names(rows: int) -> list[str]:
    """Made-up firms, of syllables that are uneven in frequency, and common words such as Ltd."""
    random = np.random.default_rng(0)
    parts = product("bcdfghjklmnprstvwz", "aeiou", ["", "n", "r", "l", "s"])
    syllables = random.permutation(["".join(each) for each in parts])
    odds = 1 / np.arange(5, 5 + len(syllables))
    picks = random.choice(syllables, (rows, 5), p=odds / odds.sum())
    ends = random.choice(["Ltd", "Inc", "Foods", "Group", "Holdings", "Services", ""], rows)
    firms = (f"{a}{b}{c} {d}{e} {end}" for (a, b, c, d, e), end in zip(picks, ends, strict=True))
    return [firm.title().strip() for firm in firms]


def rows() -> Iterator[Row]:
    yield review_row()
    yield name_row()


def name_row() -> Row:
    known = names(NAMES)
    asked = [name[: (at := n % len(name))] + name[at + 1 :] for n, name in enumerate(known[:ASKED])]

    def ours() -> Floats:
        forget_texts()
        finder = NearestNeighbors(metric="cosine", text="characters")
        finder.fit(pd.DataFrame({"name": known}))
        return np.asarray(finder.kneighbors(pd.DataFrame({"name": asked}))[0])

    def peer() -> Floats:
        triples = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3))
        finder = neighbors.NearestNeighbors(metric="cosine", n_jobs=-1)
        return finder.fit(triples.fit_transform(known)).kneighbors(triples.transform(asked))[0]

    timed, other = best_of(ours), best_of(peer)
    np.testing.assert_allclose(timed.result, other.result, atol=1e-9)
    work = f"Fit {NAMES:,} names by characters, and find {ASKED:,} that lack a letter"
    return ratio_row(work, 2, timed, other, "scikit-learn")


def review_row() -> Row:
    table = reviews(REVIEWS)
    folds = [table[np.arange(REVIEWS) % FITS != fold] for fold in range(FITS)]

    def ours() -> object:
        forget_texts()
        model = KNNClassifier(metric="cosine")
        return [model.fit(some[["review"]], some["class"]) for some in (table, *folds)]

    def peer() -> object:
        return [TfidfVectorizer().fit_transform(some["review"]) for some in (table, *folds)]

    work = f"Fit {REVIEWS:,} reviews, then {FITS} folds of them"
    return ratio_row(work, 4, best_of(ours), best_of(peer), "TfidfVectorizer")


if __name__ == "__main__":
    print_table(rows())
