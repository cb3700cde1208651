"""Validation of the arguments of ``read`` and ``Corpus``."""

from __future__ import annotations

import codecs
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from sawtopic.corpus.language import parse_languages
from sawtopic.corpus.pruning import PruningLimits
from sawtopic.corpus.readers.contents import Contents, ReadOptions, Source
from sawtopic.corpus.readers.registry import accepts_encoding
from sawtopic.corpus.tokenizer import Tokenizer
from sawtopic.errors import InputError

MAX_EMBEDDING_LENGTH = 8192

METADATA_OPTIONS = {"date_order": ("dmy", "mdy"), "decimal": ("point", "comma")}


def reject_options(reason: str, **is_given: bool) -> None:
    """Raise ``InputError`` for the options that were given, since ``reason`` leaves them unused."""
    if names := [name for name, given in is_given.items() if given]:
        raise InputError(f"{', '.join(names)} would have no effect, since {reason}.")


def validate_word_options(options: Mapping[str, Any]) -> None:
    """Check the arguments of ``Corpus`` before a file is read. No iterator is consumed."""
    max_words = options.get("max_words")
    PruningLimits(
        options.get("min_df"), options.get("max_df"), None if max_words == "auto" else max_words
    )
    if options.get("language") is not None and options.get("stop_words") is None:
        parse_languages(options["language"])
    length = options.get("passage_words")
    if length is not None and not (isinstance(length, Integral) and int(length) > 0):
        raise InputError(f"passage_words must be a positive integer, not {length!r}.")
    tokenizer = options.get("tokenizer")
    if not (isinstance(tokenizer, Tokenizer | None) or callable(tokenizer)):
        raise InputError("tokenizer must be a function from a text to a list of tokens.")


def validate_read_options(options: ReadOptions) -> None:
    for name, values in METADATA_OPTIONS.items():
        if (value := getattr(options, name)) not in (None, *values):
            flag = name.replace("_", "-")
            raise InputError(f"--{flag} ({name}=) takes {' or '.join(values)}, not {value!r}.")
    if options.encoding is not None:
        try:
            codecs.lookup(options.encoding)
        except LookupError:
            raise InputError(
                f'"{options.encoding}" is an unknown encoding. --encoding (encoding=) takes a name '
                "such as utf-8 or cp1251."
            ) from None


def reject_unused_options(options: ReadOptions, contents: Contents, source: Source) -> None:
    """Raise ``InputError`` for an option that does not apply to the detected format."""
    format, applicable = source.choices.get("format"), set(source.choices)
    if accepts_encoding(format):
        applicable.add("encoding")
    if contents.metadata is not None:
        applicable.update(METADATA_OPTIONS)
    for name, value in vars(options).items():
        if value is not None and name not in applicable:
            raise InputError(
                f"The option {name} does not apply to {source.name}, read as {format or 'a frame'}."
            )


def validate_rows(key: Any, row_count: int) -> np.ndarray:
    """Return the non-negative row indices that ``corpus[key]`` selects."""
    if isinstance(key, tuple) and len(key) == 2 and key[1] is Ellipsis:  # scikit-learn's form
        key = key[0]
    if not isinstance(key, slice) and (isinstance(key, tuple) or np.ndim(key) != 1):
        raise TypeError(
            "A Corpus is indexed by a slice, a list of row indices or a boolean mask, "
            f"not by {type(key).__name__}. For one document, write corpus[[index]]."
        )
    rows = np.arange(row_count)[key]
    if not len(rows):
        raise InputError("There are no documents: the row selection is empty.")
    return rows


def convert_to_float32(values: Any, requirement: str) -> np.ndarray:
    """``requirement`` starts the error message. An overflow becomes infinity."""
    try:
        with np.errstate(over="ignore"):
            return np.asarray(values).astype(np.float32, casting="same_kind", copy=False)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{requirement} a dense array of numbers, not this {type(values).__name__}: {error}"
        ) from error


def validate_embeddings(values: Any, row_count: int, source_rows: np.ndarray | None) -> np.ndarray:
    """Return float32 rows, one per document or passage."""
    vectors = convert_to_float32(values, "embeddings must be")
    if vectors.ndim != 2 or not 1 <= vectors.shape[1] <= MAX_EMBEDDING_LENGTH:
        raise InputError(
            f"embeddings must have shape (documents, dimensions), with 1 to "
            f"{MAX_EMBEDDING_LENGTH:,} dimensions, not {vectors.shape}."
        )
    if len(invalid_rows := np.flatnonzero(~np.isfinite(vectors).all(axis=1))):
        raise InputError(f"embeddings has NaN or infinity, first in row {invalid_rows[0]}.")
    if source_rows is not None and row_count != len(vectors) == source_rows.max() + 1:
        return vectors[source_rows]
    if len(vectors) != row_count:
        raise InputError(f"embeddings has {len(vectors):,} rows for {row_count:,} documents.")
    return vectors
