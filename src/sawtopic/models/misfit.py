"""How badly documents fit a model, from which outlier scores follow."""

from __future__ import annotations

import numpy as np

from sawtopic.corpus import Corpus
from sawtopic.inference.clustering.vectors import normalize_rows
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.threads import limit_blas_threads
from sawtopic.models.fitted import FittedModel
from sawtopic.models.generation import compute_cell_rates
from sawtopic.models.runtime import Runtime
from sawtopic.results.outliers import Misfit, OutlierScale
from sawtopic.stores.chunks import iter_row_chunks, map_in_threads
from sawtopic.stores.mixtures import Mixture

UNKNOWN_SURPRISAL = 4  # in nats, more than that of a uniformly random word
CALIBRATION_DOCUMENTS, MIN_CALIBRATION_DOCUMENTS, CALIBRATION_CELLS = 1500, 200, 30_000


def calibrate_outliers(
    fitted: FittedModel, corpus: Corpus, batch: DocumentBatch, seed: int
) -> OutlierScale:
    """Measure a sample of the training documents, each as if it had been left out of the fit."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(corpus.lengths))
    by_cells = CALIBRATION_CELLS * len(rows) // int(batch.counts.indptr[-1])
    rows = np.sort(rows[: np.clip(by_cells, MIN_CALIBRATION_DOCUMENTS, CALIBRATION_DOCUMENTS)])
    sample = batch.select_rows(rows)
    mixture = fitted.infer_batch(sample, Runtime(1))[0]
    counts, hierarchy = sample.counts, fitted.hierarchy
    probabilities = compute_cell_rates(fitted, counts, mixture)
    # A cell added count * responsibility to each topic, which has a share of all tokens.
    inflation = mixture**2 / (hierarchy.shares[0] * corpus.lengths.sum() + 1e-9)
    own = counts.data * compute_cell_rates(fitted, counts, inflation, hierarchy.word_topic)
    probabilities = probabilities - own / np.maximum(probabilities, 1e-300)
    document_count = int(np.count_nonzero(corpus.lengths))
    misfit = _measure_misfit(fitted, sample, corpus.unknown[rows], probabilities, document_count)
    return OutlierScale.from_misfit(misfit)


def compute_outlier_scores(
    fitted: FittedModel, corpus: Corpus, batch: DocumentBatch, mixture: Mixture, thread_count: int
) -> np.ndarray:
    """Return a score per row of ``corpus``; NaN for a model that has no calibration."""
    if (scale := fitted.record.outlier_scale) is None:
        return np.full(len(corpus), np.nan)
    word_topic = None
    if not fitted.predictor.get_product_decoder():  # the product is bound by memory bandwidth
        word_topic = np.ascontiguousarray(fitted.hierarchy.components.T, np.float32)

    def score_rows(rows: slice) -> np.ndarray:
        documents, shares = batch.select_rows(rows), mixture[rows]
        probabilities = compute_cell_rates(fitted, documents.counts, shares, word_topic)
        misfit = _measure_misfit(fitted, documents, corpus.unknown[rows], probabilities)
        return scale.compute_scores(misfit)

    with limit_blas_threads(), fitted.predictor.limit_threads():
        chunks = iter_row_chunks(corpus.cells)
        return np.concatenate(list(map_in_threads(score_rows, chunks, thread_count)))


def _measure_misfit(
    fitted: FittedModel,
    batch: DocumentBatch,
    unknown_counts: np.ndarray,
    probabilities: np.ndarray,
    training_document_count: int | None = None,
) -> Misfit:
    """With ``training_document_count``, remove each document's own effect on the centroids."""
    counts = batch.counts
    max_surprisal = np.log(fitted.word_count) + UNKNOWN_SURPRISAL
    cells = counts.astype(np.float64)
    cells.data *= -np.log(np.maximum(probabilities, np.exp(-max_surprisal)))
    misfit = Misfit(
        cells.sum(axis=1).A1 + max_surprisal * unknown_counts,
        counts.sum(axis=1).A1 + unknown_counts,
        np.zeros(len(batch)),
    )
    if batch.embeddings is None:
        return misfit
    points, centroids = normalize_rows(batch.embeddings), fitted.get_centroids()
    nearest = (points @ normalize_rows(centroids).T).argmax(axis=1)
    means = centroids[nearest]
    if training_document_count:
        sizes = np.maximum(fitted.hierarchy.shares[0] * training_document_count, 2)
        means = means - points / sizes[nearest, None]
    return misfit._replace(distance=1 - np.einsum("ij,ij->i", points, normalize_rows(means)))
