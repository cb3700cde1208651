"""Conversion of what a prior needs besides the words: the guide, covariates and embeddings."""

from __future__ import annotations

from typing import Any

import numpy as np

from sawtopic.corpus.design import Design
from sawtopic.corpus.document_features import CovariateInput, EmbeddingInput
from sawtopic.corpus.sentence_encoder import serialize_encoder
from sawtopic.inference.clustering.guide import GuideParameters
from sawtopic.inference.em.prediction import Conditioning
from sawtopic.persistence.arrays import decode_fields, encode_fields
from sawtopic.persistence.container import Arrays
from sawtopic.persistence.content import decode_content, encode_content
from sawtopic.persistence.keys import CONDITIONING_KEYS, COVARIATE_KEYS, GUIDE_KEYS
from sawtopic.persistence.record import ModelRecord


def encode_features(record: ModelRecord) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return header fields and arrays. An encoder that is a function is not stored."""
    conditioning = getattr(record.parameters, "conditioning", Conditioning())
    header: dict[str, Any] = {}
    arrays = encode_fields(conditioning, CONDITIONING_KEYS)
    if conditioning.guide:
        header["is_guided"] = True
        arrays |= encode_fields(conditioning.guide, GUIDE_KEYS)
    if record.covariates:
        header["design"] = record.covariates.design.to_json()
        arrays |= encode_fields(record.covariates, COVARIATE_KEYS)
    if record.content:
        header["content"], content_arrays = encode_content(record.content)
        arrays |= content_arrays
    if embeddings := record.embeddings:
        header["embeddings"] = {
            "length": embeddings.dimension_count,
            "encoder": serialize_encoder(embeddings.encoder),
            "fingerprint": embeddings.fingerprint,
        }
    return header, arrays


def decode_conditioning(header: dict[str, Any], arrays: Arrays) -> Conditioning:
    guide = GuideParameters(**decode_fields(arrays, GUIDE_KEYS)) if "is_guided" in header else None
    return Conditioning(guide, **decode_fields(arrays, CONDITIONING_KEYS))


def decode_inputs(header: dict[str, Any], arrays: Arrays, encoder: Any) -> dict[str, Any]:
    """Return fields of the record. ``encoder``, if given, replaces the stored one."""
    fields: dict[str, Any] = {}
    if design := header.get("design"):
        scaling = decode_fields(arrays, COVARIATE_KEYS)
        fields["covariates"] = CovariateInput(Design.from_json(design), **scaling)
    if grouping := header.get("content"):
        fields["content"] = decode_content(grouping, arrays)
    if stored := header.get("embeddings"):
        encoder = stored["encoder"] if encoder is None else encoder
        fields["embeddings"] = EmbeddingInput(stored["length"], encoder, stored["fingerprint"])
    return fields
