"""The model classes by name, and loading a file as one of them. Imports no scikit-learn."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import Any

from sawtopic.corpus.tokenizer import MISSING_TOKENIZER_MESSAGE, TokenizeFunction
from sawtopic.errors import InputError, ModelFileError
from sawtopic.models.base import TopicModel
from sawtopic.models.flat import CTM, DILN, HDP, LDA
from sawtopic.models.neural import AVITM, DETM, DNTM, ETM, WHAI
from sawtopic.models.pgbn import PGBN
from sawtopic.models.sawetm import SawETM
from sawtopic.persistence.model_file import decode_record, read_model_file

MODEL_CLASSES: dict[str, type[TopicModel]] = {
    model._name: model
    for model in (SawETM, DILN, HDP, CTM, LDA, PGBN, WHAI, DETM, DNTM, ETM, AVITM)
}


def load_model(
    path: str | os.PathLike[str],
    tokenizer: TokenizeFunction | None = None,
    encoder: Any = None,
    classes: Mapping[str, type[TopicModel]] = MODEL_CLASSES,
) -> TopicModel:
    header, arrays = read_model_file(path)
    model_type = classes.get(str(header.get("model")))
    if model_type is None:
        raise ModelFileError(
            f'{path} holds a model, "{header.get("model")}", that this version lacks. '
            "Upgrade sawtopic to open it."
        )
    try:
        model = model_type.from_record(
            header["settings"], decode_record(header, arrays, tokenizer, encoder)
        )
    except (LookupError, TypeError, ValueError) as error:
        raise ModelFileError(f"{path} is damaged: {error!r}.") from error
    has_custom_tokenizer = model.tokenizer_ is not None and model.tokenizer_.custom is not None
    if has_custom_tokenizer and tokenizer is None:
        warnings.warn(MISSING_TOKENIZER_MESSAGE, stacklevel=2)
    if tokenizer is not None and not has_custom_tokenizer:
        raise InputError(f"{path} was not fitted with a custom tokenizer, so it takes none.")
    if encoder is not None and model.fitted_model_.record.embeddings is None:
        raise InputError(f"{path} was not fitted with embeddings, so it takes no encoder.")
    if encoder is not None:
        vars(model)["encoder"] = encoder
    return model
