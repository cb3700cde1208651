"""LDA, the HDP, CTM and DILN: one level of topics, under four document priors."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from sawtopic.inference.core.solver import Solver
from sawtopic.inference.em.flat import FlatSolver
from sawtopic.models.attributes import FittedAttribute
from sawtopic.models.base import FEATURE_PARAMS, TopicModel
from sawtopic.models.runtime import get_unused_gpu_params
from sawtopic.models.validation import validate_integer, validate_optional_number


class FlatModel(TopicModel):
    """The attributes of LDA, the HDP, CTM and DILN."""

    _solvers, _is_flat = ("collapsed", "mean-field"), True
    _is_correlated: ClassVar[bool] = False
    solver: str
    word_prior: float | None
    n_passes: int
    device: str

    word_prior_ = FittedAttribute[float]("parameters.word_pseudocount")
    """Each word's pseudocount in a topic."""
    shapes_ = FittedAttribute[np.ndarray | None]("parameters.shapes")
    """The Dirichlet prior of LDA and the HDP, or DILN's gamma shapes. None for CTM."""
    bounds_ = FittedAttribute[np.ndarray | None]("parameters.bounds")
    """The ELBO in each mean-field batch pass. None for the collapsed solver."""

    def _build_solver(self) -> Solver:
        return FlatSolver(
            is_nonparametric=self._size_parameter == "max_topics",
            is_correlated=self._is_correlated,
            is_mean_field=self.solver == "mean-field",
            concentration=validate_optional_number(
                "concentration", getattr(self, "concentration", None)
            ),
            word_pseudocount=validate_optional_number("word_prior", self.word_prior),
            pass_count=validate_integer("n_passes", self.n_passes),
        )

    def _get_unused_params(self) -> dict[str, str]:
        if self.solver != "mean-field":
            return get_unused_gpu_params(self.device)
        names = FEATURE_PARAMS if self.device == "cpu" else (*FEATURE_PARAMS, "device")
        return dict.fromkeys(names, 'it is for solver="collapsed".')


class CorrelatedModel(FlatModel):
    """The methods and attributes of CTM and DILN."""

    _is_correlated = True

    mean_ = FittedAttribute[np.ndarray]("parameters.mean")
    """The mean of the topics' log weights."""
    kernel_ = FittedAttribute[np.ndarray]("parameters.covariance")
    """The covariance of the topics' log weights."""


class LDA(FlatModel):
    """Latent Dirichlet allocation with a learned, asymmetric document prior.

    Parameters
    ----------
    n_topics
        The number of topics. By default it follows the size of the corpus.
    solver
        ``"collapsed"``, or ``"mean-field"`` for the textbook updates, which predict less well.
    concentration
        The sum of the Dirichlet document prior. By default it is learned.
    word_prior
        Each word's Dirichlet pseudocount in a topic. By default it is learned.
    n_passes
        The number of passes under the model's own prior, after the initialization.
    encoder
        A sentence encoder whose embeddings guide each document's topics: ``"hf:NAME"`` to download
        a Hugging Face model, a model's directory, or a function from a list of texts to an array.
    prevalence
        A formula of metadata columns on which the topics' prior depends, such as
        ``"party + bs(day, df=10)"``.
    content
        A metadata column by whose groups or periods the topics' words vary.
    batch_size
        The documents per step. It requests the stochastic fit that a large corpus gets.
    device
        Where to fit: ``"cpu"``, ``"cuda"`` or ``"cuda:1"``. ``"auto"`` is the CPU.
    random_state
        An integer seed, a NumPy generator, or None for a random seed.
    n_jobs
        The number of threads. By default, every core is used.
    """

    _name = "lda"

    def __init__(
        self,
        n_topics: int | None = None,
        *,
        solver: str = "collapsed",
        concentration: float | None = None,
        word_prior: float | None = None,
        n_passes: int = 40,
        encoder: Any = None,
        prevalence: str | None = None,
        content: str | None = None,
        batch_size: int | None = None,
        device: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_params(locals())


class CTM(CorrelatedModel):
    """The correlated topic model, with a logistic-normal prior. Arguments are as for LDA."""

    _name = "ctm"

    def __init__(
        self,
        n_topics: int | None = None,
        *,
        solver: str = "collapsed",
        word_prior: float | None = None,
        n_passes: int = 20,
        encoder: Any = None,
        prevalence: str | None = None,
        content: str | None = None,
        batch_size: int | None = None,
        device: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_params(locals())


class HDP(FlatModel):
    """The hierarchical Dirichlet process, which finds the number of topics.

    Parameters
    ----------
    max_topics
        The upper limit on the number of topics. The other arguments are as for LDA.
    """

    _name, _size_parameter = "hdp", "max_topics"

    def __init__(
        self,
        max_topics: int = 200,
        *,
        solver: str = "collapsed",
        concentration: float | None = None,
        word_prior: float | None = None,
        n_passes: int = 15,
        encoder: Any = None,
        prevalence: str | None = None,
        content: str | None = None,
        batch_size: int | None = None,
        device: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_params(locals())


class DILN(CorrelatedModel, HDP):
    """The discrete infinite logistic normal: an HDP whose topics are correlated.

    Parameters
    ----------
    max_topics
        The upper limit on the number of topics.
    concentration
        The sum of the gamma shapes, beta; by default 0.7 per topic. The other arguments are as for
        LDA.
    """

    _name = "diln"
