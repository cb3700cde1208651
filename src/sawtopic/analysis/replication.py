"""The stability of topics across seeds, and the scores of each model size."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from sawtopic.corpus import Corpus
from sawtopic.errors import InputError
from sawtopic.metrics import completion_perplexity, npmi, topic_quality
from sawtopic.models.validation import resolve_seed, validate_integer

if TYPE_CHECKING:
    from sawtopic.models import TopicModel

HELDOUT_FRACTION, MIN_DOCUMENT_COUNT = 0.1, 20
MIN_MATCH_COSINE = 0.75  # between the word distributions of two topics that count as the same
MIN_STABLE_FRACTION = 0.75  # of the runs, which must recover a topic


class Stability(NamedTuple):
    """The result of :func:`stability`.

    Attributes
    ----------
    sizes : polars.DataFrame
        One row per size: ``topics`` (the size), ``stable`` (the fraction of stable topics in
        level 0), the refits' mean ``perplexity``, ``npmi``, ``diversity`` and ``quality``, and
        ``perplexity_sd``.
    topics : polars.DataFrame
        One row per topic of each size: ``topics``, ``id``, ``level``, ``label``, ``share``,
        ``found`` (the fraction of refits with a match of cosine 0.75 or more), ``cosine`` (the
        mean over refits), ``npmi`` and ``stable`` (whether ``found`` is at least 0.75).
    """

    sizes: pl.DataFrame
    topics: pl.DataFrame


def stability(
    estimator: TopicModel,
    documents: Any,
    sizes: Sequence[Any] | None = None,
    *,
    n_seeds: int = 4,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Stability:
    """Measure how reproducible the topics are across seeds, for each model size.

    Each size is fitted to all documents, so the topics have the ids that ``estimator.fit`` gives.
    It is then refitted with other seeds to 90% of the documents. The refits are matched to the
    first fit, and scored on the held-out 10%.

    Parameters
    ----------
    estimator
        A model whose parameters are copied. It is not modified.
    documents
        A corpus, or any input that ``Corpus`` accepts.
    sizes
        Values of ``n_topics`` or, for DILN and HDP, ``max_topics``. By default, the estimator's.
    n_seeds
        The number of refits per size.
    progress
        A callback that receives the completed fraction, from 0 to 1.

    Returns
    -------
    Stability
        The tables ``sizes`` and ``topics``.
    """
    corpus = documents if isinstance(documents, Corpus) else Corpus(documents)
    seed, n_seeds = (
        resolve_seed(estimator.random_state),
        validate_integer("n_seeds", n_seeds, 1, 1000),
    )
    counts = corpus.counts[corpus.lengths > 0]
    if counts.shape[0] < MIN_DOCUMENT_COUNT:
        raise InputError(f"Stability requires at least {MIN_DOCUMENT_COUNT} documents with words.")
    order = np.random.default_rng(seed).permutation(np.flatnonzero(corpus.lengths))
    test, train = (
        corpus[np.sort(rows)] for rows in np.split(order, [int(HELDOUT_FRACTION * len(order))])
    )
    size_parameter, size_rows, topic_tables = estimator._size_parameter, [], []
    sizes = [getattr(estimator, size_parameter)] if sizes is None else sizes
    for size_index, size in enumerate(sizes):
        settings = estimator.get_settings() | {size_parameter: size}
        reference_model = type(estimator)(**settings | {"random_state": seed}).fit(corpus)
        if size is None:  # the default size depends on the corpus, and train is smaller
            settings[size_parameter] = reference_model.n_topics_
        cosines, scores = [], []
        for run in range(1, n_seeds + 1):
            progress((size_index + run / (n_seeds + 1)) / len(sizes))
            model = type(estimator)(**settings | {"random_state": seed + run}).fit(train)
            levels = zip(
                reference_model.hierarchy_.topic_words, model.hierarchy_.topic_words, strict=True
            )
            cosines.append(np.concatenate([compute_matched_cosines(*pair) for pair in levels]))
            perplexity = completion_perplexity(model, test)
            scores.append({"perplexity": perplexity, **topic_quality(counts, model.components_)})
        size_label = ",".join(map(str, reference_model.hierarchy_.sizes))
        topics = (
            reference_model.topics()
            .select(pl.lit(size_label).alias("topics"), "id", "level", "label", "share")
            .with_columns(
                found=np.mean(np.array(cosines) >= MIN_MATCH_COSINE, axis=0),
                cosine=np.mean(cosines, axis=0),
                npmi=np.concatenate(
                    [npmi(counts, level) for level in reference_model.hierarchy_.topic_words]
                ),
            )
        )
        topic_tables.append(
            topics := topics.with_columns(stable=pl.col("found") >= MIN_STABLE_FRACTION)
        )
        runs = pl.DataFrame(scores)
        summary = {"topics": size_label, "stable": topics.filter(level=0)["stable"].mean()}
        size_rows.append(
            summary | runs.mean().row(0, named=True) | {"perplexity_sd": runs["perplexity"].std()}
        )
    progress(1)
    return Stability(pl.DataFrame(size_rows), pl.concat(topic_tables))


def compute_matched_cosines(topics: np.ndarray, other_topics: np.ndarray) -> np.ndarray:
    """Match two sets of topics one to one, maximizing the total cosine similarity.

    Parameters
    ----------
    topics
        A topic-word matrix.
    other_topics
        A topic-word matrix with the same vocabulary.

    Returns
    -------
    numpy.ndarray
        For each row of ``topics``, the cosine with its match, or 0 if it is unmatched.
    """
    from scipy.optimize import linear_sum_assignment

    unit_topics, unit_others = (
        rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (topics, other_topics)
    )
    cosines, matched = unit_topics @ unit_others.T, np.zeros(len(topics))
    rows, columns = linear_sum_assignment(cosines, maximize=True)
    matched[rows] = cosines[rows, columns]
    return matched
