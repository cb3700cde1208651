"""Prevalence covariates: each topic's log weight in the prior is linear in a document's features.

Under the Gaussian of CTM and DILN, the offsets are added to the mean, as in the structural topic
model. Under a Dirichlet, they scale the pseudocounts, as in Dirichlet-multinomial regression.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import chdtri

from sawtopic.inference.core.arrays import allocate_like
from sawtopic.inference.core.statistics import Statistics
from sawtopic.inference.kernels.tables import add_poisson_tables

MAX_OFFSET, MAX_STEP = 8, 0.5
INITIAL_VARIANCE, VARIANCE_UPDATES = 0.1, 6
SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True)
class RegressionStatistics(Statistics):
    gradient: np.ndarray  # features x topics
    curvature: np.ndarray  # the diagonal of each topic's Hessian
    products: np.ndarray  # features x features


@dataclass(frozen=True)
class Regression:
    coefficients: np.ndarray  # features x topics; the features are a constant, then standardized
    # If so, an update shrinks towards these coefficients, which earlier documents support.
    is_fitted: bool = False

    def compute_offsets(self, features: np.ndarray) -> np.ndarray:
        return np.clip(features @ self.coefficients, -MAX_OFFSET, MAX_OFFSET).astype(np.float32)

    def scale_pseudocounts(self, pseudocounts: np.ndarray, features: np.ndarray) -> np.ndarray:
        """Return documents x topics pseudocounts with the same sum in each document."""
        scaled = pseudocounts * np.exp(self.compute_offsets(features))
        return scaled * (pseudocounts.sum(-1, keepdims=True) / scaled.sum(-1, keepdims=True))

    def update_parameters(self, statistics: RegressionStatistics) -> Self:
        """Take a Newton step under a Gaussian prior whose variance is learned for each feature.

        The coefficients of a feature are zero unless its joint test over the topics is significant.
        """
        deviations = np.sqrt(statistics.products.diagonal() + 1e-9)
        scales = np.sqrt(statistics.curvature.T) / deviations
        hessians = statistics.products * scales[:, :, None] * scales[:, None, :]
        start = np.zeros_like(self.coefficients) if self.is_fitted else self.coefficients
        targets = hessians @ start.T[:, :, None] + statistics.gradient.T[:, :, None]
        variances = np.full(len(deviations), INITIAL_VARIANCE)
        for _ in range(VARIANCE_UPDATES):
            covariances = np.linalg.inv(hessians + np.diag(1 / variances))
            means = (covariances @ targets)[:, :, 0]
            variances = np.mean(means**2 + covariances.diagonal(axis1=1, axis2=2), axis=0)
        # A chance association would move words between topics, and so confirm itself in `regress`.
        marginal = targets[:, :, 0] ** 2 / (hessians.diagonal(axis1=1, axis2=2) + 1e-9)
        conditional = means**2 / covariances.diagonal(axis1=1, axis2=2)
        scores = np.maximum(marginal.sum(axis=0), conditional.sum(axis=0)) + 1e-9
        critical_value = chdtri(max(len(means) - 1, 1), SIGNIFICANCE_LEVEL)
        means[:, 1:] *= np.maximum(1 - critical_value / scores[1:], 0)
        step = means.T - start
        step /= np.maximum(abs(step).max(axis=0) / MAX_STEP, 1)
        return replace(self, coefficients=self.coefficients + step)


def sum_scores(
    features: np.ndarray, scores: np.ndarray, curvature: np.ndarray
) -> RegressionStatistics:
    """Sum the first and second derivatives in the offsets, which are documents x topics."""
    products = features.T @ features
    return RegressionStatistics(features.T @ scores, (features**2).T @ curvature, products)


def sum_dirichlet_scores(
    features: np.ndarray, topic_counts: np.ndarray, pseudocounts: np.ndarray
) -> RegressionStatistics:
    """A document's tables are multinomial, with probabilities proportional to its pseudocounts."""
    tables = allocate_like(topic_counts, topic_counts.shape)
    add_poisson_tables(topic_counts.reshape(1, -1), pseudocounts.reshape(1, -1), tables.reshape(-1))
    expected = pseudocounts * (tables.sum(axis=1) / pseudocounts.sum(axis=1))[:, None]
    return sum_scores(features, tables - expected, expected)
