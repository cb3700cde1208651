"""The key in a model file of every stored field.

Fields can be renamed freely. Keys cannot, since released files contain them.
"""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from sawtopic.inference.em.flat_parameters import CorrelatedParameters, DirichletParameters
from sawtopic.inference.em.tree_parameters import SawtoothParameters
from sawtopic.inference.mcmc.parameters import PGBNParameters
from sawtopic.inference.neural.parameters import NeuralParameters


class Layout(Enum):
    ARRAY = auto()
    OPTIONAL_ARRAY = auto()  # absent if the field is None
    LEVELS = auto()  # a list, as KEY.0, KEY.1 and so on
    SINGLE_LEVEL = auto()  # a list of one array, as KEY
    SCALAR = auto()  # a number, as an array of one element
    WEIGHTS = auto()  # a PyTorch state dictionary, as KEY.NAME


class ArrayKey(NamedTuple):
    key: str
    layout: Layout = Layout.ARRAY
    dtype: str = "float64"  # of a scalar


ArrayKeys = dict[str, ArrayKey]  # by field name

FLAT_KEYS: ArrayKeys = {
    "shares": ArrayKey("shares", Layout.SINGLE_LEVEL),
    "topic_word": ArrayKey("topic_word"),
    "word_pseudocount": ArrayKey("word_prior", Layout.SCALAR, "float32"),
    "shapes": ArrayKey("shapes", Layout.OPTIONAL_ARRAY),
    "bounds": ArrayKey("bounds", Layout.OPTIONAL_ARRAY),
}
PARAMETER_KEYS: dict[type, ArrayKeys] = {
    DirichletParameters: FLAT_KEYS,
    CorrelatedParameters: {
        **FLAT_KEYS,
        "mean": ArrayKey("mean"),
        "covariance": ArrayKey("kernel"),
        "cavity_precision": ArrayKey("cavity", Layout.OPTIONAL_ARRAY),
    },
    SawtoothParameters: {
        "shares": ArrayKey("shares", Layout.LEVELS),
        "word_embeddings": ArrayKey("word_embeddings"),
        "topic_embeddings": ArrayKey("topic_embeddings", Layout.LEVELS),
        "coherence_cells": ArrayKey("coherence_cells", Layout.OPTIONAL_ARRAY),
        "coherence_factors": ArrayKey("coherence_factors", Layout.OPTIONAL_ARRAY),
        "covariance": ArrayKey("kernel", Layout.OPTIONAL_ARRAY),
        "background": ArrayKey("background", Layout.OPTIONAL_ARRAY),
        "inference_passes": ArrayKey("inference_passes", Layout.OPTIONAL_ARRAY),
    },
    PGBNParameters: {
        "shares": ArrayKey("shares", Layout.LEVELS),
        "tables": ArrayKey("tables", Layout.LEVELS),
        "predictor_concentration": ArrayKey("first_concentration", Layout.SCALAR),
    },
    NeuralParameters: {
        "shares": ArrayKey("shares", Layout.LEVELS),
        "recipe": ArrayKey("paper", Layout.SCALAR, "int64"),
        "weights": ArrayKey("network", Layout.WEIGHTS),
        "orders": ArrayKey("order", Layout.LEVELS),
        "bounds": ArrayKey("bounds"),
        "learning_rate": ArrayKey("learning_rate", Layout.SCALAR),
    },
}
TREE_HYPERPARAMETER_KEYS: ArrayKeys = {
    "concentrations": ArrayKey("concentration"),
    "base_shares": ArrayKey("base_share"),
    "bases": ArrayKey("base", Layout.LEVELS),
}
CONDITIONING_KEYS: ArrayKeys = {"coefficients": ArrayKey("coefficients", Layout.OPTIONAL_ARRAY)}
GUIDE_KEYS: ArrayKeys = {
    "strength": ArrayKey("guide.strength", Layout.SCALAR),
    "word_weights": ArrayKey("guide.word_weights"),
    "log_prior": ArrayKey("guide.log_prior"),
    "centroids": ArrayKey("guide.centroids", Layout.OPTIONAL_ARRAY),
    "whitening": ArrayKey("guide.whitening", Layout.OPTIONAL_ARRAY),
}
COVARIATE_KEYS: ArrayKeys = {
    "means": ArrayKey("covariates.means"),
    "deviations": ArrayKey("covariates.deviations"),
}
OUTLIER_KEYS: ArrayKeys = {
    "mean_surprisal": ArrayKey("outliers.surprisal", Layout.SCALAR),
    "distance_weight": ArrayKey("outliers.distance_weight", Layout.SCALAR),
    "quantiles": ArrayKey("outliers.quantiles"),
}
SUMMARY_KEYS: ArrayKeys = {
    "length_quantiles": ArrayKey("lengths"),
    "totals": ArrayKey("seen", Layout.OPTIONAL_ARRAY),
    "frequent_words": ArrayKey("frequent_words", Layout.OPTIONAL_ARRAY),
    "objective_history": ArrayKey("objective_history", Layout.OPTIONAL_ARRAY),
}

# PyTorch attribute names, which are the dotted parts of a weight's name. Others are their own key.
WEIGHT_NAME_KEYS: dict[str, str] = {
    "batch_norm": "standardise",
    "blocks": "rungs",
    "count_encoder": "guide",
    "feature_heads": "hints",
    "log_concentrations": "log_table_sizes",
    "log_inverse_temperatures": "log_sharpness",
    "log_pseudocounts": "log_floors",
    "matrices": "parts",
    "precision_cholesky": "root",
    "projection": "project",
    "residual_stack": "ladder",
    "scale_heads": "scales",
    "shape_heads": "shapes",
}

# Fields of the JSON header. A model's settings are its documented constructor arguments.
TOKENIZER_KEYS = {
    "language": "language",
    "stop_words": "stop_words",
    "segments": "segments",
    "phrases": "phrases",
    "lemmas": "lemmas",
    "passage_words": "passage_words",
    "custom": "custom",
    "rules": "rules",
    "stop_patterns": "stop_patterns",
    "stop_lists": "stop_lists",
}
