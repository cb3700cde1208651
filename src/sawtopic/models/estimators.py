"""The public models: each model class with scikit-learn's base classes added.

Importing scikit-learn takes longer than most commands run, so the command line uses the classes of
``registry`` instead.
"""

from __future__ import annotations

import os
from typing import Any, cast

from sklearn.base import BaseEstimator, TransformerMixin

from sawtopic.corpus.tokenizer import TokenizeFunction
from sawtopic.models import flat, neural, pgbn, sawetm
from sawtopic.models.base import TopicModel
from sawtopic.models.notebook import NotebookViewMixin
from sawtopic.models.registry import load_model


# scikit-learn's wrapper of ``transform`` knows only level 0's columns, so ``wrap_output`` is used.
class Estimator(
    TopicModel, NotebookViewMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None
):  # type: ignore[call-arg]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


class SawETM(sawetm.SawETM, Estimator):
    __doc__ = sawetm.SawETM.__doc__


class DILN(flat.DILN, Estimator):
    __doc__ = flat.DILN.__doc__


class HDP(flat.HDP, Estimator):
    __doc__ = flat.HDP.__doc__


class CTM(flat.CTM, Estimator):
    __doc__ = flat.CTM.__doc__


class LDA(flat.LDA, Estimator):
    __doc__ = flat.LDA.__doc__


class PGBN(pgbn.PGBN, Estimator):
    __doc__ = pgbn.PGBN.__doc__


class WHAI(neural.WHAI, Estimator):
    __doc__ = neural.WHAI.__doc__


class DETM(neural.DETM, Estimator):
    __doc__ = neural.DETM.__doc__


class DNTM(neural.DNTM, Estimator):
    __doc__ = neural.DNTM.__doc__


class ETM(neural.ETM, Estimator):
    __doc__ = neural.ETM.__doc__


class AVITM(neural.AVITM, Estimator):
    __doc__ = neural.AVITM.__doc__


MODELS: dict[str, type[Estimator]] = {model._name: model for model in Estimator.__subclasses__()}


def load(
    path: str | os.PathLike[str], *, tokenizer: TokenizeFunction | None = None, encoder: Any = None
) -> Estimator:
    """Load a model that ``save`` wrote. Nothing in the file is run as code.

    Parameters
    ----------
    path
        The model file.
    tokenizer
        The custom tokenizer that the model was fitted with, which a file cannot hold.
    encoder
        The model's sentence encoder, if it is a function or has moved to another directory.

    Returns
    -------
    TopicModel
        The fitted estimator, with its edits.

    Raises
    ------
    ModelFileError
        If the file is damaged, is not a model, or needs a newer version.
    """
    return cast(Estimator, load_model(path, tokenizer, encoder, MODELS))
