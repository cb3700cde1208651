"""The words of the pieces that earlier batches had, which most pieces of a later batch are."""

from __future__ import annotations

import polars as pl

from sawtopic.corpus.tokenizer import Tokenizer

MAX_CACHED_ROWS = 300_000


class WordCache:
    """Threads may share it: an update replaces the table, and a lost one is only computed again."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        # A piece without a word has one row, with a null word.
        self.table = pl.DataFrame(schema={"hash": pl.UInt64, "word": pl.String})

    def extract_words(self, pieces: pl.Series, *, tokenized: bool) -> pl.DataFrame:
        """Return the rows of ``Tokenizer.extract_words``, in any order. ``pieces`` are distinct."""
        table, keys = self.table, pieces.hash().to_frame("hash").with_row_index("piece")
        hits = keys.join(table, "hash")
        misses = keys.join(hits, "piece", "anti")
        words = self.tokenizer.extract_words(pieces.gather(misses["piece"]), tokenized=tokenized)
        words = words.select(index="piece", word=pl.col("word").cast(pl.String))
        misses = misses.with_row_index().join(words, "index", "left").drop("index")
        if len(table) < MAX_CACHED_ROWS:
            # The copy of the words lets the batch's buffers be freed.
            self.table = pl.concat([table, misses.select("hash", pl.col("word") + "")])
        return pl.concat([hits, misses]).select("piece", "word").drop_nulls()
