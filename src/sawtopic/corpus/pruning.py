"""Vocabulary pruning by document frequency."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from numbers import Integral, Real

import numpy as np
import polars as pl
from scipy import sparse

from sawtopic.corpus.chunked_table import ChunkedTable
from sawtopic.corpus.counting import CountBatch
from sawtopic.corpus.inputs import pad_columns
from sawtopic.errors import InputError
from sawtopic.stores.counts import stack_counts

MAX_CANDIDATES = 500_000
PADDED_COLUMN_COUNT = 2**30


@dataclass(frozen=True)
class PruningLimits:
    min_df: float | None
    max_df: float | None
    max_words: int | None

    def __post_init__(self) -> None:
        for name, limit in (("min_df", self.min_df), ("max_df", self.max_df)):
            is_count = isinstance(limit, Integral) and limit >= 0
            if not (limit is None or is_count or (isinstance(limit, Real) and 0 <= limit <= 1)):
                raise InputError(
                    f"{name} must be an integer number of documents or a fraction from 0 to 1, "
                    f"not {limit!r}."
                )
        max_words = self.max_words
        if max_words is not None and not (isinstance(max_words, Integral) and max_words > 0):
            raise InputError(f"max_words must be a positive integer, not {max_words!r}.")

    def select_words(
        self, frequency: np.ndarray, document_count: int
    ) -> tuple[np.ndarray, dict[str, object]]:
        """Return the sorted indices of the retained words, and the limits as document counts."""

        def to_document_count(limit: float) -> float:
            return limit if isinstance(limit, Integral) else limit * document_count

        ranked = np.argsort(-frequency, kind="stable")
        max_count = document_count if self.max_df is None else to_document_count(self.max_df)
        default_min_df = [1, 2, 3, 5][
            np.searchsorted([20, 500, 2000], document_count, side="right")
        ]
        min_count = default_min_df if self.min_df is None else to_document_count(self.min_df)
        ranked = ranked[(frequency[ranked] >= min_count) & (frequency[ranked] <= max_count)]
        limits = {
            "min_df": int(np.ceil(min_count)),
            "max_df": int(max_count),
            "max_words": self.max_words,
        }
        return np.sort(ranked[: self.max_words]), dict(limits)


class DocumentFrequencyCounter:
    """Counts document frequencies, and stores the batches until the vocabulary is selected.

    Only documents for which ``is_distinct`` is true contribute to the frequencies.
    """

    def __init__(self, batches: Iterable[CountBatch], is_distinct: np.ndarray) -> None:
        self.words, self.starts, self.document_count = ChunkedTable(), [0], 0
        self.negated = ChunkedTable()

        def record_frequencies(batch: CountBatch) -> sparse.csr_matrix:
            self.starts.append(self.starts[-1] + batch.counts.shape[0])
            distinct_counts = batch.counts[is_distinct[self.starts[-2] : self.starts[-1]]]
            self.document_count += int(np.count_nonzero(distinct_counts.getnnz(axis=1)))
            frequency = distinct_counts.getnnz(axis=0).astype(np.int64)
            words = pl.DataFrame({"word": batch.words, "frequency": frequency})
            if batch.plain_words is not None:
                words = words.with_columns(plain=batch.plain_words)
                if len(negated := _count_negated_only(distinct_counts, words)):
                    self.negated.append(negated)
            self.words.append(words)
            return pad_columns(batch.counts, PADDED_COLUMN_COUNT)

        self.counts = stack_counts(map(record_frequencies, batches))

    def __iter__(self) -> Iterator[CountBatch]:
        for start, stop, words in zip(self.starts, self.starts[1:], self.words, strict=False):
            chunk = self.counts[start:stop]
            arrays = chunk.data, chunk.indices, chunk.indptr
            counts = sparse.csr_matrix(arrays, (stop - start, len(words)))
            yield CountBatch(counts, words["word"], words.get_column("plain", default=None))

    def count_documents(self, max_words: int | None) -> pl.DataFrame:
        """Return the ``word`` and document ``frequency`` of every vocabulary candidate."""
        table, is_exact = _sum_frequencies(
            self.words, max_words and max(MAX_CANDIDATES, 10 * max_words)
        )
        if not is_exact:
            candidates = (chunk.join(table, on="word", how="semi") for chunk in self.words)
            table, _ = _sum_frequencies(candidates, None)
        return table.sort("word")

    def select_vocabulary(self, limits: PruningLimits) -> tuple[list[str], dict[str, object]]:
        table = self.count_documents(limits.max_words)
        indices, choices = limits.select_words(table["frequency"].to_numpy(), self.document_count)
        if len(self.negated):  # a pruned negated form is counted as its plain word
            is_pruned = ~pl.col("word").is_in(table["word"].gather(indices).implode())
            added = (chunk.filter(is_pruned).with_columns(word="plain") for chunk in self.negated)
            table = _sum_frequencies(chain([table], added), None)[0].sort("word")
            frequencies = np.minimum(table["frequency"].to_numpy(), self.document_count)
            indices, choices = limits.select_words(frequencies, self.document_count)
        return table["word"].gather(indices).to_list(), choices


def _count_negated_only(counts: sparse.csr_matrix, words: pl.DataFrame) -> pl.DataFrame:
    """Return each negated ``word``, and its ``frequency`` in documents without its plain word."""
    words = words.with_row_index("column")
    negated = words.filter(pl.col("word") != pl.col("plain")).join(
        words.select(plain="word", plain_column="column"), on="plain", how="left"
    )
    plain_columns = negated["plain_column"].fill_null(len(words)).to_numpy()
    has_both = counts[:, negated["column"].to_numpy()].multiply(
        pad_columns(counts, len(words) + 1)[:, plain_columns]
    )
    return negated.select("word", "plain", pl.col("frequency") - has_both.getnnz(axis=0))


def _sum_frequencies(
    chunks: Iterable[pl.DataFrame], capacity: int | None
) -> tuple[pl.DataFrame, bool]:
    """Return each word's total frequency, and whether all words fit in ``capacity``.

    If not, the result is a Misra-Gries summary: it keeps every word with over ``1 / capacity`` of
    the sum of all frequencies, and in practice much rarer words too.
    """
    pending: list[pl.DataFrame] = []
    frequency, is_exact = pl.col("frequency"), True

    def merge_pending() -> pl.DataFrame:
        table = pl.concat(pending).group_by("word").agg(frequency.sum())
        return table.with_columns(pl.col("word") + "")  # copies, so chunks can be freed

    for chunk in chunks:
        pending.append(chunk.select("word", "frequency"))
        if sum(map(len, pending[1:])) > max(MAX_CANDIDATES, len(pending[0])):
            table = merge_pending()
            if capacity and len(table) > capacity:
                table = table.with_columns(frequency - frequency.top_k(capacity + 1).min())
                table, is_exact = table.filter(frequency > 0), False
            pending = [table]
    return merge_pending(), is_exact
