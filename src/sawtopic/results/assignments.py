"""Each document's shares and main topic, with the edits applied."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl

from sawtopic.corpus import Corpus
from sawtopic.errors import InputError
from sawtopic.results.view import View
from sawtopic.results.words import build_labels
from sawtopic.stores.chunks import iter_row_chunks, transpose_rows
from sawtopic.stores.mixtures import Mixture


def find_largest_topics(view: View, shares: np.ndarray) -> np.ndarray:
    """Return the view's row of each document's largest topic, or -1 if that is hidden."""
    is_hidden = np.ones(shares.shape[1], bool)
    is_hidden[np.concatenate(view.get_member_indices(0))] = False
    visible = view.sum_shares(shares, 0).copy()
    visible[:, view.find_background(0)] = 0  # no document is about filler
    is_assigned = visible.max(axis=1) >= shares[:, is_hidden].max(axis=1, initial=0)
    return np.where(is_assigned, visible.argmax(axis=1), -1)


class Assignments:
    """The topics of ``view`` in the documents of ``corpus``, given their fitted mixtures."""

    def __init__(
        self,
        view: View,
        corpus: Corpus,
        fitted_mixture: Mixture,
        is_empty: np.ndarray | None = None,
    ) -> None:
        if fitted_mixture.shape != (expected := (len(corpus), view.fitted_hierarchy.sizes[0])):
            raise InputError(f"mixtures[0] has shape {fitted_mixture.shape}, not {expected}.")
        self.view, self.corpus = view, corpus
        self.is_empty = corpus.lengths == 0 if is_empty is None else is_empty
        self.mixture = view.split_mixture(fitted_mixture, corpus.cells)

    def find_main_topics(self) -> list[np.ndarray]:
        """Return, by level, the view's row of each document's largest topic or of its ancestor.

        It is -1 for an empty document, and for one whose largest topic is hidden.
        """
        return self._find_main_shares()[0]

    def _find_main_shares(self) -> tuple[list[np.ndarray], np.ndarray]:
        """Return ``find_main_topics``, and the shares of those of level 0."""
        view, topics, shares = (
            self.view,
            np.empty(len(self.corpus), np.intp),
            np.empty(len(self.corpus)),
        )
        for rows in iter_row_chunks(self.mixture):
            chunk = self.mixture[rows]
            topics[rows] = find_largest_topics(view, chunk)
            shares[rows] = view.sum_shares(chunk, 0)[np.arange(len(chunk)), topics[rows]]
        levels = [np.where(self.is_empty, -1, topics)]
        for parents in view.parents:
            levels.append(np.append(parents, -1)[levels[-1]])
        return levels, shares

    def build_topic_columns(self) -> pl.DataFrame:
        """Return each document's topic, label and share, then its ancestors' ids and labels."""
        view, (levels, shares), columns = self.view, self._find_main_shares(), {}
        for level, topics in enumerate(levels):
            prefix = f"L{level}_" if level else ""
            # The index -1 selects the null at the end.
            columns[f"{prefix}topic"] = pl.Series([*view.get_ids(level), None]).gather(topics)
            columns[f"{prefix}label"] = pl.Series([*build_labels(view, level), None]).gather(topics)
            if level == 0:
                columns["share"] = pl.Series(shares).scatter(np.flatnonzero(topics < 0), None)
        return pl.DataFrame(columns)

    def iter_level_shares(self) -> Iterator[tuple[slice, list[np.ndarray]]]:
        """Yield each chunk of rows, with its documents x visible topics at every level."""
        levels = range(len(self.view.sizes))
        for rows in iter_row_chunks(self.mixture):
            shares = self.mixture[rows]
            yield rows, [self.view.sum_shares(shares, level) for level in levels]

    def iter_share_table(self) -> Iterator[pl.DataFrame]:
        """Yield chunks with a row per document: ``id``, ``tokens`` and a share per visible id."""
        for rows, levels in self.iter_level_shares():
            columns = {"id": self.corpus.id_column[rows], "tokens": self.corpus.lengths[rows]}
            for level, shares in enumerate(levels):
                columns |= zip(self.view.get_ids(level), transpose_rows(shares), strict=True)
            yield pl.DataFrame(columns)
