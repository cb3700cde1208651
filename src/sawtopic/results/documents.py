"""Tables of documents. Tables with one row per document are yielded in chunks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from sawtopic.corpus import Corpus
from sawtopic.corpus.columns import deduplicate_names
from sawtopic.corpus.tokenizer import join_tokens
from sawtopic.results.hierarchy import Hierarchy, format_topic_id
from sawtopic.results.words import select_top_indices
from sawtopic.stores.chunks import iter_row_chunks, map_in_threads, transpose_rows
from sawtopic.stores.counts import hash_rows
from sawtopic.stores.mixtures import Mixture

TOPICS_PER_DOCUMENT = 3


def build_mixture_table(corpus: Corpus, mixtures: Sequence[Mixture]) -> Iterator[pl.DataFrame]:
    """Yield chunks with one row per document: ``id``, ``tokens`` and a share per topic."""
    for rows in iter_row_chunks(mixtures[0]):
        shares = {
            format_topic_id(level, index): column
            for level, mixture in enumerate(mixtures)
            for index, column in enumerate(transpose_rows(mixture[rows]))
        }
        yield pl.DataFrame(_build_id_columns(corpus, rows) | shares)


def build_document_table(
    corpus: Corpus, hierarchy: Hierarchy, mixtures: Sequence[Mixture], thread_count: int = 1
) -> Iterator[pl.DataFrame]:
    """Yield chunks with one row per document: ``id``, ``tokens``, metadata and top topics.

    Each level has three ranks. Rank 1 is the largest topic of level 0 or, above it, that topic's
    ancestor, so these form a path in the tree. Ranks 2 and 3 are the largest remaining topics.
    The topics of an empty document are null.
    """

    def build_chunk(rows: slice) -> pl.DataFrame:
        id_columns, topic_columns = _build_id_columns(corpus, rows), {}
        empty_rows, ancestors = np.flatnonzero(corpus.lengths[rows] == 0), None
        for level, mixture in enumerate(mixtures):
            ids, shares = pl.Series(hierarchy.get_ids(level)), mixture[rows]
            documents, priorities = np.arange(len(shares)), shares.copy()
            if ancestors is not None:
                priorities[documents, ancestors] = np.inf
            ranked = select_top_indices(priorities, TOPICS_PER_DOCUMENT).T
            for rank, indices in enumerate(ranked, 1):
                columns = {"topic": ids.gather(indices), "share": shares[documents, indices]}
                for name, values in columns.items():
                    topic_columns[f"L{level}_{name}_{rank}"] = pl.Series(values).scatter(
                        empty_rows, None
                    )
            if level < len(hierarchy.links):
                ancestors = hierarchy.find_parents(level)[ranked[0]]
        names = deduplicate_names(corpus.metadata.columns, taken=[*id_columns, *topic_columns])
        return pl.DataFrame(
            id_columns | dict(zip(names, corpus.metadata[rows], strict=True)) | topic_columns
        )

    return map_in_threads(build_chunk, iter_row_chunks(mixtures[0]), thread_count)


def select_example_rows(
    corpus: Corpus, mixtures: Sequence[Mixture], n: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each column, the rows and shares of its top ``n`` distinct documents."""
    is_distinct = _compute_distinct_mask(corpus)
    topic_count = sum(mixture.shape[1] for mixture in mixtures)
    top_rows, shares = np.empty((topic_count, 0), int), np.empty((topic_count, 0))
    for rows in iter_row_chunks(mixtures[0]):
        chunks, is_candidate = [mixture[rows] for mixture in mixtures], is_distinct[rows]
        if shares.shape[1] == n:  # few later documents exceed a topic's smallest share so far
            cutoffs = np.split(shares[:, -1], np.cumsum([chunk.shape[1] for chunk in chunks])[:-1])
            exceeds = [np.greater(*pair).any(axis=1) for pair in zip(chunks, cutoffs, strict=True)]
            is_candidate = is_candidate & np.any(exceeds, axis=0)
        candidates = np.flatnonzero(is_candidate)
        top_rows = np.hstack(
            [top_rows, np.broadcast_to(candidates + rows.start, (topic_count, len(candidates)))]
        )
        shares = np.hstack(
            [shares, np.vstack([transpose_rows(chunk[candidates]) for chunk in chunks])]
        )
        top_indices = select_top_indices(shares, n)
        top_rows, shares = (
            np.take_along_axis(array, top_indices, axis=1) for array in (top_rows, shares)
        )
    return top_rows, shares


def build_example_table(
    corpus: Corpus, mixtures: Sequence[Mixture], ids: Sequence[str], n: int
) -> pl.DataFrame:
    """For each column of ``mixtures``, list the ``n`` distinct documents with the largest share."""
    top_rows, shares = select_example_rows(corpus, mixtures, n)
    topic_indices, ranks = np.indices(top_rows.shape).reshape(2, -1)
    selected_rows = top_rows.ravel()
    columns = {
        "topic": [ids[topic] for topic in topic_indices],
        "rank": ranks + 1,
        "id": corpus.id_column.gather(selected_rows),
        "row": selected_rows,
        "share": shares.ravel(),
        "text": None if corpus.texts is None else join_tokens(corpus.texts.gather(selected_rows)),
    }
    return pl.DataFrame(columns, schema_overrides={"topic": pl.String, "text": pl.String})


def _build_id_columns(corpus: Corpus, rows: slice) -> dict[str, pl.Series]:
    return {"id": corpus.id_column[rows], "tokens": pl.Series(corpus.lengths[rows])}


def _compute_distinct_mask(corpus: Corpus) -> np.ndarray:
    """Return a mask of the non-empty documents whose counts differ from all earlier ones."""
    hashes = hash_rows(corpus.cells)
    return pl.Series(hashes).is_first_distinct().to_numpy() & (hashes > 0)
