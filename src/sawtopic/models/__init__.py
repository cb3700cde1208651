"""The estimators, and saving and loading them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sawtopic.models.base import TopicModel
    from sawtopic.models.estimators import (
        AVITM,
        CTM,
        DETM,
        DILN,
        DNTM,
        ETM,
        HDP,
        LDA,
        MODELS,
        PGBN,
        WHAI,
        SawETM,
        load,
    )

__all__ = [
    "AVITM",
    "CTM",
    "DETM",
    "DILN",
    "DNTM",
    "ETM",
    "HDP",
    "LDA",
    "MODELS",
    "PGBN",
    "WHAI",
    "SawETM",
    "TopicModel",
    "load",
]


def __getattr__(name: str) -> object:
    """Import the estimators on first use, since they need scikit-learn and the commands do not."""
    if name not in __all__:
        raise AttributeError(f"module 'sawtopic.models' has no attribute {name!r}")
    module = "base" if name == "TopicModel" else "estimators"
    return getattr(import_module(f"sawtopic.models.{module}"), name)
