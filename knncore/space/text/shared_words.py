"""Which of a text's words another text has too."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from knncore.space.text.column import strings
from knncore.space.text.words import WORD, count_words, words_of

_COMMON_SHARE = 0.1
_FEWEST_FOR_COMMON = 5


@dataclass(frozen=True)
class Passage:
    """`shared` is None for what the other text lacks."""

    text: str
    shared: Literal["rare", "common"] | None


def common_words(column: pd.Series) -> frozenset[str]:
    """Those in over a tenth of the texts, which say little of why two are alike."""
    counts, words = count_words(strings(column))
    texts_with = np.bincount(counts.indices, minlength=len(words))
    return frozenset(words[texts_with > max(_FEWEST_FOR_COMMON, _COMMON_SHARE * len(column))])


def passages(text: str, other: str, common: Collection[str] = ()) -> list[Passage]:
    """The whole of `text`, cut around each word that `other` has too."""
    theirs, found, end = set(words_of(other)), [], 0
    for match in WORD.finditer(text):
        if (word := match[0].lower()) in theirs:
            found.append(Passage(text[end : match.start()], None))
            found.append(Passage(match[0], "common" if word in common else "rare"))
            end = match.end()
    return [each for each in (*found, Passage(text[end:], None)) if each.text]
