"""Facts about a fit that its parameters do not contain, for the methods paragraph."""

from __future__ import annotations

import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from sawtopic._version import __version__
from sawtopic.corpus import Corpus

PRETRAINED_ARGUMENTS = ("word_vectors", "encoder")
LIBRARIES = ("NumPy", "SciPy", "Numba", "polars")


def build_provenance(
    corpus: Corpus, solver: str, arguments: Mapping[str, Any], seed: int, is_stochastic: bool
) -> dict[str, Any]:
    """Return JSON data. It has no path, since a model file must name none of the user's files."""
    provenance: dict[str, Any] = {
        "versions": dict(_get_versions(solver == "vae")),
        "document_count": len(corpus),
        "token_count": float(corpus.lengths.sum()),
        "seed": int(seed),
        "is_stochastic": is_stochastic,
    }
    for name in ("min_df", "max_df", "max_words"):
        if corpus.choices.get(name) is not None:
            provenance[name] = int(corpus.choices[name])
    if "max_df" in provenance and provenance["max_df"] >= _count_distinct_documents(corpus):
        del provenance["max_df"]  # it excludes no word
    for name in PRETRAINED_ARGUMENTS:
        if arguments.get(name) is not None:
            provenance[name] = describe_pretrained_source(arguments[name])
    return provenance


def record_update(provenance: Mapping[str, Any], corpus: Corpus) -> dict[str, Any]:
    """Return ``provenance`` after a ``partial_fit`` on ``corpus``."""
    count = provenance.get("added_document_count", 0) + len(corpus)
    return {**provenance, "added_document_count": count}


def describe_pretrained_source(source: Any) -> str:
    return source if isinstance(source, str) and source.startswith("hf:") else "user-supplied"


def _count_distinct_documents(corpus: Corpus) -> int:
    is_distinct = True if corpus.texts is None else corpus.texts.distinct_mask
    return int(np.count_nonzero((corpus.lengths > 0) & is_distinct))


@cache
def _get_versions(is_neural: bool) -> dict[str, str]:
    versions = {"sawtopic": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES}
    return versions | ({"PyTorch": version("torch")} if is_neural else {})
