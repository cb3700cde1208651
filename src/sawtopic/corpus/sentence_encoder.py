"""Sentence encoders: functions from texts to embeddings."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sawtopic.corpus.embedding_cache import EmbeddingCache
from sawtopic.corpus.tokenizer import join_tokens
from sawtopic.corpus.validation import convert_to_float32
from sawtopic.corpus.vectors import HUB_PREFIX
from sawtopic.errors import InputError, MissingExtraError

# A block is the unit of progress and of caching, and bounds the memory for tokens.
BLOCK_TEXT_COUNT, BLOCK_BYTES = 1024, 200_000
FIRST_ROW = pl.first("row").over("text")  # of the rows with the same text


@dataclass(frozen=True)
class SentenceEncoder:
    """A model or a user's function. ``load_encoder`` creates it."""

    encode_block: Callable[[list[str], int], Any]  # receives texts and a thread count
    fingerprint: str | None = None  # a hash of the model's files; None for a function
    source: str | None = None  # loads the same files again: an absolute path, or a pinned name

    def encode_texts(
        self,
        texts: pl.Series,
        *,
        thread_count: int,
        progress: Callable[[float], None] | None = None,
    ) -> np.ndarray:
        """Return a float32 row per text or token list. A blank text has zeros.

        ``progress`` receives the fraction of the bytes that has been encoded.
        """
        texts = join_tokens(texts).fill_null("").str.strip_chars()
        sizes = texts.str.len_bytes().to_numpy()
        first_rows = (
            texts.to_frame("text").with_row_index("row").select(FIRST_ROW)["row"].to_numpy()
        )
        is_repeat = first_rows != np.arange(len(texts))
        if not len(
            rows := np.flatnonzero(~is_repeat & (sizes > 0))
        ):  # only the encoder's output has the width
            width = self._encode_checked(["text"], thread_count).shape[1]
            return np.zeros((len(texts), width), np.float32)
        # Texts of similar length share a block, and so fill its batches.
        rows = rows[np.argsort(sizes[rows], kind="stable")]
        embeddings, start = np.empty((0, 0), np.float32), 0
        for block in self._iter_block_embeddings(texts.gather(rows), thread_count, progress):
            if not start:
                embeddings = np.zeros((len(texts), block.shape[1]), np.float32)
            if block.shape[1] != embeddings.shape[1]:
                raise InputError(
                    f"encoder returned vectors of length {embeddings.shape[1]}, and then of "
                    f"length {block.shape[1]}."
                )
            embeddings[rows[start : start + len(block)]] = block
            start += len(block)
        embeddings[is_repeat] = embeddings[first_rows[is_repeat]]
        return embeddings

    def _iter_block_embeddings(
        self, texts: pl.Series, thread_count: int, progress: Callable[[float], None] | None
    ) -> Iterator[np.ndarray]:
        ends = texts.str.len_bytes().cast(pl.Int64).cum_sum().to_numpy()
        start, done_bytes = 0, 0
        with closing(EmbeddingCache(self.fingerprint)) as cache:
            while start < len(texts):
                fitting_count = int(np.searchsorted(ends, done_bytes + BLOCK_BYTES)) - start
                block = texts.slice(start, min(max(fitting_count, 1), BLOCK_TEXT_COUNT)).to_list()
                vectors = cache.read_vectors(block)
                if missing := [text for text in block if text not in vectors]:
                    encoded = self._encode_checked(missing, thread_count)
                    new_vectors = dict(zip(missing, encoded, strict=True))
                    cache.write_vectors(new_vectors)
                    vectors |= new_vectors
                yield np.stack([vectors[text] for text in block])
                start += len(block)
                done_bytes = ends[start - 1]
                if progress is not None:
                    progress(float(done_bytes / ends[-1]))

    def _encode_checked(self, texts: list[str], thread_count: int) -> np.ndarray:
        output = self.encode_block(texts, thread_count)
        vectors = convert_to_float32(
            output, "encoder must return"
        ).copy()  # it may reuse its buffer
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise InputError(
                f"encoder must return one vector per text, but returned an array of shape "
                f"{vectors.shape} for {len(texts):,} texts."
            )
        if not (is_finite := np.isfinite(vectors).all(axis=1)).all():
            text = texts[int(is_finite.argmin())][:60]
            raise InputError(f'encoder returned NaN or infinity for the text "{text}".')
        return vectors


def validate_encoder(source: Any) -> None:
    """Check ``source`` without loading it."""
    if not (callable(source) or isinstance(source, str | os.PathLike)):
        raise InputError(
            f'encoder must be "{HUB_PREFIX}NAME", a directory, or a function from a list of texts '
            f"to an array, not {type(source).__name__}."
        )
    is_named = callable(source) or (isinstance(source, str) and source.startswith(HUB_PREFIX))
    if not (is_named or Path(source).expanduser().is_dir()):
        raise InputError(
            f"There is no directory {source} for encoder. For a Hugging Face model, write "
            f'"{HUB_PREFIX}NAME".'
        )


def serialize_encoder(source: Any) -> str | None:
    """Return what a model file stores: None for a function, and ``~`` for the home directory."""
    if source is None or callable(source):
        return None
    path, home = Path(source), Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home can raise)
    for directory in (home, home.resolve()):
        if path.is_relative_to(directory) and directory != directory.parent:
            return f"~/{path.relative_to(directory).as_posix()}"
    return os.fspath(source)


def load_encoder(source: Any) -> SentenceEncoder:
    """Load ``"hf:NAME"``, ``"hf:NAME@REVISION"`` or a directory, or wrap a function.

    Only the ``hf:`` forms use the network. A function maps a list of texts to an array.
    """
    if callable(source):
        # A SentenceTransformer is callable, but its call takes tensors.
        function = getattr(source, "encode", source)
        return SentenceEncoder(lambda texts, _: function(texts))
    validate_encoder(source)
    try:
        from sawtopic.corpus.sentence_models.model import load_sentence_model
    except ImportError as error:
        raise MissingExtraError("A sentence encoder", "encoders") from error
    model = load_sentence_model(source if isinstance(source, str) else Path(source))
    return SentenceEncoder(model.encode_texts, model.fingerprint, model.source)
