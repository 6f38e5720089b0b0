"""The wording of text: which words and letter sequences it holds, weighted by TF-IDF. It suits any script.

A *term* is a word, two words in a row, or a sequence of letters. Terms are known by a hash, which NumPy computes for
many texts at once.
"""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from fewlabel.features.views import View

_BITS = 22
_LETTER_LENGTHS = (3, 4, 5)
_LETTER_CHARACTERS = 400  #: Letter sequences help with short text. A long one has words enough.
_CHARACTERS_AT_ONCE = 500_000
_FEW_TERMS = 10_000  #: Searching for fewer than this is quicker than filling a table of all hashes.
_FITTED_TEXTS, _FITTED_CHARACTERS = 20_000, 3_000_000
_START = "\0"  #: Stands before each text, so that its first word is a term of its own.
#: Thai and Lao, Myanmar, Khmer, and Chinese and Japanese have no spaces, so each character counts as a word.
_UNSPACED = ((0xE00, 0xEFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x2E80, 0x9FFF), (0x20000, 0x3FFFF))
_SPACE, _LETTER, _ALONE = range(3)

#: From texts to the row and the hash of each occurrence of a term.
_Splitter = Callable[[Sequence[str]], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Vocabulary:
    """The terms of one kind that occur in two or more of a column's texts."""

    letters: bool  #: Whether the terms are letter sequences, and not words.
    hashes: np.ndarray  #: Sorted.
    rarity: np.ndarray  #: Each term's inverse document frequency.

    @classmethod
    def of(cls, texts: Sequence[str], *, letters: bool) -> Self:
        """Return the vocabulary of some distinct texts."""
        hashes, counts = np.unique(_counts(texts, letters).indices, return_counts=True)
        shared = counts >= min(2, len(texts))
        return cls(letters, hashes[shared], (1 + np.log((1 + len(texts)) / (1 + counts[shared]))).astype(np.float32))

    def terms(self, texts: Sequence[str]) -> sparse.csr_array:
        """Return (texts, terms) values (1 + log count) · rarity, in rows of length 1 or 0."""
        counts = _counts(texts, self.letters)
        columns = self._columns_of(counts.indices)
        known = columns >= 0
        rows = np.arange(len(texts), dtype=np.int32).repeat(np.diff(counts.indptr))[known]
        values = (1 + np.log(counts.data[known])) * self.rarity[columns[known]]
        values /= np.sqrt(np.bincount(rows, np.square(values)))[rows]
        return sparse.csr_array((values, (rows, columns[known])), (len(texts), len(self.hashes)))

    def _columns_of(self, hashes: np.ndarray) -> np.ndarray:
        """Return each hash's place in the vocabulary, or -1."""
        if len(hashes) < _FEW_TERMS:
            places = np.searchsorted(self.hashes, hashes).astype(np.int32)
            return np.where(np.append(self.hashes, -1)[places] == hashes, places, -1)
        table = np.full(2**_BITS, -1, np.int32)
        table[self.hashes] = np.arange(len(self.hashes))
        return table[hashes]


@dataclass(frozen=True)
class Wording:
    """Two views of each text column: its words, and its letter sequences."""

    names: tuple[str, ...] = ()  #: Of the text columns.
    vocabularies: tuple[Vocabulary, ...] = ()  #: Two for each.

    @classmethod
    def of(cls, names: Sequence[str], texts: np.ndarray) -> Self:
        """Return the wording of a pool's (rows, text columns) cells, from a sample that ignores the rows' order."""
        samples = [_sample(column) for column in texts.T]
        return cls(tuple(names), tuple(Vocabulary.of(one, letters=kind) for one in samples for kind in (False, True)))

    @property
    def views(self) -> list[View]:
        """Where each vocabulary's terms stand."""
        ends = np.cumsum([0, *(len(vocabulary.hashes) for vocabulary in self.vocabularies)]).tolist()
        return [View(self.view_name(i // 2), "wording", ends[i], ends[i + 1]) for i in range(len(self.vocabularies))]

    def view_name(self, column: int) -> str:
        """Return what a text column's two views are called."""
        return f"{self.names[column]} (wording)"

    def terms(self, texts: np.ndarray) -> sparse.csr_array:
        """Return the (rows, terms) values of (rows, text columns) cells."""
        blocks = [vocabulary.terms(texts[:, i // 2].tolist()) for i, vocabulary in enumerate(self.vocabularies)]
        return sparse.hstack([sparse.csr_array((len(texts), 0), dtype=np.float32), *blocks], format="csr")


def sketch(terms: sparse.csr_array, width: int) -> np.ndarray:
    """Return `width` sums of each row's terms, with random signs. They keep the rows' products but for some noise."""
    rng, size = np.random.default_rng(0), terms.shape[1]
    signs = rng.choice(np.array([-1, 1], np.float32), size)
    return (
        terms @ sparse.csr_array((signs, (np.arange(size), rng.permutation(size) % width)), (size, width))
    ).toarray()


def _sample(texts: np.ndarray) -> list[str]:
    distinct = sorted(set(texts) - {""})
    most = min(_FITTED_TEXTS, _FITTED_CHARACTERS * len(distinct) // (1 + sum(map(len, distinct))))
    return distinct[:: 1 + len(distinct) // (1 + most)]


def _counts(texts: Sequence[str], letters: bool) -> sparse.csr_array:
    """Return how often each text holds each hash."""
    split: _Splitter = _letter_sequences if letters else _words
    blocks = [sparse.csr_array((0, 2**_BITS), dtype=np.float32)]
    for chunk in _chunks([text[:_LETTER_CHARACTERS] for text in texts] if letters else texts):
        rows, hashes = split(chunk)
        places = rows.astype(np.int32), (hashes >> np.uint64(64 - _BITS)).astype(np.int32)
        blocks.append(sparse.csr_array((np.ones(len(rows), np.float32), places), (len(chunk), 2**_BITS)))
    return sparse.vstack(blocks, format="csr")


def _chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    chunk_of = np.cumsum([1 + len(text) for text in texts], dtype=np.int64) // _CHARACTERS_AT_ONCE
    starts = np.unique(chunk_of, return_index=True)[1].tolist()
    return (texts[start:stop] for start, stop in zip(starts, [*starts[1:], len(texts)], strict=False))


def _characters(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the code of each character of the texts, in one case and form, with a mark at each start."""
    marked = [text and _START + unicodedata.normalize("NFKC", text).casefold() for text in texts]
    codes = np.frombuffer("".join(marked).encode("utf-32-le", errors="replace"), np.uint32)
    return np.arange(len(texts)).repeat([len(text) for text in marked]), codes.astype(np.uint64)


def _words(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Split into words and pairs of words. A punctuation mark or an emoji is a word."""
    rows, codes = _characters(texts)
    role_of = np.bincount(codes.astype(np.int64), minlength=1)
    present = np.flatnonzero(role_of)
    role_of[present] = [_role(code) for code in present.tolist()]
    roles = role_of[codes]
    begins = (roles != _LETTER) | (np.roll(roles, 1) != _LETTER)
    starts = np.flatnonzero(begins)
    place_in_word = (np.arange(len(codes)) - starts[begins.cumsum() - 1]).astype(np.uint64)
    words = np.add.reduceat(_scramble(codes + (place_in_word << np.uint64(32))), starts)[roles[starts] != _SPACE]
    rows = rows[starts[roles[starts] != _SPACE]]
    pairs, same_text = _scramble(_scramble(words[:-1]) + words[1:]), rows[:-1] == rows[1:]
    return np.concatenate([rows, rows[1:][same_text]]), np.concatenate([words, pairs[same_text]])


def _role(code: int) -> int:
    if chr(code).isspace():
        return _SPACE
    spaced = not any(low <= code <= high for low, high in _UNSPACED)
    return _LETTER if spaced and unicodedata.category(chr(code))[0] in "LMN" else _ALONE


def _letter_sequences(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Split into overlapping runs of characters. All digits count as one, so that the shape of a number is a term."""
    rows, codes = _characters(texts)
    codes[(codes >= ord("0")) & (codes <= ord("9"))] = ord("0")
    hashes, found = _scramble(codes), []
    for length in range(2, max(_LETTER_LENGTHS) + 1):
        hashes = _scramble(hashes[:-1] + codes[length - 1 :])
        if length in _LETTER_LENGTHS:
            same_text = rows[: len(hashes)] == rows[length - 1 :]
            found.append((rows[: len(hashes)][same_text], hashes[same_text]))
    return np.concatenate([rows for rows, _ in found]), np.concatenate([hashes for _, hashes in found])


def _scramble(values: np.ndarray) -> np.ndarray:
    """Return a hash of each 64-bit value, in which every bit depends on all of the value's."""
    for _ in range(2):
        values = (values + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        values ^= values >> np.uint64(31)
    return values
