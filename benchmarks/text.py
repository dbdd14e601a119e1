"""Reading and fitting a column of reviews, against splitting it anew for each fit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.timing import Row, best_of, print_table, ratio_row
from knncore import KNNClassifier
from knncore.space.text.cache import forget_texts

REVIEWS, WORDS, FITS = 20_000, 150, 5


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


def rows() -> Iterator[Row]:
    table = reviews(REVIEWS)
    folds = [table[np.arange(REVIEWS) % FITS != fold] for fold in range(FITS)]

    def ours() -> object:
        forget_texts()
        model = KNNClassifier(metric="cosine")
        return [model.fit(some[["review"]], some["class"]) for some in (table, *folds)]

    def peer() -> object:
        return [TfidfVectorizer().fit_transform(some["review"]) for some in (table, *folds)]

    work = f"Fit {REVIEWS:,} reviews, then {FITS} folds of them"
    yield ratio_row(work, 4, best_of(ours), best_of(peer), "TfidfVectorizer")


if __name__ == "__main__":
    print_table(rows())
