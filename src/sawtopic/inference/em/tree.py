"""A tree of topics by upward-downward EM: SawETM's solver, and other models' initialization."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sawtopic.inference.core.fit_context import FitContext
from sawtopic.inference.core.progress import ProgressReporter
from sawtopic.inference.core.protocols import Backend
from sawtopic.inference.em.batch import BatchState, schedule_momentum
from sawtopic.inference.em.initialization import (
    initialize_topics,
)
from sawtopic.inference.em.prediction import Conditioning
from sawtopic.inference.em.solver import EMPlan, fit_em
from sawtopic.inference.em.state import EMState
from sawtopic.inference.em.tree_initialization import initialize_links
from sawtopic.inference.em.tree_parameters import (
    CountTreeParameters,
    TreeHyperparameters,
)
from sawtopic.inference.priors.sibling_words import SiblingWordPrior
from sawtopic.inference.priors.tree import TreePrior

DEFAULT_PASSES = 40
FLAT_PASS_FRACTION = 0.4
# Under a weaker prior, documents on sibling topics are no more similar than any others.
MIN_CONCENTRATION, MIN_CONCENTRATION_TO_LENGTH = 6, 0.15
TABLES_PER_DOCUMENT = 10  # the weight of links against words in fitting the embeddings


class TreePlan(EMPlan):
    """Topics of given sizes by plain mixtures, then the tree."""

    def __init__(self, sizes: Sequence[int], pass_count: int) -> None:
        self.sizes, self.flat_pass_count = sizes, round(FLAT_PASS_FRACTION * pass_count)
        self.momenta = schedule_momentum(pass_count)[self.flat_pass_count :]

    def initialize_state(
        self, context: FitContext, backend: Backend, reporter: ProgressReporter
    ) -> tuple[BatchState, list[float]]:
        state, history = initialize_topics(
            context.sample, self.sizes[0], self.flat_pass_count, context.seed, backend, reporter
        )
        start_tree(state, context, initialize_links(state, self.sizes), SiblingWordPrior())
        return state, history

    def get_momenta(self) -> Sequence[float]:
        return self.momenta


def start_tree(
    state: BatchState,
    context: FitContext,
    links: Sequence[np.ndarray],
    word_prior: SiblingWordPrior,
) -> None:
    """Continue a flat fit under the priors of a tree with these initial links."""
    shares = state.words.topic_sizes / state.words.topic_sizes.sum()
    by_length = MIN_CONCENTRATION_TO_LENGTH * context.token_count / len(context.documents)
    min_concentration = min(MIN_CONCENTRATION, by_length) * bool(links)
    state.restart(TreePrior.from_links(links, shares, min_concentration))
    state.set_word_prior(word_prior)
    state.update_word_prior()


def fit_tree(
    context: FitContext, sizes: Sequence[int], pass_count: int, reporter: ProgressReporter
) -> CountTreeParameters:
    """Fit an unguided tree of given sizes. The work is ``pass_count`` plus the stochastic."""
    return build_tree(fit_em(context, TreePlan(sizes, pass_count), reporter).state, context)


def build_tree(state: EMState, context: FitContext) -> CountTreeParameters:
    state.update_word_prior()
    shares, links = state.compute_shares(), [level.links for level in state.document_prior.levels]
    return CountTreeParameters(
        shares=shares,
        hyperparameters=TreeHyperparameters.from_prior(state.document_prior),
        conditioning=Conditioning.from_state(state),
        tables=build_tables(state, links, shares, len(context.documents)),
    )


def build_tables(
    state: EMState, links: Sequence[np.ndarray], shares: Sequence[np.ndarray], document_count: float
) -> list[np.ndarray]:
    link_tables = build_link_tables(links, shares, document_count)
    return [state.word_counts + state.word_pseudocounts, *link_tables]


def build_link_tables(
    links: Sequence[np.ndarray], shares: Sequence[np.ndarray], document_count: float
) -> list[np.ndarray]:
    return [
        weights.T * (1 + TABLES_PER_DOCUMENT * document_count * parent_shares)
        for weights, parent_shares in zip(links, shares[1:], strict=False)
    ]
