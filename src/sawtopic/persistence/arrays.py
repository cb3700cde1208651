"""Conversion between typed fields and a file's named arrays, by the table in ``keys``."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any

import numpy as np

from sawtopic.persistence.container import Arrays
from sawtopic.persistence.keys import WEIGHT_NAME_KEYS, ArrayKeys, Layout


def encode_fields(source: object, keys: ArrayKeys) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for name, (key, layout, dtype) in keys.items():
        value = getattr(source, name)
        if layout is Layout.LEVELS:
            arrays |= {f"{key}.{level}": array for level, array in enumerate(value)}
        elif layout is Layout.WEIGHTS:
            for weight_name, array in value.items():
                arrays[f"{key}.{_translate_name(weight_name, WEIGHT_NAME_KEYS)}"] = array
        elif layout is Layout.SINGLE_LEVEL:
            [arrays[key]] = value
        elif layout is Layout.SCALAR:
            arrays[key] = np.array([value], dtype)
        elif value is not None:
            arrays[key] = np.asarray(value)
    return arrays


def decode_fields(arrays: Arrays, keys: ArrayKeys) -> dict[str, Any]:
    """Raise ``KeyError`` or ``ValueError`` if an array is missing or has the wrong size."""
    fields: dict[str, Any] = {}
    for name, (key, layout, _) in keys.items():
        if layout is Layout.LEVELS:
            level_keys = takewhile(arrays.__contains__, (f"{key}.{level}" for level in count()))
            fields[name] = [arrays[level_key] for level_key in level_keys]
        elif layout is Layout.WEIGHTS:
            attributes = {key: attribute for attribute, key in WEIGHT_NAME_KEYS.items()}
            fields[name] = {
                _translate_name(weight_key.removeprefix(f"{key}."), attributes): array
                for weight_key, array in arrays.items()
                if weight_key.startswith(f"{key}.")
            }
        elif layout is Layout.SINGLE_LEVEL:
            fields[name] = [arrays[key]]
        elif layout is Layout.SCALAR:
            fields[name] = arrays[key].item()
        else:
            fields[name] = arrays.get(key) if layout is Layout.OPTIONAL_ARRAY else arrays[key]
    return fields


def _translate_name(dotted_name: str, translations: Mapping[str, str]) -> str:
    return ".".join(translations.get(part, part) for part in dotted_name.split("."))
