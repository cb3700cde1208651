"""Editing a model file that other threads and processes may edit too."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from sawtopic.corpus.tokenizer import TokenizeFunction
from sawtopic.files import attribute_errors_to, get_file_version, lock_directory
from sawtopic.models.base import TopicModel
from sawtopic.models.registry import load_model


class ModelFile:
    """A model file, which is read again only after it has changed. Threads may share it."""

    def __init__(
        self, path: str | os.PathLike[str], tokenizer: TokenizeFunction | None = None
    ) -> None:
        self.path, self.tokenizer = Path(path).expanduser(), tokenizer
        self._cached: tuple[object, TopicModel] | None = None

    def load(self) -> TopicModel:
        """Return the file's current model. The caller must not modify it."""
        version, cached = get_file_version(self.path), self._cached
        if cached is None or cached[0] != version:
            cached = self._cached = version, load_model(self.path, tokenizer=self.tokenizer)
        return cached[1]

    def edit(self, apply_edits: Callable[[TopicModel], object]) -> TopicModel:
        """Under the lock, call ``apply_edits`` on a copy of the current model, save and return it.

        If ``apply_edits`` raises, nothing is saved.
        """
        with ExitStack() as stack:
            with attribute_errors_to(self.path):
                stack.enter_context(lock_directory(self.path.resolve().parent))
            model = copy.copy(self.load())
            apply_edits(model)
            model.save(self.path)
            self._cached = get_file_version(self.path), model
        return model
