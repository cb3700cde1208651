"""The Poisson gamma belief network's Gibbs steps on one block of documents.

    x ~ Poisson(factors[0] theta[0]),   theta[l] ~ Gamma(shapes[l], rates[l]),
    shapes[l] = factors[l + 1] theta[l + 1],   shapes[top] = r

Level 0's weights are integrated out. Zhou, Cong and Chen, "The Poisson Gamma Belief Network".
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sawtopic.errors import InputError
from sawtopic.inference.core.arrays import HOST, allocate_aligned
from sawtopic.inference.core.blocks import build_cells
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.statistics import Statistics, SufficientStatistics
from sawtopic.inference.kernels.augmentation import UNASSIGNED, draw_tables, draw_topics

MAX_TOKENS = 1_000_000_000
# Gamma draws of tiny shape underflow. These floors keep every product a normal float32.
MIN_FACTOR, MIN_WEIGHT = np.float32(1e-12), np.float32(1e-10)
NO_COUNTS = np.empty((0, 0), np.int32)


@dataclass(frozen=True)
class Hyperpriors:
    word_pseudocount: float  # eta at level 0
    link_pseudocount: float = 0.05  # eta above it
    vague_shape: float = 0.01  # a0 and b0, of level 0's probabilities and the mass of r
    rate_shape: float = 1.0  # e0 and f0, of all other rates

    def get_pseudocount(self, level: int) -> float:
        return self.link_pseudocount if level else self.word_pseudocount


@dataclass
class BeliefNetwork:
    """The variables that all documents share."""

    factors: list[np.ndarray]  # words x topics, then children x parents; columns sum to 1
    top_shapes: np.ndarray  # r
    hyperpriors: Hyperpriors
    concentrations: np.ndarray  # the mean sum of each level's shapes, to initialize a chain
    mass: float = 1.0  # gamma0
    top_rate: float = 1.0  # c0


@dataclass(frozen=True)
class SamplerStatistics(Statistics):
    link_tables: list[np.ndarray]  # children x parents, for each level below the top
    top_tables: np.ndarray
    top_exposure: float
    shape_sums: np.ndarray  # for each level


def round_up_counts(documents: DocumentBatch) -> DocumentBatch:
    """A sampler draws a topic for every token, so fractional counts are rounded up."""
    return documents.map_counts(sparse.csr_matrix.ceil)


def check_token_count(token_count: float) -> None:
    """Check the number of tokens that one step samples."""
    if token_count > MAX_TOKENS:
        raise InputError(
            f"The counts add up to more than {MAX_TOKENS:,} tokens, the limit for a model that "
            "samples each one. Scale them down, or use SawETM."
        )


class TokenAssignments:
    """The topic of each token of a block, and the resulting counts at every level."""

    def __init__(self, counts: sparse.csr_matrix, n_topics: int) -> None:
        self.cells = build_cells(HOST, counts)
        self.lengths = counts.sum(axis=1, dtype=np.float64).A1
        self.topics = np.full(int(self.lengths.sum()), UNASSIGNED, np.int16)
        self.counts = [allocate_aligned((counts.shape[0], n_topics))]

    def draw_topics(
        self,
        word_topic: np.ndarray,
        weights: np.ndarray,
        word_sums: np.ndarray,
        rng: np.random.Generator,
        *,
        collapsed: bool,
    ) -> np.ndarray:
        """Redraw every token's topic, and return the normalizer of each draw."""
        uniforms = rng.random(len(self.topics), np.float32)
        draw_topics(
            *self.cells,
            self.topics,
            word_topic,
            weights,
            np.float32(collapsed),
            self.counts[0],
            allocate_aligned(weights.shape),
            word_sums,
            uniforms,
        )
        return uniforms

    def draw_tables(
        self,
        links: Sequence[np.ndarray],
        shapes: Sequence[np.ndarray],
        upper_weights: Sequence[np.ndarray],
        rng: np.random.Generator,
    ) -> list[np.ndarray]:
        """Return each level's tables as topics x parents, with a last column for no parent."""
        document_count, top_size = shapes[-1].shape
        links = [*links, np.empty((top_size, 0), np.float32)]
        upper_weights = [*upper_weights, np.empty((document_count, 0), np.float32)]
        self.counts[1:], tables = [], []
        for factor, shape, parents in zip(links, shapes, upper_weights, strict=True):
            self.counts.append(np.zeros_like(parents))
            tables.append(np.zeros((factor.shape[0], factor.shape[1] + 1), np.int64))
            draw_tables(self.counts[-2], shape, factor, parents, self.counts[-1], tables[-1], rng)
        return tables


class DocumentChain(TokenAssignments):
    """``weights`` holds theta of the levels above 0, and ``rates`` is levels x documents."""

    CHECKPOINT_FIELDS = ("topics", "counts", "weights", "rates", "shapes")

    def __init__(self, counts: sparse.csr_matrix, network: BeliefNetwork) -> None:
        super().__init__(counts, network.factors[0].shape[1])
        sums, mean = network.concentrations, network.top_shapes / network.top_shapes.sum()
        self.rates = np.repeat((sums / np.append(1, sums[:-1]))[:, None], counts.shape[0], axis=1)
        self.rates[0] /= np.maximum(self.lengths, 1)
        self.weights: list[np.ndarray] = []
        for links, total in zip(network.factors[:0:-1], sums[-2::-1], strict=False):
            self.weights.insert(0, np.tile(total * mean, (counts.shape[0], 1)).astype(np.float32))
            mean = links @ mean
        self.shapes = [self._compute_shapes(level, network) for level in range(len(sums))]

    def run_sweep(
        self, network: BeliefNetwork, rng: np.random.Generator, word_sums: np.ndarray = NO_COUNTS
    ) -> SufficientStatistics[SamplerStatistics]:
        """Sample downwards, then upwards. The objective is computed only with ``word_sums``.

        The upward step integrates out the upper weights, so the next sweep first redraws them.
        """
        if len(self.counts) > 1:
            self.draw_weights(network, rng)
        normalizers = self.draw_topics(
            network.factors[0], self.shapes[0], word_sums, rng, collapsed=True
        )
        *links, top = self.draw_tables(network.factors[1:], self.shapes, self.weights, rng)
        statistics = SamplerStatistics(
            [tables[:, :-1] for tables in links],
            top[:, 0],
            self.compute_exposures()[-1].sum(),
            np.array([shapes.sum(dtype=np.float64) for shapes in self.shapes]),
        )
        objective = self._compute_log_likelihood(normalizers) if len(word_sums) else 0.0
        return SufficientStatistics(statistics, objective, len(normalizers))

    def draw_weights(self, network: BeliefNetwork, rng: np.random.Generator) -> None:
        vague_shape, rate_shape = network.hyperpriors.vague_shape, network.hyperpriors.rate_shape
        exposures = self.compute_exposures()
        for level in reversed(range(len(self.rates))):
            shapes = self.shapes[level] = self._compute_shapes(level, network)
            totals = shapes.sum(axis=1, dtype=np.float64)
            if level:
                weights = rng.standard_gamma(shapes + self.counts[level], dtype=np.float32)
                weights /= (self.rates[level] + exposures[level]).astype(np.float32)[:, None]
                self.weights[level - 1] = np.maximum(weights, MIN_WEIGHT, out=weights)
                rates = rng.gamma(rate_shape + totals, 1 / (rate_shape + weights.sum(axis=1)))
            else:  # (1 - p) / p, where p ~ Beta(a0 + tokens, b0 + totals)
                rates = rng.gamma(vague_shape + totals)
                rates /= rng.gamma(vague_shape + self.lengths) + 1e-300
            self.rates[level] = np.clip(rates, 1e-15, 1e15)

    def compute_exposures(self) -> list[np.ndarray]:
        """Return q: the expected counts per unit of weight, at each level and above the top."""
        exposures = [np.ones(len(self.lengths))]
        for rates in self.rates:
            exposures.append(np.log1p(exposures[-1] / rates))
        return exposures

    def compute_mean_weights(self) -> np.ndarray:
        """Return level 0's expected weights, given all other variables."""
        return (self.shapes[0] + self.counts[0]) / (1 + self.rates[0][:, None])

    def _compute_shapes(self, level: int, network: BeliefNetwork) -> np.ndarray:
        if level < len(self.weights):
            return self.weights[level] @ network.factors[level + 1].T
        return np.tile(network.top_shapes.astype(np.float32), (len(self.lengths), 1))

    def _compute_log_likelihood(self, normalizers: np.ndarray) -> float:
        """Sum each token's log probability given the other tokens' topics."""
        totals = self.shapes[0].sum(axis=1, dtype=np.float64) + np.maximum(self.lengths - 1, 0)
        logs = np.log(np.maximum(normalizers, np.finfo(np.float32).tiny))
        return float(logs.sum(dtype=np.float64) - np.sum(self.lengths * np.log(totals)))
