"""The fitted parameters of a neural model. Only decoding them needs PyTorch."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from importlib.util import find_spec

import numpy as np

from sawtopic.errors import MissingExtraError
from sawtopic.inference.core.levels import reorder_levels
from sawtopic.inference.core.solver import DecodedModel, ModelParameters


def require_torch(model_name: str) -> None:
    if find_spec("torch") is None:
        raise MissingExtraError(f"The neural {model_name}", "neural")


class Recipe(IntEnum):
    """It determines the network. Model files store these values."""

    TUNED = 0
    LEGACY_PAPER = 1  # ``recipe="paper"`` in files written up to version 0.4.0
    PAPER = 2
    PAPER_ELBO = 3  # the same network, trained on single draws


@dataclass(frozen=True, kw_only=True)
class NeuralParameters(ModelParameters):
    architecture: str  # the model's name in lower case
    recipe: int  # a ``Recipe``
    weights: dict[str, np.ndarray]  # the network's state dictionary
    orders: list[np.ndarray]  # for each level, the network's unit for each topic
    bounds: np.ndarray  # the ELBO per token in each epoch
    learning_rate: float  # after any recovery from divergence

    @property
    def decoder_matrices(self) -> list[np.ndarray]:
        matrix_count = sum(name.startswith("decoder.matrices.") for name in self.weights)
        return [self.weights[f"decoder.matrices.{index}"] for index in range(matrix_count)]

    @property
    def word_embeddings(self) -> np.ndarray:
        return self.decoder_matrices[0]

    @property
    def topic_embeddings(self) -> list[np.ndarray]:
        """Each level's embeddings as parents. DETM also has separate ones as children."""
        step = 2 if self.architecture == "detm" else 1
        return reorder_levels(self.decoder_matrices[1::step], self.orders)

    def decode(self) -> DecodedModel:
        require_torch(self.architecture)
        from sawtopic.inference.neural.prediction import NeuralPredictor

        predictor = NeuralPredictor.from_parameters(self)
        topic_word, *links = predictor.compute_distributions()
        return DecodedModel(topic_word, links, predictor)
