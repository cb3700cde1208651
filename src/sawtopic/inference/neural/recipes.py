"""The decoder, encoder, prior and schedule of each neural model, tuned or as published."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from torch import nn

from sawtopic.inference.core.fit_context import FitContext
from sawtopic.inference.neural import decoders
from sawtopic.inference.neural.autoencoder import Autoencoder
from sawtopic.inference.neural.belief import BeliefAutoencoder, GammaPrior
from sawtopic.inference.neural.logistic_normal import (
    AVITM_DROPOUT,
    AvitmEncoder,
    EtmEncoder,
    GaussianPrior,
    LogCountEncoder,
    LogisticNormalAutoencoder,
    compute_laplace_variance,
)
from sawtopic.inference.neural.parameters import Recipe
from sawtopic.inference.neural.step import Schedule
from sawtopic.inference.neural.weibull_encoders import (
    ConjugateEncoder,
    LegacySawtoothEncoder,
    LegacyWhaiEncoder,
    SawtoothEncoder,
    WhaiEncoder,
)

DECODERS: dict[str, type[decoders.Decoder]] = {
    "sawetm": decoders.SawtoothDecoder,
    "detm": decoders.UnsharedDecoder,
    "dntm": decoders.Decoder,
    "whai": decoders.SampledDecoder,
    "etm": decoders.SawtoothDecoder,
    "avitm": decoders.ProductDecoder,
}
GAUSSIAN_ARCHITECTURES = ("etm", "avitm")

TUNED_SCHEDULE = Schedule(
    10, 512, 0.002, scales_learning_rates=True, decays_learning_rate=True, max_gradient_norm=100
)
MIN_BATCH_COUNT = 8  # per epoch, so that a small corpus gets enough steps
INITIAL_STANDARD_DEVIATION = 0.02
PAPER_DRAW_COUNT, WHAI_KL_WEIGHT = 50, 0.05  # both are from the authors' code, not the papers
SAWETM_PAPER_SCHEDULE = Schedule(100, 200, 0.01, warmup_fraction=0.1, max_gradient_norm=20)
PAPER_SCHEDULES = {
    "sawetm": SAWETM_PAPER_SCHEDULE,
    "detm": SAWETM_PAPER_SCHEDULE,
    "dntm": SAWETM_PAPER_SCHEDULE,
    "whai": Schedule(100, 200, 0.001),
    "etm": Schedule(200, 1000, 0.005, weight_decay=1.2e-6),
    "avitm": Schedule(200, 200, 0.002, momentum=0.99),
}


def choose_initial_scale(architecture: str, dimension_count: int) -> float:
    """ETM collapses from nearly uniform topics, so its initial logits have a variance of 1."""
    return dimension_count**-0.25 if architecture == "etm" else INITIAL_STANDARD_DEVIATION


def create_schedule(architecture: str, recipe: Recipe, context: FitContext) -> Schedule:
    if (architecture, recipe) == ("whai", Recipe.PAPER):
        return replace(PAPER_SCHEDULES[architecture], kl_weight=WHAI_KL_WEIGHT)
    if recipe is not Recipe.TUNED:
        return PAPER_SCHEDULES[architecture]
    batch_size = int(
        np.clip(np.ceil(len(context.documents) / MIN_BATCH_COUNT), 32, TUNED_SCHEDULE.batch_size)
    )
    return replace(
        TUNED_SCHEDULE,
        batch_size=batch_size,
        n_epochs=context.scale_pass_count(TUNED_SCHEDULE.n_epochs),
    )


def build_network(
    architecture: str, recipe: Recipe, matrices: Sequence[np.ndarray], sizes: Sequence[int]
) -> Autoencoder:
    """Build a network whose decoder has these ``matrices``. The other modules are untrained."""
    word_count, topic_count = len(matrices[0]), sizes[0]
    is_paper_recipe = recipe is not Recipe.TUNED
    if architecture == "avitm" and is_paper_recipe:
        return LogisticNormalAutoencoder(
            decoders.BatchNormProductDecoder(matrices),
            AvitmEncoder(word_count, topic_count),
            GaussianPrior(topic_count, compute_laplace_variance(1, topic_count)),
            AVITM_DROPOUT,
        )
    decoder = DECODERS[architecture](matrices)
    if architecture in GAUSSIAN_ARCHITECTURES:
        gaussian_encoder = (
            EtmEncoder(word_count, topic_count) if is_paper_recipe else LogCountEncoder(topic_count)
        )
        return LogisticNormalAutoencoder(decoder, gaussian_encoder, GaussianPrior(topic_count))
    return BeliefAutoencoder(
        decoder,
        _get_weibull_encoder_class(architecture, recipe)(word_count, sizes),
        GammaPrior(sizes, is_paper_recipe),
        PAPER_DRAW_COUNT if recipe is Recipe.PAPER else 1,
    )


def _get_weibull_encoder_class(architecture: str, recipe: Recipe) -> type[nn.Module]:
    if recipe is Recipe.TUNED:
        return ConjugateEncoder
    if architecture == "whai":
        return LegacyWhaiEncoder if recipe is Recipe.LEGACY_PAPER else WhaiEncoder
    return LegacySawtoothEncoder if recipe is Recipe.LEGACY_PAPER else SawtoothEncoder
