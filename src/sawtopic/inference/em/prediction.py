"""Collapsed inference of new documents, with the topics fixed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sawtopic.inference.clustering.guide import Guide, GuideParameters
from sawtopic.inference.core.arrays import blend_arrays
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.prediction import Predictor
from sawtopic.inference.core.protocols import DocumentPrior
from sawtopic.inference.em.block import INFERENCE_PASSES, BlockState
from sawtopic.inference.em.state import EMState
from sawtopic.inference.em.word_weights import WordWeights
from sawtopic.inference.priors.regression import Regression

GUIDED_PASSES = 4  # the guide's pseudo-tokens are already near the result


@dataclass(frozen=True)
class Conditioning:
    """How a document's prior depends on the document: a guide, covariates, both or neither."""

    guide: GuideParameters | None = None
    coefficients: np.ndarray | None = None  # features x topics

    @classmethod
    def from_state(cls, state: EMState) -> Self:
        regression = getattr(state.document_prior, "regression", None)
        return cls(state.guide, regression and regression.coefficients)

    def check_sizes(self, n_topics: int, n_words: int) -> None:
        if self.coefficients is not None and self.coefficients.shape[1:] != (n_topics,):
            raise ValueError("coefficients does not match the number of topics")
        if self.guide:
            self.guide.check_sizes(n_topics, n_words)

    def add_regression(self, prior: Any) -> Any:
        if self.coefficients is None:
            return prior
        return replace(prior, regression=Regression(self.coefficients, is_fitted=True))

    def select_topics(self, indices: np.ndarray) -> Self:
        coefficients = None if self.coefficients is None else self.coefficients[:, indices]
        return type(self)(self.guide and self.guide.select_topics(indices), coefficients)

    def blend_towards(self, other: Self, weight: float) -> Self:
        if self.coefficients is None or other.coefficients is None:
            return self
        return replace(
            self, coefficients=blend_arrays(self.coefficients, other.coefficients, weight)
        )


UNCONDITIONED = Conditioning()


class CollapsedPredictor(Predictor):
    def __init__(
        self,
        topic_word: np.ndarray,
        prior: DocumentPrior,
        conditioning: Conditioning = UNCONDITIONED,
        pass_count: int = INFERENCE_PASSES,
    ) -> None:
        conditioning.check_sizes(*topic_word.shape)
        self.words = WordWeights.from_fixed_topics(topic_word)
        self.pass_count = GUIDED_PASSES if conditioning.guide else pass_count
        self.prior = conditioning.add_regression(prior)
        self.guide = Guide(conditioning.guide, topic_word) if conditioning.guide else None

    def infer_block(self, documents: DocumentBatch) -> list[np.ndarray]:
        documents = self.guide.add_pseudo_tokens(documents) if self.guide else documents
        documents, words = self.select_words(documents)
        return BlockState(documents, self.prior).infer_mixtures(words, self.prior, self.pass_count)

    def select_words(self, documents: DocumentBatch) -> tuple[DocumentBatch, WordWeights]:
        """Return the documents and the weights of their columns."""
        return documents, self.words

    def draw_mixtures(self, document_count: int, rng: np.random.Generator) -> np.ndarray:
        return self.prior.draw_mixtures(document_count, rng)
