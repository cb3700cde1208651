"""SawETM's EM solver."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sawtopic.inference.core.fit_context import FitContext
from sawtopic.inference.core.levels import blend_levels, order_by_share, reorder_levels
from sawtopic.inference.core.progress import ProgressReporter
from sawtopic.inference.core.protocols import Backend
from sawtopic.inference.core.solver import Solution, TrainingTotals
from sawtopic.inference.core.threads import ThreadPool
from sawtopic.inference.em.background import merge_filler_topics
from sawtopic.inference.em.batch import BatchState, run_batch_passes, schedule_momentum
from sawtopic.inference.em.bottom_level import BottomLevelSearch
from sawtopic.inference.em.coherence import regularize_coherence
from sawtopic.inference.em.correlation import estimate_covariance
from sawtopic.inference.em.embeddings import (
    FIT_STEPS,
    decode_embeddings,
    fit_embeddings,
    update_embeddings,
)
from sawtopic.inference.em.extension import Extension
from sawtopic.inference.em.guided import PLAIN_SETTINGS, GuideSettings, is_short, is_short_sample
from sawtopic.inference.em.prediction import Conditioning
from sawtopic.inference.em.scaled_words import scale_word_prior
from sawtopic.inference.em.solver import fit_em, update_em
from sawtopic.inference.em.stochastic import estimate_stochastic_work
from sawtopic.inference.em.tree import TreePlan, build_tables, build_tree, start_tree
from sawtopic.inference.em.tree_initialization import initialize_links
from sawtopic.inference.em.tree_parameters import (
    SawtoothParameters,
    TreeHyperparameters,
)
from sawtopic.inference.priors.sibling_words import SiblingWordPrior

SIBLING_TO_SYMMETRIC = 1.5  # the best pseudocount is larger if it follows the siblings' words
SEARCHED_PASS_FRACTION = 0.8  # of the usual passes under the tree
SHORT_PASS_FACTOR = 2  # plain topics of short documents converge slowly
STORED_INFERENCE_PASSES = 10  # more do not lower the perplexity
EMBEDDING_WORK = 6  # in passes, for progress reports


class SawtoothPlan(TreePlan):
    """A tree whose topics may be guided, whose sizes may be searched, and with correlations."""

    covariance: np.ndarray
    background: int | None = None

    def __init__(self, sizes: Sequence[int], pass_count: int, searches_sizes: bool) -> None:
        super().__init__(sizes, pass_count)
        self.searches_sizes = searches_sizes

    def initialize_state(
        self, context: FitContext, backend: Backend, reporter: ProgressReporter
    ) -> tuple[BatchState, list[float]]:
        state, history = BottomLevelSearch(
            context, backend, reporter, self.sizes[0], self.searches_sizes, self.flat_pass_count
        ).initialize_topics()
        word_prior = SiblingWordPrior()
        is_clustered = state.guide or (self.searches_sizes and is_short_sample(context))
        if state.guide:
            settings = GuideSettings.from_documents(context.sample)
            word_prior = SiblingWordPrior(
                SIBLING_TO_SYMMETRIC * float(state.word_pseudocounts[0].mean(dtype=float))
            )
            self.momenta = settings.schedule_passes(len(self.momenta))
        elif is_clustered:
            self.momenta = PLAIN_SETTINGS.schedule_passes(len(self.momenta))
        elif self.searches_sizes:
            # The search's short trials leave the filler spread over all topics.
            history = run_batch_passes(state, schedule_momentum(len(self.momenta)), reporter)
            self.background = merge_filler_topics(state)
            # With momentum, other topics would turn into filler again.
            pass_count = max(round(SEARCHED_PASS_FRACTION * len(self.momenta)), 1)
            self.momenta = schedule_momentum(pass_count, self.background is None)
        links = initialize_links(
            state, None if self.searches_sizes else self.sizes, self.background
        )
        start_tree(state, context, links, word_prior)
        if is_clustered and context.is_stochastic:
            scale_word_prior(state)
        reporter.set_remaining_work(
            len(self.momenta) + estimate_stochastic_work(context) + EMBEDDING_WORK
        )
        return state, history

    def restructure_topics(self, state: BatchState, context: FitContext) -> bool:
        self.covariance = estimate_covariance(state, context.seed)
        return False


@dataclass(frozen=True)
class SawtoothSolver:
    """Fits a tree of counts, then the embeddings that reproduce it."""

    dimension_count: int
    pass_count: int
    coherence: float
    searches_sizes: bool  # if so, the sizes given to ``fit`` only suggest a scale

    def fit(self, context: FitContext, sizes: Sequence[int]) -> Solution:
        pass_count = self.pass_count * (SHORT_PASS_FACTOR if is_short(context.sample) else 1)
        work = pass_count + estimate_stochastic_work(context) + EMBEDDING_WORK
        reporter = ProgressReporter(context.progress, work)
        plan = SawtoothPlan(sizes, pass_count, self.searches_sizes)
        state, history, _ = fit_em(context, plan, reporter)
        tree, covariance = build_tree(state, context), plan.covariance
        tables = tree.tables
        regularized = regularize_coherence(tables[0], context.sample.counts, self.coherence)
        changed = np.nonzero(regularized != tables[0])
        factors, tables[0] = regularized[changed] / tables[0][changed], regularized
        reporter.set_remaining_work(FIT_STEPS)
        words, *topics = fit_embeddings(
            tables, self.dimension_count, context.pool, context.word_vectors, reporter
        )
        orders = order_by_share(tree.shares[0], decode_embeddings(topics))
        parameters = SawtoothParameters(
            shares=reorder_levels(tree.shares, orders),
            hyperparameters=tree.hyperparameters.reorder_topics(orders),
            word_embeddings=words,
            topic_embeddings=reorder_levels(topics, orders),
            coherence_cells=np.array([np.argsort(orders[0])[changed[1]], changed[0]], np.int32),
            coherence_factors=factors,
            background=None
            if plan.background is None
            else np.flatnonzero(orders[0] == plan.background),
            inference_passes=np.array([STORED_INFERENCE_PASSES]),
            covariance=covariance[np.ix_(orders[0], orders[0])],
            conditioning=tree.conditioning.select_topics(orders[0]),
        )
        return Solution(parameters, history)

    def extend(
        self, parameters: SawtoothParameters, extension: Extension, pool: ThreadPool
    ) -> SawtoothParameters:
        return extension.extend_tree(parameters, self.dimension_count, pool)

    def update(
        self, context: FitContext, parameters: SawtoothParameters, totals: TrainingTotals
    ) -> Solution:
        embeddings = [parameters.word_embeddings, *parameters.topic_embeddings]
        topic_word, *links = decode_embeddings(embeddings)
        prior = parameters.hyperparameters.build_prior(links)
        conditioning = parameters.conditioning
        state, history, _ = update_em(
            context, totals, topic_word, parameters.shares[0], prior, conditioning
        )
        weight, prior = totals.compute_update_weight(context), state.document_prior
        shares = blend_levels(parameters.shares, state.compute_shares(), weight)
        links = blend_levels(links, [level.links for level in prior.levels[:-1]], weight)
        tables = build_tables(state, links, shares, totals.document_count + len(context.documents))
        words, *topics = update_embeddings(tables, embeddings, context.pool)
        hyperparameters = TreeHyperparameters.from_prior(prior)
        factors = parameters.coherence_factors  # the new documents' counts are not regularized
        updated = replace(
            parameters,
            coherence_factors=None if factors is None else factors ** (1 - float(weight)),
            shares=shares,
            conditioning=conditioning.blend_towards(Conditioning.from_state(state), weight),
            hyperparameters=parameters.hyperparameters.blend_towards(hyperparameters, weight),
            word_embeddings=words,
            topic_embeddings=topics,
        )
        return Solution(updated, history)
