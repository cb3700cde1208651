"""The solver of LDA, the HDP, CTM and DILN, which differ in their document prior."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sawtopic.errors import TruncationWarning
from sawtopic.inference.core.fit_context import FitContext
from sawtopic.inference.core.levels import blend_levels
from sawtopic.inference.core.progress import ProgressReporter
from sawtopic.inference.core.protocols import Backend, DocumentPrior
from sawtopic.inference.core.solver import Solution, TrainingTotals
from sawtopic.inference.core.threads import ThreadPool
from sawtopic.inference.em.batch import BatchState, schedule_momentum
from sawtopic.inference.em.extension import Extension
from sawtopic.inference.em.flat_parameters import (
    CorrelatedParameters,
    DirichletParameters,
    FlatParameters,
)
from sawtopic.inference.em.guided import PLAIN_SETTINGS, DocumentClusters, is_short_sample
from sawtopic.inference.em.held_out import HeldOutScorer, split_held_out
from sawtopic.inference.em.initialization import (
    FINAL_WORD_PSEUDOCOUNT,
    initialize_topics,
)
from sawtopic.inference.em.merging import group_near_duplicates
from sawtopic.inference.em.prediction import Conditioning
from sawtopic.inference.em.scaled_words import scale_word_prior
from sawtopic.inference.em.selection import SizeSearch
from sawtopic.inference.em.solver import EMPlan, fit_em, update_em
from sawtopic.inference.em.stochastic import estimate_stochastic_work
from sawtopic.inference.priors.dirichlet import Dirichlet
from sawtopic.inference.priors.lognormal import SAMPLED_DOCUMENTS, LogNormal
from sawtopic.inference.priors.mean_field_dirichlet import MeanFieldDirichlet
from sawtopic.inference.priors.mean_field_gamma import MeanFieldGamma
from sawtopic.inference.priors.sticks import Sticks
from sawtopic.inference.priors.symmetric_words import SymmetricWordPrior

INITIAL_PASSES, PASSES_BEFORE_SEARCH, PASSES_BEFORE_MEAN_FIELD = 36, 15, 10
SEARCH_WORK = 50  # in passes, for progress reports
MEAN_GAMMA_SHAPE = 0.7  # DILN's beta per topic
CORRELATED_MOMENTUM_SCALE = 0.75
MAX_SMALL_CORPUS_DOCUMENTS = 2000
MIN_TOKEN_SHARE = 1e-4  # of a topic that DILN or the HDP keeps


@dataclass(frozen=True)
class FlatSolver:
    is_nonparametric: bool  # if so, the size is an upper limit
    is_correlated: bool
    is_mean_field: bool
    concentration: float | None  # None means learned, as for the next
    word_pseudocount: float | None
    pass_count: int

    def fit(self, context: FitContext, sizes: Sequence[int]) -> Solution:
        work = PASSES_BEFORE_SEARCH + SEARCH_WORK if self.is_nonparametric else INITIAL_PASSES
        work += (2 if self.is_correlated else 1) * self.pass_count
        reporter = ProgressReporter(context.progress, work + estimate_stochastic_work(context))
        plan = FlatPlan(self, sizes[0], is_guided=context.sample.embeddings is not None)
        state, history, bounds = fit_em(context, plan, reporter)

        parameter_type = CorrelatedParameters if self.is_correlated else DirichletParameters
        prior_arrays: dict[str, Any] = parameter_type.get_prior_arrays(state.document_prior)
        parameters = parameter_type(
            shares=state.compute_shares(),
            topic_word=state.compute_topic_word().astype(np.float32),
            word_pseudocount=float(state.word_pseudocounts[0].mean(dtype=float)),
            is_mean_field=self.is_mean_field,
            bounds=np.array(bounds) if self.is_mean_field else None,
            conditioning=Conditioning.from_state(state),
            **prior_arrays,
        )
        order = np.argsort(-parameters.shares[0], kind="stable")
        if self.is_nonparametric:
            token_counts = state.word_counts.sum(axis=0, dtype=np.float64)
            order = order[token_counts[order] >= MIN_TOKEN_SHARE * token_counts.sum()]
            if len(order) == sizes[0]:
                warnings.warn(
                    f"The fit kept all {sizes[0]} topics that max_topics allows, so the corpus may "
                    "have more. Raise max_topics (--topics) to let the data decide.",
                    TruncationWarning,
                    stacklevel=5,
                )
        return Solution(parameters.select_topics(order), history)

    def extend(
        self, parameters: FlatParameters, extension: Extension, pool: ThreadPool
    ) -> FlatParameters:
        return extension.extend_flat(parameters)

    def update(
        self, context: FitContext, parameters: FlatParameters, totals: TrainingTotals
    ) -> Solution:
        prior = parameters.build_prior()
        if isinstance(prior, LogNormal):
            prior = replace(prior, sampled_fraction=SAMPLED_DOCUMENTS / len(context.documents))
        else:
            prior = replace(prior, learns_concentration=self.concentration is None)
            prior = replace(prior, learns_base=True) if isinstance(prior, Dirichlet) else prior
        shares, weight = parameters.shares, totals.compute_update_weight(context)
        topic_word, conditioning = parameters.topic_word, parameters.conditioning
        state, history, _ = update_em(context, totals, topic_word, shares[0], prior, conditioning)
        updated = replace(
            parameters.blend_prior(state.document_prior, weight),
            conditioning=conditioning.blend_towards(Conditioning.from_state(state), weight),
            shares=blend_levels(shares, state.compute_shares(), weight),
            topic_word=state.compute_topic_word().astype(np.float32),
        )
        return Solution(updated, history)


class FlatPlan(EMPlan):
    momentum_scale: float = 1

    def __init__(self, solver: FlatSolver, n_topics: int, is_guided: bool) -> None:
        self.solver, self.n_topics, self.is_guided = solver, n_topics, is_guided
        self.mean_field_pass_count = solver.is_mean_field * solver.pass_count

    def initialize_state(
        self, context: FitContext, backend: Backend, reporter: ProgressReporter
    ) -> tuple[BatchState, list[float]]:
        solver, documents, seed = self.solver, context.sample, context.seed
        is_clustered = self.is_guided or (solver.is_nonparametric and is_short_sample(context))
        searches_size = solver.is_nonparametric and not is_clustered
        if is_clustered:
            self.momentum_scale = 0 if self.is_guided else PLAIN_SETTINGS.momentum
            clusters = DocumentClusters.from_search(
                context, documents, self.n_topics, solver.is_nonparametric, reporter
            )
            if self.is_guided:
                state, _ = clusters.initialize_guided_topics(backend, reporter)
            else:
                state, _ = clusters.initialize_plain_topics(backend, reporter)
        elif searches_size:
            documents, held_out = split_held_out(documents, seed)
            size = min(self.n_topics, *documents.counts.shape)  # the rank bounds what can be found
            state, _ = initialize_topics(
                documents, size, PASSES_BEFORE_SEARCH, seed, backend, reporter, extra_fraction=0
            )
        else:
            state, _ = initialize_topics(
                documents, self.n_topics, INITIAL_PASSES, seed, backend, reporter
            )
        pseudocount = solver.word_pseudocount
        state.word_prior = SymmetricWordPrior(
            pseudocount or FINAL_WORD_PSEUDOCOUNT, is_learned=pseudocount is None
        )
        concentration = state.document_prior.shapes.sum()
        state.restart(self._create_dirichlet(state.compute_shares()[0], concentration))
        create_lognormal = partial(self._create_lognormal, document_count=len(documents))
        if searches_size:
            scorer = HeldOutScorer(held_out, seed)
            search = SizeSearch(state, scorer, reporter, context.is_stochastic)
            if solver.is_correlated:
                search.find_best_correlated_trial(create_lognormal).restore_state(state)
            else:
                search.find_best_trial().restore_state(state)
            state.add_documents(held_out)
        elif solver.is_correlated:
            state.restart(create_lognormal(state.document_prior))
        if is_clustered and context.is_stochastic and not (pseudocount or solver.is_mean_field):
            scale_word_prior(state)
        pass_count = len(self.get_momenta()) + self.mean_field_pass_count
        reporter.set_remaining_work(pass_count + estimate_stochastic_work(context))
        return state, []

    def get_momenta(self) -> Sequence[float]:
        solver = self.solver
        pass_count = PASSES_BEFORE_MEAN_FIELD if solver.is_mean_field else solver.pass_count
        scale = (CORRELATED_MOMENTUM_SCALE if solver.is_correlated else 1) * self.momentum_scale
        return schedule_momentum(pass_count, scale)

    def create_mean_field_prior(self, prior: Dirichlet | LogNormal) -> DocumentPrior:
        learns_concentration = self.solver.concentration is None
        if isinstance(prior, Dirichlet) and not self.solver.is_nonparametric:
            return MeanFieldDirichlet(prior.shapes, learns_concentration)
        gaussian = prior.gaussian if isinstance(prior, LogNormal) else None
        return MeanFieldGamma(Sticks.from_shapes(prior.shapes), gaussian, learns_concentration)

    def restructure_topics(self, state: BatchState, context: FitContext) -> bool:
        """Merge the near duplicates that a search on few held-out documents cannot detect."""
        document_count = len(context.documents)
        is_small = document_count <= MAX_SMALL_CORPUS_DOCUMENTS
        if self.is_guided or not (self.solver.is_nonparametric and is_small):
            return False
        mapping = group_near_duplicates(state.word_counts.T + state.word_pseudocounts.T)
        if mapping.max() + 1 == len(mapping):
            return False
        prior: Any = self._create_dirichlet(np.bincount(mapping, state.compute_shares()[0]), 1)
        if self.solver.is_correlated:
            prior = self._create_lognormal(prior, document_count)
        state.restart(prior, state.take_snapshot().merge_topics(mapping))
        return True

    def _create_dirichlet(self, shares: np.ndarray, concentration: float) -> Dirichlet:
        fixed = None if self.solver.is_correlated else self.solver.concentration
        return Dirichlet((fixed or concentration) * shares, True, fixed is None)

    def _create_lognormal(self, prior: Dirichlet, document_count: int) -> LogNormal:
        beta = None
        if self.solver.is_nonparametric:
            beta = self.solver.concentration or MEAN_GAMMA_SHAPE * len(prior.shapes)
        return LogNormal.from_shares(prior.shapes / prior.shapes.sum(), beta, document_count)
