"""Splits texts of any script into words, and caches the counts for later fits on the same rows."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain, groupby
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from knncore.arrays import Ints
from knncore.data.kinds import UNSPACED_SCRIPTS
from knncore.data.table import plain_i
from knncore.space.text import cache
from knncore.space.text.column import strings

_ASCII_WORD = re.compile(r"\w\w+")
_OTHER_WIDTHS = re.compile("[\uff01-\uffee]+")
# Fewer characters than this are split faster than they are looked up.
_FEWEST_CACHED = 10_000

_COMMON_SHARE = 0.1
_FEWEST_FOR_COMMON = 5


@dataclass(frozen=True, eq=False)
class _Split:
    """The counts of a column's distinct texts, over its sorted vocabulary."""

    row_of: dict[bytes, int]
    counts: sparse.csr_array
    vocabulary: pd.Index

    @property
    def nbytes(self) -> int:
        arrays = self.counts.data.nbytes + self.counts.indices.nbytes
        return arrays + self.vocabulary.memory_usage() + cache.ENTRY_BYTES * len(self.row_of)


@dataclass(frozen=True)
class _Patterns:
    word: re.Pattern[str]
    pair: re.Pattern[str]
    """In a script without spaces: each two letters in a row, or a letter that stands alone."""
    letter: re.Pattern[str]
    """A character, with those that normalising may join to it."""


@lru_cache(maxsize=1)
def _patterns() -> _Patterns:
    """`re` has no class for combining marks, so it is made from Unicode's tables on first use."""
    # Variation selectors only pick a glyph, and those of emoji follow digits too.
    points = chain(range(0x300, 0xFE00), range(0x10000, 0x1F000))
    marks = _class([p for p in points if unicodedata.category(chr(p)) in ("Mn", "Mc")])
    ranges = sorted(span for spans, _ in UNSPACED_SCRIPTS.values() for span in spans)
    unspaced = _class([p for a, b in ranges for p in range(a, b + 1) if chr(p).isalpha()])
    spaced, letter = rf"[^\W{unspaced}]", f"[{unspaced}][{marks}]*+"
    return _Patterns(
        re.compile(f"({spaced}(?:{spaced}|[{marks}])++)"),
        re.compile(f"(?=({letter}{letter}|(?<![{unspaced}{marks}]){letter}))"),
        re.compile(f"(?s).[{marks}\u1160-\u11ff\uff9e\uff9f]*"),
    )


def _class(points: list[int]) -> str:
    """Sorted code points as the inside of a character class."""
    runs = [[p for _, p in run] for _, run in groupby(enumerate(points), lambda x: x[1] - x[0])]
    return "".join(f"{chr(run[0])}-{chr(run[-1])}" for run in runs)


def normalised(text: str) -> str:
    """In lower case, composed (NFC), and with full-width and half-width forms made ordinary."""
    # All of NFKC would also rewrite English, and make one word of Acme™.
    text = _OTHER_WIDTHS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return unicodedata.normalize("NFC", plain_i(text.lower()))


def words_of(text: str) -> list[str]:
    """Runs of two or more letters, digits and combining marks, normalised.

    For English they are those of scikit-learn's `CountVectorizer`. A script without spaces gives
    its overlapping pairs of letters, which come last.
    """
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text, patterns = normalised(text), _patterns()
    return patterns.word.findall(text) + patterns.pair.findall(text)


def count_words(
    texts: list[str], vocabulary: pd.Index | None = None
) -> tuple[sparse.csr_array, pd.Index]:
    """Texts by words, and the words: those of `vocabulary`, or else the texts' own, sorted."""
    counts, words = _cached_counts(texts)
    is_used = np.bincount(counts.indices, minlength=len(words)) > 0
    if vocabulary is None:
        return renumbered(counts, np.cumsum(is_used) - 1, int(is_used.sum())), words[is_used]
    return renumbered(counts, vocabulary.get_indexer(words), len(vocabulary)), vocabulary


def _cached_counts(texts: list[str]) -> tuple[sparse.csr_array, pd.Index]:
    if sum(map(len, texts)) < _FEWEST_CACHED:
        return _counts(texts)
    digests = cache.digests(texts)
    distinct = dict(zip(digests, texts, strict=True))
    with cache.lock:
        holders = (each for each in cache.word_counts if distinct.keys() <= each.row_of.keys())
        # An entry is its own key. Getting it by that key marks it as recently used.
        split = cache.word_counts.get(next(holders, None))
    if split is None:
        row_of = {digest: row for row, digest in enumerate(distinct)}
        split = _Split(row_of, *_counts(list(distinct.values())))
        if split.nbytes <= cache.word_counts.maxsize:
            with cache.lock:
                cache.word_counts[split] = split
    return split.counts[np.array([split.row_of[digest] for digest in digests])], split.vocabulary


def _counts(texts: list[str]) -> tuple[sparse.csr_array, pd.Index]:
    """Arrow cuts at the spaces, so Python has only the distinct pieces to find words in."""
    cut = pc.ascii_split_whitespace(pa.array(texts, pa.large_string()))
    pieces = cut.flatten().dictionary_encode()
    found = [words_of(piece) for piece in pieces.dictionary.to_pylist()]
    codes, words = pd.factorize(pd.Index(list(chain(*found)), dtype="str"), sort=True)
    by_piece = _tally(codes, np.cumsum([0, *map(len, found)]), len(words))
    counts = _tally(pieces.indices.to_numpy(), cut.offsets.to_numpy(), len(found)) @ by_piece
    # The round trip sorts each row's words, faster than a sort does.
    return counts.tocsc().tocsr(), words


def _tally(columns: Ints, starts: Ints, width: int) -> sparse.csr_array:
    """A 1 for each of a row's `columns`. A product adds up those that repeat."""
    parts = np.ones(len(columns), np.int32), columns.astype(np.int32), starts.astype(np.int32)
    return sparse.csr_array(parts, (len(starts) - 1, width))


def renumbered(counts: sparse.csr_array, columns: Ints, width: int) -> sparse.csr_array:
    """With each column moved to its place in `columns`, or dropped where that is -1.

    The columns that stay keep their order.
    """
    moved = columns.astype(counts.indices.dtype)[counts.indices]
    data = np.where(moved < 0, 0.0, counts.data)
    result = sparse.csr_array((data, moved.clip(0), counts.indptr.copy()), (counts.shape[0], width))
    result.eliminate_zeros()
    return result


@dataclass(frozen=True)
class Passage:
    """A stretch of a text. `shared` is None if the other text lacks its words."""

    text: str
    shared: Literal["rare", "common"] | None


def common_words(column: pd.Series) -> frozenset[str]:
    """Those in over a tenth of the texts, which say little of why two are alike."""
    counts, words = count_words(strings(column))
    texts_with = np.bincount(counts.indices, minlength=len(words))
    return frozenset(words[texts_with > max(_FEWEST_FOR_COMMON, _COMMON_SHARE * len(column))])


def passages(text: str, other: str, common: Collection[str] = ()) -> list[Passage]:
    """The whole of `text`, cut around the words that `other` has too."""
    theirs, patterns, plain = set(words_of(other)), _patterns(), normalised(text)
    # Normalising changes lengths, so each word is traced back to the letters that it came from.
    letters = list(text) if text.isascii() else patterns.letter.findall(text)
    lengths = {letter: len(normalised(letter)) for letter in set(letters)}
    ends = list(accumulate(map(lengths.__getitem__, letters)))
    shared: list[Literal["rare", "common"] | None] = [None] * len(letters)
    found = [m for each in (patterns.word, patterns.pair) for m in each.finditer(plain)]
    # Where pairs overlap, the rare one is marked last.
    for match in sorted(found, key=lambda match: match[1] not in common):
        if match[1] in theirs:
            first, last = bisect_right(ends, match.start(1)), bisect_left(ends, match.end(1))
            for at in range(first, min(last + 1, len(letters))):
                shared[at] = "common" if match[1] in common else "rare"
    runs = groupby(zip(letters, shared, strict=True), lambda pair: pair[1])
    return [Passage("".join(letter for letter, _ in run), mark) for mark, run in runs]
