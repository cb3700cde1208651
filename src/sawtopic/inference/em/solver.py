"""The EM driver: batch, stochastic and incremental fits under any pair of priors."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sawtopic.inference.core.arrays import allocate_aligned
from sawtopic.inference.core.fit_context import FitContext
from sawtopic.inference.core.fit_loop import run_fit_loop
from sawtopic.inference.core.progress import ProgressCallback, ProgressReporter
from sawtopic.inference.core.protocols import Backend, DocumentPrior
from sawtopic.inference.core.solver import TrainingTotals
from sawtopic.inference.em.batch import BatchState, run_batch_passes
from sawtopic.inference.em.guided import is_short
from sawtopic.inference.em.prediction import Conditioning
from sawtopic.inference.em.state import EMState
from sawtopic.inference.em.stochastic import MAX_PASSES, StochasticState, estimate_pass_work
from sawtopic.inference.priors.regression import Regression
from sawtopic.inference.priors.symmetric_words import SymmetricWordPrior

GUIDED_PASS_FRACTION = 0.5  # of the stochastic passes: a fixed guide nearly determines the result
INCREMENTAL_PSEUDOCOUNT = 1e-6  # the fitted topics already include their prior


class EMPlan(ABC):
    """What distinguishes one model's fit: its initialization, priors and schedule."""

    mean_field_pass_count = 0  # after the collapsed passes

    @abstractmethod
    def initialize_state(
        self, context: FitContext, backend: Backend, reporter: ProgressReporter
    ) -> tuple[BatchState, list[float]]:
        """Return a fit of ``context.sample`` under the model's priors, and its history so far."""

    @abstractmethod
    def get_momenta(self) -> Sequence[float]:
        """Return the momentum of each collapsed pass."""

    def create_mean_field_prior(self, prior: Any) -> DocumentPrior:
        """Convert the collapsed passes' prior. Only a plan with mean-field passes needs this."""
        raise NotImplementedError

    def restructure_topics(self, state: BatchState, context: FitContext) -> bool:
        """Change the topics after the passes, and return whether the passes must be repeated."""
        return False


class EMResult(NamedTuple):
    state: EMState
    objective_history: list[float]
    bounds: list[float]  # the ELBO of each mean-field batch pass


def fit_em(context: FitContext, plan: EMPlan, reporter: ProgressReporter) -> EMResult:
    # The sample of a large corpus is small enough for threads, which are faster than a cluster.
    backend = context.backend.local if context.is_stochastic else context.backend
    batch, initial_history = plan.initialize_state(context, backend, reporter)
    while True:
        if (features := context.sample.features) is not None:
            regression = Regression(np.zeros((features.shape[1], batch.n_topics)))
            batch.restart(replace(batch.document_prior, regression=regression))
        history, bounds = (
            initial_history + run_batch_passes(batch, plan.get_momenta(), reporter),
            [],
        )
        if plan.mean_field_pass_count:
            batch.restart(plan.create_mean_field_prior(batch.document_prior))
            bounds = run_fit_loop(
                lambda state, _: state.run_mean_field_pass(),
                batch,
                max_steps=plan.mean_field_pass_count,
                callbacks=[ProgressCallback(reporter)],
            ).objective_history
            history = [bound / batch.word_totals.sum() for bound in bounds]
        if not plan.restructure_topics(batch, context):
            break
    if not context.is_stochastic:
        return EMResult(batch, history, bounds)
    state = StochasticState(
        context,
        batch.document_prior,
        batch.word_prior,
        batch.word_pseudocounts,
        batch.word_counts,
        batch.guide,
        is_mean_field=bool(bounds),
    )
    if batch.guide and is_short(context.sample):
        state.pass_count = math.ceil(GUIDED_PASS_FRACTION * state.pass_count)
    del batch  # frees the blocks
    return EMResult(state, history + state.run_passes(reporter), bounds)


def update_em(
    context: FitContext,
    totals: TrainingTotals,
    topic_word: np.ndarray,
    shares: np.ndarray,
    prior: DocumentPrior,
    conditioning: Conditioning,
) -> EMResult:
    """Add documents to fitted topics. The resulting prior fits the new documents alone."""
    shape, prior = topic_word.T.shape, conditioning.add_regression(prior)
    state = StochasticState(
        context,
        prior,
        SymmetricWordPrior(INCREMENTAL_PSEUDOCOUNT),
        allocate_aligned(shape, INCREMENTAL_PSEUDOCOUNT),
        allocate_aligned(shape),
        conditioning.guide,
        fixed_counts=allocate_aligned(shape, topic_word.T * shares * totals.token_count),
    )
    work = context.scale_pass_count(MAX_PASSES) * estimate_pass_work(context)
    history = state.run_passes(ProgressReporter(context.progress, work))
    # On the scale of all documents, or the prior's own smoothing would outweigh a few new ones.
    weight = totals.compute_update_weight(context)
    statistics = state.previous_statistics.map_values(lambda value: value / weight)
    state.document_prior = prior.update_parameters(statistics.prior)
    return EMResult(state, history, [])
