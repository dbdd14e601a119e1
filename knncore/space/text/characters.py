"""Texts by their spelling: the runs of three characters in their words, and where two differ."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from knncore.arrays import Bools, Ints
from knncore.data.kinds import UNSPACED_SCRIPTS

# The marks that writers often leave off: Latin, Greek and Cyrillic accents, and the vowel points
# of Hebrew and Arabic. Those of other scripts spell the word. Variation selectors pick a glyph.
_ACCENTS = re.compile(
    "[\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]"
)
# Unicode doesn't take these apart.
_PLAIN_FORMS = dict(zip("ıøłđðħŧ", "iolddht", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
# These join their neighbours, so that O'Brien is OBrien and S.A. is SA.
_SILENT = "'’‘`´ʼ."
_SPACE = ord(" ")
_BITS = 21
_CHARACTERS_AT_ONCE = 2_000_000
_MOST_KEPT_CHARACTERS = 50_000
_MOST_WORDS_REORDERED = 20


class _PlainCharacters(dict[int, str]):
    """A table for `str.translate`, which learns each character as it first comes."""

    def __missing__(self, point: int) -> str:
        character, category = chr(point), unicodedata.category(chr(point))
        if character in _SILENT or category == "Cf":
            plain = ""
        elif category[0] in "LMN":
            folded = unicodedata.normalize("NFKD", character).casefold()
            parts = _ACCENTS.sub("", unicodedata.normalize("NFKD", folded))
            plain = "".join(_PLAIN_FORMS.get(part, part) for part in parts)
        else:
            plain = " "
        if len(self) < _MOST_KEPT_CHARACTERS:
            self[point] = plain
        return plain


_PLAIN = _PlainCharacters()


def plain_spelling(text: str) -> str:
    """Without case, accents or punctuation, and with one space between words."""
    return " ".join(text.translate(_PLAIN).split())


def count_ngrams(texts: list[str]) -> tuple[sparse.csr_array, Ints]:
    """Texts by n-grams, and the n-grams, ascending. Each is its code points packed into a number.

    They are the runs of three in each word of the plain spelling, with a space on either side of
    it. A Chinese character says as much as a short word, so it counts alone and with the next.
    """
    sizes = np.cumsum([0, *map(len, texts)])
    cuts = np.searchsorted(sizes, np.arange(_CHARACTERS_AT_ONCE, sizes[-1], _CHARACTERS_AT_ONCE))
    parts = [_counts(texts[start:stop]) for start, stop in pairwise([0, *cuts, len(texts)])]
    ngrams = np.unique(np.concatenate([own for _, own in parts]))
    for counts, own in parts:
        counts.resize(counts.shape[0], len(ngrams))
        counts.indices = np.searchsorted(ngrams, own).astype(np.int32)[counts.indices]
    return sparse.vstack([counts for counts, _ in parts], format="csr"), ngrams


def _counts(texts: list[str]) -> tuple[sparse.csr_array, Ints]:
    plain = [text.translate(_PLAIN) for text in texts]
    points = np.frombuffer(f" {' '.join(plain)} ".encode("utf-32-le"), np.uint32).astype(np.int64)
    middles = np.flatnonzero(points != _SPACE)
    is_han = _is_han(points[middles])
    codes = points[middles] << _BITS
    alone = codes[is_han]
    codes |= np.where(is_han, 0, points[middles - 1]) << 2 * _BITS | points[middles + 1]
    columns, ngrams = pd.factorize(np.concatenate([codes, alone]), sort=True)
    rows = np.arange(len(texts), dtype=np.int32).repeat([len(text) + 1 for text in plain])
    cells = rows[np.concatenate([middles, middles[is_han]]) - 1], columns.astype(np.int32)
    counts = sparse.coo_array((np.ones(len(columns), np.int32), cells), (len(texts), len(ngrams)))
    # Going by way of the columns sorts each row's n-grams, faster than a sort does.
    return counts.tocsc().tocsr(), ngrams


def _is_han(points: Ints) -> Bools:
    edges = np.array(UNSPACED_SCRIPTS["Han"][0]) + np.array([0, 1])
    return np.searchsorted(edges.ravel(), points, side="right") % 2 == 1


@dataclass(frozen=True)
class Letters:
    """A stretch of a text, and whether the other text lacks it."""

    text: str
    differs: bool


def differing_letters(text: str, other: str) -> list[Letters]:
    """The whole of `text`, cut around the letters that `other` lacks.

    Case, accents, punctuation and the order of words make no difference. For the letters that
    `text` lacks, swap the two.
    """
    forms = [character.translate(_PLAIN) for character in text]
    sources = [at for at, form in enumerate(forms) for _ in form]
    spare, unmatched = Counter(plain_spelling(other).split()), []
    for word in re.finditer(r"\S+", "".join(forms)):
        if spare[word[0]]:
            spare[word[0]] -= 1
        else:
            unmatched.append(word)

    differs = [False] * len(text)
    is_shared = iter(_shared_letters([word[0] for word in unmatched], list(spare.elements())))
    for word in unmatched:
        shared = [next(is_shared) for _ in word[0]]
        # A few letters in common are chance, and the word is simply another.
        is_another = 2 * sum(shared) < len(shared)
        for place, found in enumerate(shared, word.start()):
            differs[sources[place]] |= is_another or not found
    for at in range(1, len(text)):
        if unicodedata.category(text[at])[0] == "M":
            # A mark is drawn on the letter before it, so the two can't be parted.
            differs[at - 1] = differs[at] = differs[at - 1] or differs[at]
    runs = groupby(zip(text, differs, strict=True), lambda pair: pair[1])
    return [Letters("".join(character for character, _ in run), mark) for mark, run in runs]


def _shared_letters(words: list[str], others: list[str]) -> list[bool]:
    """For each letter of the words, whether it lines up with one of the others'."""

    def nearest(other: str) -> int:
        return int(np.argmax([SequenceMatcher(None, word, other).ratio() for word in words]))

    if words and max(len(words), len(others)) <= _MOST_WORDS_REORDERED:
        others = sorted(others, key=nearest)
    letters = "".join(words)
    shared = [False] * len(letters)
    for start, _, size in SequenceMatcher(None, letters, "".join(others)).get_matching_blocks():
        shared[start : start + size] = [True] * size
    return shared
