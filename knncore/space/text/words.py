"""Splits texts into words, once for any number of reads of the same rows or of some of them."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from knncore.arrays import Ints
from knncore.space.text import cache
from knncore.space.text.column import strings

WORD = re.compile(r"\w\w+")
"""In lower case, these are the words of scikit-learn's `CountVectorizer`."""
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


def words_of(text: str) -> list[str]:
    return WORD.findall(text.lower())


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
        # Each is its own key, and is read through the cache to count as lately used.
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
