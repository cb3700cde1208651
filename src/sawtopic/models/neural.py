"""The neural baselines: SawETM's two ablations, WHAI, ETM and AVITM."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sawtopic.inference.core.solver import Solver
from sawtopic.models.attributes import FittedAttribute
from sawtopic.models.base import TopicModel
from sawtopic.models.embedded import EmbeddedModel
from sawtopic.models.neural_config import build_neural_solver, get_unused_neural_params


class NeuralModel(TopicModel):
    """A variational autoencoder, trained with PyTorch.

    Parameters
    ----------
    n_topics
        The size of each level from level 0 up, or one size for ETM and AVITM. By default the sizes
        follow the size of the corpus.
    batch_size
        The documents per training step. The default depends on the recipe.
    recipe
        ``"tuned"``; ``"paper"`` for the published encoder and training from a random
        initialization; or ``"paper-elbo"`` for the same without averaged posterior draws.
    n_epochs
        The number of training epochs. The default depends on the recipe.
    learning_rate
        Adam's learning rate. The default depends on the recipe.
    device
        Where to train: ``"auto"`` (CUDA if it is available), ``"cpu"``, ``"cuda"`` or ``"cuda:1"``.
    random_state
        An integer seed, a NumPy generator, or None for a random seed.
    n_jobs
        The number of threads. By default, every core is used.
    """

    _solvers = ("vae",)
    recipe: str

    bounds_ = FittedAttribute[np.ndarray]("parameters.bounds")
    """The ELBO per token in each epoch."""
    learning_rate_ = FittedAttribute[float]("parameters.learning_rate")
    """The learning rate after any recovery from divergence."""

    def __init__(
        self,
        n_topics: int | Sequence[int] | None = None,
        *,
        recipe: str = "tuned",
        n_epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        device: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_params(locals())

    def _build_solver(self) -> Solver:
        return build_neural_solver(self)

    def _get_unused_params(self) -> dict[str, str]:
        return get_unused_neural_params(self.recipe)


class DETM(NeuralModel, EmbeddedModel):
    """SawETM without the sawtooth: no two levels share embeddings. Arguments are as for SawETM."""

    _name = "detm"

    def __init__(
        self,
        n_topics: int | Sequence[int] | None = None,
        *,
        embedding_dim: int = 100,
        word_vectors: Any = None,
        recipe: str = "tuned",
        n_epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        device: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_params(locals())

    def _build_solver(self) -> Solver:
        return build_neural_solver(self, self._validate_embeddings())


class DNTM(NeuralModel):
    """SawETM without embeddings: every logit is a free weight. Arguments are as for SawETM."""

    _name = "dntm"


class WHAI(NeuralModel):
    """A Weibull encoder for PGBN, whose topics TLASGR samples. Arguments are as for SawETM."""

    _name = "whai"


class ETM(NeuralModel, EmbeddedModel):
    """The embedded topic model: one level, a logistic-normal prior. Arguments are as for SawETM."""

    _name, _is_flat = "etm", True

    def __init__(
        self,
        n_topics: int | None = None,
        *,
        embedding_dim: int = 100,
        word_vectors: Any = None,
        recipe: str = "tuned",
        n_epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        device: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_params(locals())

    def _build_solver(self) -> Solver:
        return build_neural_solver(self, self._validate_embeddings())


class AVITM(NeuralModel):
    """ProdLDA: a document's words follow a product of its topics, not a mixture of them.

    Use `word_probabilities`, never ``transform(X) @ components_``. Arguments are as for SawETM.
    """

    _name, _is_flat = "avitm", True
