"""Prevalence for the report, by the metadata's time and group columns."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from sawtopic.analysis.means import MIN_GROUP_SIZE, estimate_group_means
from sawtopic.analysis.periods import DAYS_PER_PERIOD, bin_into_periods
from sawtopic.analysis.rows import get_cluster_column
from sawtopic.analysis.unshrunk import estimate_unshrunk_shares
from sawtopic.corpus import Corpus
from sawtopic.corpus.features import get_metadata_column
from sawtopic.errors import InputError
from sawtopic.report.redaction import IDENTIFIER
from sawtopic.report.rounding import round_significant
from sawtopic.results import View
from sawtopic.stores.chunks import map_in_threads
from sawtopic.stores.mixtures import Mixture

TIME_NAME_PATTERN = re.compile(
    r"(?i)(?:^|[^a-z])(?:year|yr|time|date|decade|jahr|año|année|年)(?:$|[^a-z])"
)
MAX_GROUP_COUNT, MAX_LABEL_LENGTH = 60, 80
MAX_COLUMN_COUNT, MAX_MEAN_COUNT = 8, 90_000
YEAR_RANGE = (1000, 2100)


class Grouping(NamedTuple):
    rows: np.ndarray  # the indices of the documents that are charted
    groups: pl.Series  # the group of each of these
    is_continuous: bool  # whether the groups are positions on an axis


def select_trend_columns(
    corpus: Corpus, *, anonymous: bool = False
) -> list[tuple[pl.Series, bool]]:
    """Select the metadata columns that contain times or a small number of groups.

    Parameters
    ----------
    corpus
        The documents.
    anonymous
        Whether automatic selection is limited to dates and years.

    Returns
    -------
    list of tuple
        Up to ``MAX_COLUMN_COUNT`` pairs (column, is_time), time columns first.
    """
    candidates = []
    for name in corpus.metadata.columns:
        try:
            column = get_metadata_column(corpus, name)
        except InputError:
            continue
        values, is_time = column.drop_nulls(), _is_time(column)
        max_group_count = min(MAX_GROUP_COUNT, len(values) // MIN_GROUP_SIZE)
        is_label = column.dtype != pl.String or (values.str.len_chars() <= MAX_LABEL_LENGTH).all()
        is_passage_column = corpus.source_rows is not None and name in corpus.metadata.columns[:2]
        if (
            values.n_unique() > 1
            and not is_passage_column
            and (is_time or (values.n_unique() <= max_group_count and is_label))
            and (not anonymous or _is_anonymous_time(values))
        ):
            candidates.append((column, is_time))
    return sorted(candidates, key=lambda pair: not pair[1])[:MAX_COLUMN_COUNT]


def compute_trends(
    corpus: Corpus, view: View, by: Sequence[str] | None, anonymous: bool, thread_count: int
) -> list[dict[str, Any]]:
    """Estimate each topic's mean share per document, with 95% intervals, by metadata column.

    Parameters
    ----------
    corpus
        The documents, counted in the model's vocabulary.
    view
        The topics.
    by
        The metadata columns to chart, or None to select them automatically.
    anonymous
        Whether automatic selection is limited to dates and years.
    thread_count
        The number of threads.

    Returns
    -------
    list of dict
        For each column, its groups and the estimates as topics x groups.
    """
    groupings = select_groupings(corpus, view, by, anonymous)
    if not groupings:
        return []
    shares = estimate_unshrunk_shares(view.hierarchy, corpus, thread_count, np.float32)
    compute = partial(compute_trend, corpus, view, shares)
    return list(map_in_threads(compute, groupings, thread_count))


def select_groupings(
    corpus: Corpus, view: View, by: Sequence[str] | None, anonymous: bool
) -> list[Grouping]:
    if by is None:
        return list(_find_groupings(corpus, MAX_MEAN_COUNT // sum(view.sizes), anonymous))
    return [group_by_named_column(corpus, name) for name in by]


def _find_groupings(corpus: Corpus, group_budget: int, anonymous: bool) -> Iterator[Grouping]:
    for column, is_time in select_trend_columns(corpus, anonymous=anonymous):
        rows, groups = _group_rows(corpus, column, anonymous)
        if 2 <= groups.n_unique() <= group_budget:
            group_budget -= groups.n_unique()
            yield Grouping(rows, groups, is_time)


def _is_time(column: pl.Series) -> bool:
    return column.dtype.is_temporal() or (
        column.dtype.is_numeric() and bool(TIME_NAME_PATTERN.search(column.name))
    )


def _is_anonymous_time(values: pl.Series) -> bool:
    """Accept only dates and years: no test of other values can rule out names or user ids."""
    if pl.Series([values.name]).str.contains(IDENTIFIER).item():
        return False
    return values.dtype.is_temporal() or (
        _is_time(values) and bool(values.cast(pl.Float64).is_between(*YEAR_RANGE).all())
    )


def _group_rows(corpus: Corpus, column: pl.Series, anonymous: bool) -> tuple[np.ndarray, pl.Series]:
    """Return the rows in groups of at least ``MIN_GROUP_SIZE``, and the group of each."""
    rows = np.flatnonzero(column.is_not_null().to_numpy() & (corpus.lengths > 0))
    values = column.gather(rows)
    if not len(rows):
        return rows, values
    groups = bin_into_periods(values, None)
    if anonymous and values.dtype.is_temporal() and groups.equals(bin_into_periods(values, "day")):
        groups = bin_into_periods(values, "week")  # an exact date can identify a person
    # The passages of one document all describe the same person or file.
    sources = corpus.source_rows[rows] if anonymous and corpus.source_rows is not None else rows
    table = pl.DataFrame({"group": groups, "source": sources})
    is_large = table.select(pl.col("source").n_unique().over("group") >= MIN_GROUP_SIZE)
    return rows[is_large.to_series().to_numpy()], groups.filter(is_large.to_series())


def group_by_named_column(corpus: Corpus, name: str) -> Grouping:
    column = get_metadata_column(corpus, name)
    rows, groups = _group_rows(corpus, column, anonymous=False)
    if groups.n_unique() < 2:
        raise InputError(
            f'by="{column.name}" has fewer than 2 groups of at least {MIN_GROUP_SIZE} documents. '
            "Name a column with larger groups."
        )
    is_binned = column.dtype.is_numeric() and not groups.equals(column.gather(rows))
    return Grouping(rows, groups, _is_time(column) or is_binned)


def _name_period(values: pl.Series, groups: pl.Series) -> str | None:
    """Return the name of the span that starts at each group, or None if it is the value itself."""
    if not values.dtype.is_temporal():
        return None if groups.equals(values) else "range"
    names = (name for name in DAYS_PER_PERIOD if groups.equals(bin_into_periods(values, name)))
    name = next(names, "period")
    return None if name == "day" else name


def compute_trend(
    corpus: Corpus, view: View, shares: Mixture, grouping: Grouping
) -> dict[str, Any]:
    rows, groups, is_continuous = grouping
    levels, clusters = range(len(view.sizes)), get_cluster_column(corpus, None)
    means = estimate_group_means(view, levels, shares, rows, groups, clusters, 0.95)
    return {
        "name": groups.name,
        "kind": "date" if groups.dtype.is_temporal() else "number" if is_continuous else "group",
        "period": _name_period(get_metadata_column(corpus, groups.name).gather(rows), groups),
        "groups": means.groups.cast(pl.String).to_list(),
        "documents": means.documents.tolist(),
        "excludedCount": len(corpus) - len(rows),
    } | {part: round_significant(getattr(means, part).T, 3) for part in ("share", "low", "high")}
