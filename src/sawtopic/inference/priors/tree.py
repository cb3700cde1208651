"""The tree as a prior on a document's mixtures, from the top level down:

mixture[l] ~ Dirichlet(s[l] ((1 - g[l]) mixture[l + 1] links[l] + g[l] base[l])),   g[top] = 1
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sawtopic.inference.core.arrays import HOST, allocate_aligned, allocate_like, transfer_like
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.protocols import DocumentPosterior
from sawtopic.inference.core.sampling import draw_dirichlet
from sawtopic.inference.core.statistics import Statistics
from sawtopic.inference.kernels.tables import add_poisson_tables
from sawtopic.inference.kernels.tree import propagate_level
from sawtopic.inference.priors.concentration import (
    compute_exposure,
    count_binomial_tables,
    estimate_base,
    estimate_certainty,
    estimate_concentration,
)
from sawtopic.inference.priors.regression import Regression, sum_dirichlet_scores

# With fewer children per parent than this, the data do not determine the links. Such a level stays
# near its initialization, in proportion to its branching weight, and passes more counts up.
FULL_BRANCHING_FACTOR, MIN_BRANCHING_WEIGHT = 4, 0.05
INITIAL_CONCENTRATION, INITIAL_UPPER_CONCENTRATION, INITIAL_BASE_SHARE = 10.0, 3.0, 0.3
BASE_SHARE_RANGE = (0.001, 0.95)
# The likelihood is nearly flat in these two directions; docs/methods.md gives the reasons.
CONCENTRATION_PENALTY, COMMON_LINK_PENALTY = 1.0, 0.15
CONCENTRATION_MOMENTUM = 0.7  # of level 0, whose fixed-point iteration is slow
LINK_PSEUDOCOUNT = 0.1
# A topic whose tables all go to the base would otherwise have a tiny link to an arbitrary parent.
INITIAL_LINK_WEIGHT = 0.01  # of a topic's tables, added to its initial links
ABSENT_LINK = 1e-9  # an initial link this small is not learned
HALF_CERTAINTY_LENGTH = 10  # tokens


@dataclass(frozen=True)
class Level:
    concentration: float  # s
    base_share: float  # g
    base: np.ndarray
    links: np.ndarray  # parents x topics; the top level has no parents

    @cached_property
    def kernel_arguments(self) -> tuple[np.ndarray, np.float32, np.ndarray]:
        """The links, the parents' weight and the base's weights, in single precision."""
        return (
            allocate_aligned(self.links.shape, self.links),
            np.float32(self.concentration * (1 - self.base_share)),
            allocate_aligned(self.base.shape, self.concentration * self.base_share * self.base),
        )


@dataclass
class TreePosterior(DocumentPosterior):
    level_pseudocounts: list[np.ndarray]  # documents x topics, before any regression
    upper_counts: list[np.ndarray]  # the counts of each level above 0


@dataclass(frozen=True)
class LevelStatistics(Statistics):
    link_tables: np.ndarray  # parents x topics
    base_tables: np.ndarray
    table_count: float  # for the concentration
    exposure: float


@dataclass(frozen=True)
class TreeStatistics(Statistics):
    levels: list[LevelStatistics]
    document_count: float
    regression: Any = None


@dataclass(frozen=True)
class TreePrior:
    levels: Sequence[Level]
    initial_levels: Sequence[Level]
    min_concentration: float = 0  # of level 0
    regression: Regression | None = None  # scales the pseudocounts of level 0
    concentration_step: float = 0.0  # the last change in the log concentration of level 0

    @classmethod
    def from_links(
        cls, links: Sequence[np.ndarray], shares: np.ndarray, min_concentration: float
    ) -> TreePrior:
        """Initialize from parents x children links and the shares of level 0."""
        bases = [shares, *(np.full(len(step), 1 / len(step)) for step in links)]
        weights = [_compute_branching_weight(step) for step in links]
        concentrations = [INITIAL_CONCENTRATION]
        concentrations += [INITIAL_UPPER_CONCENTRATION / weight for weight in weights[:-1]]
        levels = [
            Level(concentration, INITIAL_BASE_SHARE * weight, base, step)
            for concentration, weight, base, step in zip(
                concentrations, weights, bases, links, strict=False
            )
        ]
        top_concentration = INITIAL_UPPER_CONCENTRATION if links else INITIAL_CONCENTRATION
        levels.append(Level(top_concentration, 1.0, bases[-1], np.empty((0, len(bases[-1])))))
        return cls(levels, levels, min_concentration)

    def create_posterior(self, documents: DocumentBatch, like: Any = HOST) -> TreePosterior:
        pseudocounts = [
            allocate_like(like, (len(documents), len(level.base)), level.concentration * level.base)
            for level in self.levels
        ]
        upper_counts = [allocate_like(like, level.shape) for level in pseudocounts[1:]]
        bottom, features = pseudocounts[0], transfer_like(like, documents.features)
        if self.regression and features is not None:
            scaled = self.regression.scale_pseudocounts(bottom, features)
            bottom = allocate_like(like, scaled.shape, scaled)
        return TreePosterior(pseudocounts, upper_counts, pseudocounts=bottom, features=features)

    def update_posterior(
        self,
        posterior: TreePosterior,
        topic_counts: np.ndarray,
        *,
        learning: bool,
        leave_out: bool = True,
    ) -> TreeStatistics | None:
        statistics = []
        level_counts = [topic_counts, *posterior.upper_counts]
        for index, level in enumerate(self.levels):
            if index and not (learning or len(level.links)):
                break  # the top level's prior is fixed
            counts, pseudocounts = level_counts[index], posterior.level_pseudocounts[index]
            n_topics, concentration = len(level.base), level.concentration
            link_tables = allocate_like(counts, level.links.shape) if learning else counts[:0]
            base_tables = allocate_like(counts, (n_topics,))
            if len(level.links):
                propagate_level(
                    counts,
                    pseudocounts,
                    level_counts[index + 1],
                    posterior.level_pseudocounts[index + 1],
                    *level.kernel_arguments,
                    np.float32(leave_out),
                    link_tables,
                    base_tables,
                )
            elif learning:
                pseudocounts[:] = concentration * level.base
                add_poisson_tables(counts, pseudocounts, base_tables)
            if index == 0 and self.regression:
                scaled = self.regression.scale_pseudocounts(pseudocounts, posterior.features)
                posterior.pseudocounts[:] = scaled
            if learning:
                exposure = compute_exposure(counts.sum(axis=1), concentration)
                table_count = link_tables.sum() + base_tables.sum()
                if index == 0:
                    table_count = self._count_bottom_tables(posterior, topic_counts)
                statistics.append(
                    LevelStatistics(link_tables, base_tables, float(table_count), exposure)
                )
        if not learning:
            return None
        scores = self.regression and sum_dirichlet_scores(
            posterior.features, topic_counts, posterior.pseudocounts
        )
        return TreeStatistics(statistics, len(topic_counts), scores)

    def update_parameters(self, statistics: TreeStatistics) -> Self:
        levels = []
        for index, (initial, sums) in enumerate(
            zip(self.initial_levels, statistics.levels, strict=True)
        ):
            exposure, weight = sums.exposure, 1.0
            if index:
                weight = _compute_branching_weight(self.initial_levels[index - 1].links)
                exposure += CONCENTRATION_PENALTY * weight * statistics.document_count
            estimate = estimate_concentration(sums.table_count, exposure)
            if not index:
                step = float(np.log(estimate / self.levels[0].concentration))
                if step * self.concentration_step > 0:
                    extra_step = CONCENTRATION_MOMENTUM * self.concentration_step
                    estimate, step = estimate * np.exp(extra_step), step + extra_step
            concentration = estimate**weight * initial.concentration ** (1 - weight)
            concentration = concentration if index else max(concentration, self.min_concentration)
            base = estimate_base(sums.base_tables)
            level = replace(initial, concentration=concentration, base=base)
            levels.append(_update_links(level, sums) if len(initial.links) else level)
        regression = self.regression and self.regression.update_parameters(statistics.regression)
        return replace(self, levels=levels, regression=regression, concentration_step=step)

    def compute_mixtures(
        self, posterior: TreePosterior, topic_counts: np.ndarray
    ) -> list[np.ndarray]:
        # A new token, unlike those already counted, is conditioned on the whole document.
        self.update_posterior(posterior, topic_counts, learning=False, leave_out=False)
        upper = map(np.add, posterior.upper_counts, posterior.level_pseudocounts[1:])
        return [topic_counts + posterior.pseudocounts, *upper]

    def draw_mixtures(self, document_count: int, rng: np.random.Generator) -> np.ndarray:
        mixtures = np.empty((document_count, 0))
        for level in reversed(self.levels):
            mean = (1 - level.base_share) * mixtures @ level.links + level.base_share * level.base
            mixtures = draw_dirichlet(level.concentration * mean, rng)
        return mixtures

    def _count_bottom_tables(self, posterior: TreePosterior, topic_counts: np.ndarray) -> float:
        """Return the expected tables of level 0, from which its concentration is learned."""
        level, pseudocounts = self.levels[0], posterior.pseudocounts
        certainty = estimate_certainty(topic_counts, posterior)
        if len(level.links):
            # EM conditions the parents on all tables. That overfits where counts are uncertain or
            # a document is too short to determine its parents, so there own tables stay left out.
            lengths = topic_counts.sum(axis=1)
            weights = certainty * (lengths + 1) / (lengths + 1 + HALF_CERTAINTY_LENGTH)
            parents = posterior.upper_counts[0] + posterior.level_pseudocounts[1]
            parents *= (weights / parents.sum(axis=1))[:, None]
            means = (1 - level.base_share) * level.links + level.base_share * level.base
            pseudocounts = pseudocounts * (1 - weights[:, None])
            pseudocounts += parents @ (level.concentration * means).astype(np.float32)
        return count_binomial_tables(topic_counts, pseudocounts, certainty).sum()


def _compute_branching_weight(links: np.ndarray) -> float:
    n_parents, n_topics = links.shape
    weight = np.log(n_topics / n_parents) / np.log(FULL_BRANCHING_FACTOR)
    return float(np.clip(weight, MIN_BRANCHING_WEIGHT, 1))


def _update_links(initial: Level, statistics: LevelStatistics) -> Level:
    weight = _compute_branching_weight(initial.links)
    link_tables = statistics.link_tables.astype(np.float64) + 1e-30
    topic_tables = link_tables.sum(axis=0) + statistics.base_tables
    # Tables that every parent has are moved to the base, where they make no parent less specific.
    independent = np.outer(link_tables.sum(axis=1) / link_tables.sum(), topic_tables)
    specific = link_tables**2 / (link_tables + COMMON_LINK_PENALTY * weight * independent)
    base_share = np.clip(1 - specific.sum() / topic_tables.sum(), *BASE_SHARE_RANGE)
    anchors = INITIAL_LINK_WEIGHT * topic_tables * initial.links / initial.links.sum(axis=0)
    links = specific + anchors + LINK_PSEUDOCOUNT
    links = np.where(initial.links > 2 * ABSENT_LINK, links, ABSENT_LINK)
    links /= links.sum(axis=1, keepdims=True)
    return replace(
        initial,
        base=estimate_base(topic_tables - specific.sum(axis=0)),
        base_share=float(weight * base_share + (1 - weight) * initial.base_share),
        links=weight * links + (1 - weight) * initial.links,
    )
