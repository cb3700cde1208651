"""SawETM: a tree of topics whose words and topics share one embedding space."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sawtopic.inference.core.solver import Solver
from sawtopic.inference.em.sawtooth import SawtoothSolver
from sawtopic.models.attributes import FittedAttribute
from sawtopic.models.base import FEATURE_PARAMS
from sawtopic.models.embedded import EmbeddedModel
from sawtopic.models.neural_config import (
    PAPER_RECIPE_NAMES,
    build_neural_solver,
    get_unused_neural_params,
)
from sawtopic.models.runtime import get_unused_gpu_params
from sawtopic.models.validation import validate_integer, validate_number

NEURAL_ONLY_PARAMS = ("recipe", "n_epochs", "learning_rate")
MAX_COHERENCE = 10


class SawETM(EmbeddedModel):
    """A hierarchical topic model: a tree of topics, from specific (level 0) to broad.

    ``recipe``, ``n_epochs`` and ``learning_rate`` need ``solver="vae"``.

    Parameters
    ----------
    n_topics
        The size of each level from level 0 up, such as ``(64, 16, 4)``: 1 to 15 levels, none
        larger than the one below. By default EM chooses the sizes and the depth from the data.
    solver
        ``"em"`` for collapsed upward-downward EM, or ``"vae"`` for a variational autoencoder.
    embedding_dim
        The maximum number of embedding dimensions.
    word_vectors
        Pretrained vectors to initialize from: a GloVe, word2vec or fastText file, ``"hf:NAME"`` to
        download a Hugging Face model, or a mapping of words to vectors.
    n_passes
        The number of EM passes over the corpus. EM also initializes the tuned autoencoder.
    coherence
        For EM, the weight of the regularization towards top words that co-occur; 0 disables it.
    encoder
        A sentence encoder whose embeddings guide each document's topics: ``"hf:NAME"`` to download
        a Hugging Face model, a model's directory, or a function from a list of texts to an array.
    prevalence
        A formula of metadata columns on which the topics' prior depends, such as
        ``"party + bs(day, df=10)"``.
    content
        A metadata column by whose groups or periods the topics' words vary.
    batch_size
        The documents per step. For EM, it requests the stochastic fit that a large corpus gets.
    recipe
        ``"tuned"``; ``"paper"`` for the published encoder and training from a random
        initialization; or ``"paper-elbo"`` for the same without averaged posterior draws.
    n_epochs
        The number of training epochs. The default depends on the recipe.
    learning_rate
        Adam's learning rate. The default depends on the recipe.
    device
        Where to fit: ``"cpu"``, ``"cuda"`` or ``"cuda:1"``. ``"auto"`` is the CPU for EM, and for
        the autoencoder CUDA if it is available.
    random_state
        An integer seed, a NumPy generator, or None for a random seed.
    n_jobs
        The number of threads. By default, every core is used.
    """

    _name, _solvers = "sawetm", ("em", "vae")
    solver: str
    n_passes: int
    coherence: float
    recipe: str
    device: str

    background_share_ = FittedAttribute[float]("background_share")
    """The share of the topic that holds the filler words, if the data chose one; otherwise 0."""
    concentration_ = FittedAttribute[np.ndarray]("parameters.hyperparameters.concentrations")
    """For EM, each level's learned concentration."""
    base_share_ = FittedAttribute[np.ndarray]("parameters.hyperparameters.base_shares")
    """For EM, the weight of each level's base measure against its parents."""
    base_ = FittedAttribute[list[np.ndarray]]("parameters.hyperparameters.bases")
    """For EM, each level's base measure."""
    bounds_ = FittedAttribute[np.ndarray]("parameters.bounds")
    """For the autoencoder, the ELBO per token in each epoch."""
    learning_rate_ = FittedAttribute[float]("parameters.learning_rate")
    """For the autoencoder, the learning rate after any recovery from divergence."""

    def __init__(
        self,
        n_topics: int | Sequence[int] | None = None,
        *,
        solver: str = "em",
        embedding_dim: int = 100,
        word_vectors: Any = None,
        n_passes: int = 40,
        coherence: float = 1.0,
        recipe: str = "tuned",
        n_epochs: int | None = None,
        encoder: Any = None,
        prevalence: str | None = None,
        content: str | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        device: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_params(locals())

    def _build_solver(self) -> Solver:
        dimension_count = self._validate_embeddings()
        pass_count = validate_integer("n_passes", self.n_passes, 2)
        if self.solver == "vae":
            return build_neural_solver(self, dimension_count, pass_count)
        coherence = validate_number("coherence", self.coherence, 0, MAX_COHERENCE)
        return SawtoothSolver(dimension_count, pass_count, coherence, self.n_topics is None)

    def _get_unused_params(self) -> dict[str, str]:
        if self.solver != "vae":
            explanation = 'it is for the neural solver. Add solver="vae" (--solver vae).'
            return dict.fromkeys(NEURAL_ONLY_PARAMS, explanation) | get_unused_gpu_params(
                self.device
            )
        unused = get_unused_neural_params(self.recipe) | dict.fromkeys(
            ("coherence", *FEATURE_PARAMS), 'it is for solver="em".'
        )
        if self.recipe in PAPER_RECIPE_NAMES:
            unused["n_passes"] = f'recipe="{self.recipe}" does not initialize by EM. Set n_epochs.'
        return unused
