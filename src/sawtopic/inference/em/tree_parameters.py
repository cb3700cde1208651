"""The fitted parameters of the tree models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sawtopic.inference.core.arrays import blend_arrays
from sawtopic.inference.core.levels import blend_levels, normalize_tables, reorder_levels
from sawtopic.inference.core.solver import DecodedModel, ModelParameters
from sawtopic.inference.em.block import INFERENCE_PASSES
from sawtopic.inference.em.embeddings import decode_embeddings
from sawtopic.inference.em.prediction import CollapsedPredictor, Conditioning
from sawtopic.inference.priors.tree import Level, TreePrior


@dataclass(frozen=True)
class TreeHyperparameters:
    """Each level's ``s``, ``g`` and ``base``, as defined in ``priors/tree.py``."""

    concentrations: np.ndarray
    base_shares: np.ndarray
    bases: list[np.ndarray]

    @classmethod
    def from_prior(cls, prior: TreePrior) -> TreeHyperparameters:
        return cls(
            np.array([level.concentration for level in prior.levels]),
            np.array([level.base_share for level in prior.levels]),
            [level.base for level in prior.levels],
        )

    def build_prior(self, links: Sequence[np.ndarray]) -> TreePrior:
        """``links[l]`` is parents x children."""
        links = [*links, np.empty((0, len(self.bases[-1])))]
        fields = zip(self.concentrations, self.base_shares, self.bases, links, strict=True)
        levels = [Level(*level) for level in fields]
        return TreePrior(levels, levels)

    def reorder_topics(self, orders: Sequence[np.ndarray]) -> TreeHyperparameters:
        bases = reorder_levels(self.bases, orders)
        return TreeHyperparameters(self.concentrations, self.base_shares, bases)

    def blend_towards(self, other: TreeHyperparameters, weight: float) -> TreeHyperparameters:
        return TreeHyperparameters(
            blend_arrays(self.concentrations, other.concentrations, weight),
            blend_arrays(self.base_shares, other.base_shares, weight),
            blend_levels(self.bases, other.bases, weight),
        )

    def compute_gamma_rates(self) -> np.ndarray:
        """Return the rates under which each level's weights sum to what the level below expects.

        The rate of level 0 is for a document of one token.
        """
        parent_weights = self.concentrations * (1 - self.base_shares)
        return self.concentrations / np.append(1, parent_weights[:-1])


@dataclass(frozen=True, kw_only=True)
class TreeParameters(ModelParameters):
    hyperparameters: TreeHyperparameters
    conditioning: Conditioning = field(default_factory=Conditioning)

    def __post_init__(self) -> None:
        if list(map(len, self.hyperparameters.bases)) != list(map(len, self.shares)):
            raise ValueError("bases and shares differ in size")

    def _decode_distributions(
        self, distributions: Sequence[np.ndarray], pass_count: int = INFERENCE_PASSES
    ) -> DecodedModel:
        topic_word, *links = distributions
        prior = self.hyperparameters.build_prior(links)
        return DecodedModel(
            topic_word, links, CollapsedPredictor(topic_word, prior, self.conditioning, pass_count)
        )


@dataclass(frozen=True, kw_only=True)
class CountTreeParameters(TreeParameters):
    tables: list[np.ndarray]  # smoothed counts: words x topics, then children x parents

    def decode(self) -> DecodedModel:
        return self._decode_distributions(normalize_tables(self.tables))


@dataclass(frozen=True, kw_only=True)
class SawtoothParameters(TreeParameters):
    word_embeddings: np.ndarray
    topic_embeddings: list[np.ndarray]
    # The topics and words (2 x cells) that coherence regularization scaled, and their factors.
    coherence_cells: np.ndarray | None
    coherence_factors: np.ndarray | None
    covariance: np.ndarray | None  # of the log weights of level 0; formats 1 to 3 have none
    background: np.ndarray | None  # the index of the topic that holds the filler words
    inference_passes: np.ndarray | None  # stored, so that a model's mixtures never change

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.covariance is not None and self.covariance.shape != 2 * self.shares[0].shape:
            raise ValueError("covariance does not match the number of topics")
        if self.background is not None and self.background.item() not in range(len(self.shares[0])):
            raise ValueError("background is not the index of a topic")
        if self._get_pass_count() not in range(1, INFERENCE_PASSES + 1):
            raise ValueError(f"inference_passes is not from 1 to {INFERENCE_PASSES}")
        cells, factors = self.coherence_cells, self.coherence_factors
        if cells is not None and (factors is None or cells.shape != (2, len(factors))):
            raise ValueError("coherence_cells and coherence_factors differ in size")

    def decode(self) -> DecodedModel:
        embeddings = [self.word_embeddings, *self.topic_embeddings]
        return self._decode_distributions(decode_embeddings(embeddings), self._get_pass_count())

    def _get_pass_count(self) -> int:
        passes = self.inference_passes
        return INFERENCE_PASSES if passes is None else int(passes.item())
