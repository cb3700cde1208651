"""Loading a fitted model and the documents to apply it to."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from sawtopic.cli.options import ReadingOptions, import_tokenizer
from sawtopic.cli.outputs import MODEL_FILE
from sawtopic.cli.terminal import print_message, report_progress
from sawtopic.errors import InputError

if TYPE_CHECKING:
    from sawtopic.corpus import Corpus
    from sawtopic.models import TopicModel


def resolve_model_path(path: Path) -> Path:
    return path / MODEL_FILE if path.is_dir() else path


def load_model(path: Path, tokenizer: str | None = None) -> TopicModel:
    from sawtopic.models import registry

    return registry.load_model(resolve_model_path(path), import_tokenizer(tokenizer))


def load_model_and_corpus(
    model_path: Path, input: Path, tokenizer: str | None, reading: ReadingOptions, level: int = 0
) -> tuple[TopicModel, Corpus]:
    model = load_model(model_path, tokenizer)
    model.view_.hierarchy.validate_level(level)
    if reading.where is None and (where := model.read_options_.get("where")):
        print_message(f"The fit selected documents by {where}. Without --where, all are used.")
    if reading.embeddings and model.fitted_model_.record.embeddings is None:
        raise InputError("--embeddings has no effect: the model was fitted without embeddings.")
    with report_progress("Reading"):
        return model, reading.read_corpus(input, model)
