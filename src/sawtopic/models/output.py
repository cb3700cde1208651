"""The container of ``transform``'s result, as ``set_output`` configures it."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import numpy as np
import polars as pl

from sawtopic.corpus import Corpus
from sawtopic.corpus.inputs import get_pandas_index
from sawtopic.corpus.thread_pool import check_thread_pool
from sawtopic.errors import InputError


def wrap_output(estimator: Any, mixture: np.ndarray, topic_ids: list[str], X: Any) -> Any:
    """``mixture`` as an array or a data frame. A pandas frame has the index of ``X``."""
    from sklearn import get_config  # slow to import

    config = getattr(estimator, "_sklearn_output_config", {})
    container = config.get("transform", get_config()["transform_output"])
    if container == "pandas":
        index = X.pandas_index if isinstance(X, Corpus) else get_pandas_index(X)
        return import_module("pandas").DataFrame(mixture, index=index, columns=topic_ids)
    if container == "polars":
        check_thread_pool()
        return pl.DataFrame(mixture, schema=topic_ids, orient="row")
    if container != "default":
        raise InputError(
            f'set_output takes transform="default", "pandas" or "polars", not {container!r}.'
        )
    return mixture
