"""Estimation of a Dirichlet's concentration and base measure from expected tables."""

from __future__ import annotations

import numpy as np
from scipy.special import digamma

from sawtopic.inference.core.arrays import allocate_like
from sawtopic.inference.core.protocols import DocumentPosterior
from sawtopic.inference.kernels.tables import add_binomial_tables

CONCENTRATION_RANGE = (0.05, 1000.0)
CERTAINTY_RANGE = (1e-3, 0.999)
BASE_PSEUDOCOUNT = 0.5  # tables added to every topic


def estimate_certainty(topic_counts: np.ndarray, posterior: DocumentPosterior) -> np.ndarray:
    """Return, per document, 1 minus the ratio of its topic counts' variance to their mean.

    Independent tokens whose mean responsibility is c give a ratio of 1 - c. Tokens reinforce each
    other through the mixture, which divides that by c. The ratio is capped at a Poisson count's.
    """
    squares = np.maximum(posterior.squared_responsibilities, np.float32(1e-20))
    ratio = topic_counts.sum(axis=1) / squares - 1
    return np.clip(1 - ratio, *CERTAINTY_RANGE)


def count_binomial_tables(
    topic_counts: np.ndarray, pseudocounts: np.ndarray, certainty: np.ndarray
) -> np.ndarray:
    """Return each topic's expected tables, if counts are binomial with probability ``certainty``.

    Where topics are distinct, a Poisson count is zero too often, which halves the concentration.
    """
    tables = allocate_like(topic_counts, topic_counts.shape[1:])
    add_binomial_tables(topic_counts, pseudocounts, -np.log1p(-certainty) / certainty, tables)
    return tables


def compute_exposure(lengths: np.ndarray, concentration: float) -> float:
    """Return the expected tables of restaurants of these sizes, per unit of concentration."""
    return float(np.sum(digamma(lengths.astype(float) + concentration) - digamma(concentration)))


def estimate_concentration(table_count: float, exposure: float) -> float:
    """Take one step of Minka's fixed-point iteration."""
    return float(np.clip(table_count / max(exposure, 1e-30), *CONCENTRATION_RANGE))


def estimate_base(tables: np.ndarray) -> np.ndarray:
    return (tables + BASE_PSEUDOCOUNT) / np.sum(tables + BASE_PSEUDOCOUNT, dtype=np.float64)
