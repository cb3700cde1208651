"""The search for the number of topics: merge step by step, and score held-out documents."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from sawtopic.inference.core.arrays import round_to_vector_width
from sawtopic.inference.core.progress import ProgressReporter
from sawtopic.inference.core.protocols import DocumentPrior, MergeablePrior, WordPrior
from sawtopic.inference.em.batch import BatchState, Snapshot, run_batch_passes
from sawtopic.inference.em.held_out import HeldOutScorer
from sawtopic.inference.em.merging import compute_merge_mapping

# Scores and penalties are in nats per token.
TOPIC_PENALTY = 3e-4  # 0.03% of perplexity
CORRELATED_TOPIC_PENALTY = 2e-4  # those trials are short, which disadvantages larger sizes
MIN_TOTAL_PENALTY = 3  # nats over the corpus, which is the larger penalty in a small one
SAMPLE_PENALTY_SCALE = 0.5  # a topic gains more from the whole corpus than from a sample
# A long document repeats its words, so any added topic seems to help it, and must gain more.
LONG_DOCUMENT_TOKENS, MAX_LENGTH_SCALE = 150, 4
SCORE_TOLERANCE = 1e-3  # between neighboring sizes this close, the smaller is chosen
PREDICTION_MARGIN = 2e-3
MAX_SCORE_GAP = 0.02  # this far below the best, smaller sizes are not tried
MERGED_FRACTION = 0.25  # of the topics, in one step
MAX_EXACT_SIZE = 40  # above it, sizes between two steps are not tried
REFIT_MOMENTA = (0, 1, 0.7, 0)
CORRELATED_MOMENTA = (0, 1, 1, 1, 0.7, 0)


@dataclass(frozen=True)
class Trial:
    snapshot: Snapshot
    document_prior: Any
    word_prior: WordPrior
    penalized_score: float

    @property
    def size(self) -> int:
        return self.snapshot.word_counts.shape[1]

    def restore_state(self, state: BatchState) -> None:
        state.word_prior = self.word_prior
        state.restart(self.document_prior, self.snapshot)


class SizeSearch:
    """Trials of a fit at several sizes, each scored on the same held-out documents."""

    def __init__(
        self,
        state: BatchState,
        scorer: HeldOutScorer,
        reporter: ProgressReporter,
        is_sample: bool,
        min_total_penalty: float = MIN_TOTAL_PENALTY,
    ) -> None:
        self.state, self.scorer, self.reporter = state, scorer, reporter
        mean_length = state.word_totals.sum() / sum(map(len, state.block_documents))
        self.penalty_scale = float(np.clip(mean_length / LONG_DOCUMENT_TOKENS, 1, MAX_LENGTH_SCALE))
        self.penalty_scale *= SAMPLE_PENALTY_SCALE if is_sample else 1
        self.min_penalty = min_total_penalty / state.word_totals.sum()
        self.trials: dict[int, Trial] = {}

    def find_best_trial(self) -> Trial:
        """Search downwards from the current size, under the state's ``MergeablePrior``."""
        trial = self.trials[self.state.n_topics] = self._run_trial(REFIT_MOMENTA)
        while trial.size > 1 and self._is_near_best(trial, MAX_SCORE_GAP):
            best_size = self._get_best_trial().size
            if best_size > MAX_EXACT_SIZE and sum(size < best_size for size in self.trials) > 1:
                break  # a large size's score is smooth, so two declines are conclusive
            size = int((1 - MERGED_FRACTION) * trial.size)
            size = round_to_vector_width(size) if size > MAX_EXACT_SIZE else size
            trial = self._run_merged_trial(trial, size)
        while gap := self._find_untried_gap():
            self._run_merged_trial(self.trials[gap[1]], sum(gap) // 2)
        best = self._get_best_trial()
        smaller = self.trials.get(best.size - 1, best)
        return smaller if self._is_near_best(smaller, SCORE_TOLERANCE) else best

    def find_best_correlated_trial(self, convert_prior: Callable[[Any], DocumentPrior]) -> Trial:
        """Correlations favor finer topics, so search upwards again while the score improves."""

        def run_trial(source: Trial) -> Trial:
            prior = convert_prior(source.document_prior)
            replace(source, document_prior=prior).restore_state(self.state)
            return self._run_trial(CORRELATED_MOMENTA, CORRELATED_TOPIC_PENALTY)

        tried = [run_trial(self.find_best_trial())]
        for size in sorted(self.trials):
            if size > tried[-1].size / (1 - MERGED_FRACTION / 2):
                if self._predict_score(tried, size) < tried[-1].penalized_score - PREDICTION_MARGIN:
                    break
                trial = run_trial(self.trials[size])
                if trial.penalized_score <= tried[-1].penalized_score:
                    break
                tried.append(trial)
        return tried[-1]

    def _predict_score(self, tried: list[Trial], size: int) -> float:
        """Extrapolate the gain from correlations in the log size, to avoid the largest trial."""
        if len(tried) < 2:
            return np.inf
        gains = [each.penalized_score - self.trials[each.size].penalized_score for each in tried]
        line = np.polyfit(np.log([each.size for each in tried]), gains, 1)
        return float(self.trials[size].penalized_score + np.polyval(line, np.log(size)))

    def _get_best_trial(self) -> Trial:
        return max(self.trials.values(), key=lambda trial: trial.penalized_score)

    def _is_near_best(self, trial: Trial, tolerance: float) -> bool:
        return trial.penalized_score > self._get_best_trial().penalized_score - tolerance

    def _find_untried_gap(self) -> tuple[int, int] | None:
        """Return two tried sizes, one of them the best, that have an untried size between them."""
        best_size = self._get_best_trial().size
        gaps = (gap for gap in pairwise(sorted(self.trials)) if best_size in gap)
        untried = (gap for gap in gaps if gap[0] + 1 < gap[1] and best_size <= MAX_EXACT_SIZE)
        return next(untried, None)

    def _run_merged_trial(self, source: Trial, size: int) -> Trial:
        prior: MergeablePrior = source.document_prior
        mapping = compute_merge_mapping(source.snapshot, size, self.state.backend.pool)
        self.state.word_prior = source.word_prior
        self.state.restart(prior.merge_topics(mapping), source.snapshot.merge_topics(mapping))
        self.trials[size] = self._run_trial(REFIT_MOMENTA)
        return self.trials[size]

    def _run_trial(self, momenta: tuple[float, ...], topic_penalty: float = TOPIC_PENALTY) -> Trial:
        state = self.state
        run_batch_passes(state, momenta, self.reporter)
        penalty = max(self.penalty_scale * topic_penalty, self.min_penalty)
        score = self.scorer.score_state(state) - penalty * state.n_topics
        return Trial(state.take_snapshot(), state.document_prior, state.word_prior, score)
