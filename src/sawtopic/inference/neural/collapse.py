"""Detection of a collapsed fit, which predicts the same words for every document."""

from __future__ import annotations

import numpy as np

from sawtopic.errors import InputError
from sawtopic.inference.core.fit_context import FitContext
from sawtopic.inference.neural.batches import SparseBatch
from sawtopic.inference.neural.prediction import NeuralPredictor
from sawtopic.inference.neural.training import TrainingHistory

SAMPLE_SIZE = 512
MIN_INFORMATION = 0.01  # in nats per token, or 1% of perplexity
MIN_STEP_COUNT = 25  # a shorter run has not left its random initialization, and is not checked


def check_collapse(
    predictor: NeuralPredictor, context: FitContext, history: TrainingHistory
) -> None:
    if history.step_count < MIN_STEP_COUNT:
        return
    rows = np.random.default_rng(context.seed).permutation(len(context.sample))[:SAMPLE_SIZE]
    with predictor.limit_threads():
        information = compute_information(predictor, SparseBatch(context.sample.counts[rows]))
    if information < MIN_INFORMATION:
        raise InputError(
            "Training collapsed: the documents' topic mixtures predict their words no better than "
            f"one shared mixture (a gain of {information:.3f} nats per token; the minimum is "
            f'{MIN_INFORMATION}). Use recipe="tuned", raise n_epochs from {len(history.bounds)}, '
            f"or change learning_rate from {history.learning_rate:g}."
        )


def compute_information(predictor: NeuralPredictor, batch: SparseBatch) -> float:
    """Return the log-likelihood per token that the documents' own mixtures gain over their mean.

    It is 0 if the topics are identical, and also if the encoder ignores its input.
    """
    network, factors, token_count = predictor.network, predictor.factors, batch.lengths.sum()
    weights = network.compute_mean_weights(batch, factors)[0]
    mixtures = weights / weights.sum(dim=1, keepdim=True)
    mean_mixture = batch.lengths.T @ mixtures / token_count
    own, shared = (
        network.decoder.compute_log_likelihood(batch, candidate, factors[0])
        for candidate in (mixtures, mean_mixture.repeat(len(batch), 1))
    )
    return ((own - shared) / token_count).item()
