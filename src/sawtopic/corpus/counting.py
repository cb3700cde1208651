"""Counting words into sparse matrices, one batch of documents at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from sawtopic.corpus.negation import strip_negation
from sawtopic.corpus.string_codes import encode_strings
from sawtopic.corpus.texts import Texts
from sawtopic.corpus.tokenizer import Tokenizer
from sawtopic.corpus.word_cache import WordCache
from sawtopic.stores.chunks import map_in_threads
from sawtopic.stores.counts import Counts, compute_row_sums, stack_counts

MIN_SECOND_LANGUAGE_SCORE = 5  # for a document that mixes languages


@dataclass(frozen=True)
class CountBatch:
    """The counts of a batch of documents. ``words`` is the batch's own unordered vocabulary."""

    counts: sparse.csr_matrix
    words: pl.Series
    # Each word without its negation. It is counted instead of a word that the vocabulary lacks.
    plain_words: pl.Series | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter((self.counts, self.words))


def count_words(texts: Texts, tokenizer: Tokenizer) -> Iterator[CountBatch]:
    batches = map(tokenizer.apply_custom, texts.iter_batches())
    return map_in_threads(
        partial(_count_batch, cache=WordCache(tokenizer)), batches, pl.thread_pool_size()
    )


def restrict_to_vocabulary(
    batches: Iterable[CountBatch], words: Sequence[str]
) -> tuple[Counts, np.ndarray]:
    """Return the counts of ``words``, and each document's number of other tokens."""
    vocabulary, unknown_counts = (
        pl.DataFrame({"word": words}, {"word": pl.String}).with_row_index("target"),
        [],
    )

    def select_columns(batch: CountBatch) -> tuple[sparse.csr_matrix, np.ndarray]:
        known = batch.words
        if batch.plain_words is not None:
            known = known.zip_with(known.is_in(vocabulary["word"].implode()), batch.plain_words)
        matches = known.to_frame("word").with_row_index("source").join(vocabulary, on="word")
        shape = (len(batch.words), len(words))
        counts = batch.counts @ _make_indicator_matrix(
            matches["source"].to_numpy(), matches["target"].to_numpy(), shape
        )
        counts.sort_indices()
        return counts, np.maximum(compute_row_sums(batch.counts) - compute_row_sums(counts), 0)

    def iter_chunks() -> Iterator[sparse.csr_matrix]:
        for counts, unknown in map_in_threads(select_columns, batches, pl.thread_pool_size()):
            unknown_counts.append(unknown)
            yield counts

    return stack_counts(iter_chunks()), np.concatenate(unknown_counts)


def _count_batch(documents: pl.Series, cache: WordCache) -> CountBatch:
    tokenizer = cache.tokenizer
    piece_lists, tokenized = tokenizer.split_pieces(documents)
    piece_ids, pieces = encode_strings(piece_lists.filter(piece_lists.list.len() > 0).explode())
    row_ends = np.concatenate([[0], piece_lists.list.len().cum_sum().to_numpy()])
    document_piece = sparse.csr_matrix(
        (np.ones(len(piece_ids), np.int32), piece_ids, row_ends), (len(documents), len(pieces))
    )
    occurrences = cache.extract_words(pieces, tokenized=tokenized)
    word_ids, words = encode_strings(occurrences["word"])
    piece_word = _make_indicator_matrix(
        occurrences["piece"].to_numpy(), word_ids, (len(pieces), len(words))
    )
    batch = CountBatch(document_piece @ piece_word, words)
    if tokenizer.stop_lists:
        batch = _apply_stop_lists(batch, tokenizer)
    if tokenizer.rules.negation_prefix:
        batch = replace(batch, plain_words=strip_negation(batch.words, tokenizer.rules))
    return batch


def _apply_stop_lists(batch: CountBatch, tokenizer: Tokenizer) -> CountBatch:
    """Remove from each document the stop words of its own language, so English keeps "war".

    A language's score is the number of its distinct stop words in the document. Unambiguous words
    count double. A tie goes to the corpus's more frequent language, and a score of 1 to the first.
    """
    counts, words = batch.counts, batch.words
    is_listed = np.column_stack(
        [words.is_in([*listed]).to_numpy() for _, listed in tokenizer.stop_lists]
    )
    is_global = words.is_in([*tokenizer.stop_words]).to_numpy()
    scores = counts.sign() @ (is_listed * (1 + is_global[:, None]))
    is_used = scores >= np.maximum(scores.max(axis=1, keepdims=True) / 2, MIN_SECOND_LANGUAGE_SCORE)
    best = np.where(scores.max(axis=1) > 1, scores.argmax(axis=1), 0)
    is_used[np.arange(len(scores)), best] = True
    rows = np.repeat(np.arange(len(scores)), np.diff(counts.indptr))
    is_removed = (is_used[rows] & is_listed[counts.indices]).any(axis=1)
    counts.data[is_removed | is_global[counts.indices]] = 0
    counts.eliminate_zeros()
    columns = np.flatnonzero(counts.getnnz(axis=0))
    return CountBatch(counts[:, columns], words.gather(columns))


def _make_indicator_matrix(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(rows), np.int32), (rows, columns)), shape)
