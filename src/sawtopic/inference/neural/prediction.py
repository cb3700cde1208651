"""Prediction with a trained autoencoder. It runs on the CPU, whatever the training device."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch

from sawtopic.inference.core.blocks import BLOCK_DOCUMENTS, iter_block_rows
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.levels import normalize_tables, reorder_tables
from sawtopic.inference.core.prediction import PosteriorDraw, Predictor
from sawtopic.inference.core.protocols import Backend
from sawtopic.inference.neural.autoencoder import Autoencoder
from sawtopic.inference.neural.batches import SparseBatch
from sawtopic.inference.neural.decoders import ProductDecoder
from sawtopic.inference.neural.parameters import NeuralParameters, Recipe
from sawtopic.inference.neural.recipes import build_network
from sawtopic.inference.neural.runtime import CPU, use_seed, use_thread_count


def restore_network(parameters: NeuralParameters) -> Autoencoder:
    sizes = list(map(len, parameters.orders))
    with use_seed(0):
        network = build_network(
            parameters.architecture, Recipe(parameters.recipe), parameters.decoder_matrices, sizes
        )
    network.load_state_dict(
        {name: torch.tensor(array) for name, array in parameters.weights.items()}
    )
    return network


class NeuralPredictor(Predictor):
    """``orders[level][topic]`` is the index of that topic's unit in the network."""

    required_module = "torch"

    def __init__(self, network: Autoencoder, orders: Sequence[np.ndarray]) -> None:
        self.network, self.orders = network.to(CPU).eval().requires_grad_(False), orders
        with use_thread_count(1):
            self.factors = [factor.clamp(min=1e-15) for factor in network.decoder()]

    @classmethod
    def from_parameters(cls, parameters: NeuralParameters) -> NeuralPredictor:
        orders = parameters.orders
        try:
            predictor = cls(restore_network(parameters), orders)
        except RuntimeError as error:
            raise ValueError(f"the network's arrays have inconsistent shapes: {error}") from error
        if [factor.shape[1] for factor in predictor.factors] != list(map(len, orders)):
            raise ValueError("the decoder's level sizes differ from those of the topic orders")
        return predictor

    def get_weights(self) -> dict[str, np.ndarray]:
        return {name: value.numpy() for name, value in self.network.state_dict().items()}

    def compute_distributions(self) -> list[np.ndarray]:
        """Return the topics x words matrix, then each parents x children matrix."""
        with use_thread_count(1):
            factors = copy.deepcopy(self.network.decoder).double()()
        return normalize_tables(
            reorder_tables([factor.numpy() + 1e-300 for factor in factors], self.orders)
        )

    def limit_threads(self) -> AbstractContextManager[Any]:
        return use_thread_count(1)

    def infer_block(self, documents: DocumentBatch) -> list[np.ndarray]:
        counts = documents.counts
        # A fixed batch shape makes a document's rounding independent of the other documents.
        padded = counts.copy()
        padded.resize(BLOCK_DOCUMENTS, counts.shape[1])
        levels = self.network.compute_mean_weights(SparseBatch(padded), self.factors)
        mixtures = []
        for level, order in zip(levels, self.orders, strict=True):
            weights = level.numpy()[: counts.shape[0]].take(order, axis=1).astype(np.float64)
            mixtures.append(weights / weights.sum(axis=1, keepdims=True))
        return mixtures

    def draw_mixtures(self, document_count: int, rng: np.random.Generator) -> np.ndarray:
        return self.network.draw_mixtures(document_count, self.factors, rng)[:, self.orders[0]]

    def draw_posterior(
        self, documents: DocumentBatch, draw_count: int, seed: int, backend: Backend
    ) -> Iterator[PosteriorDraw]:
        with use_seed(seed):
            for rows in iter_block_rows(documents.counts):
                batch = SparseBatch(documents.counts[rows])
                for _ in range(draw_count):
                    weights = self.network.compute_elbo(batch, self.factors).weights[0]
                    yield PosteriorDraw(rows, weights.numpy()[:, self.orders[0]].astype(np.float64))

    def get_product_decoder(self) -> Callable[[np.ndarray], np.ndarray] | None:
        return (
            self.compute_product_probabilities
            if isinstance(self.network.decoder, ProductDecoder)
            else None
        )

    def compute_product_probabilities(self, mixtures: np.ndarray) -> np.ndarray:
        """Return documents x words probabilities under a product of experts."""
        assert isinstance(self.network.decoder, ProductDecoder)
        unit_mixtures = torch.from_numpy(mixtures[:, np.argsort(self.orders[0])]).float()
        return (
            self.network.decoder.compute_word_logits(unit_mixtures).double().softmax(dim=1).numpy()
        )
