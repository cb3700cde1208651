"""The summary of a corpus, and its report of removed words. ``Corpus`` documents both."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from sawtopic.corpus.counting import count_words
from sawtopic.corpus.pruning import DocumentFrequencyCounter
from sawtopic.corpus.word_lists import match_stop_words

if TYPE_CHECKING:
    from sawtopic.corpus.corpus import Corpus


def summarize_corpus(corpus: Corpus, n_words: int) -> dict[str, Any]:
    lengths, totals = corpus.lengths, corpus.word_totals
    top_words = np.argsort(-totals, kind="stable")[:n_words]
    tokenizer = corpus.tokenizer
    return corpus.choices | {
        "documents": len(corpus),
        "empty_documents": int(np.count_nonzero(lengths == 0)),
        "repeated_texts": corpus.texts and int((~corpus.texts.distinct_mask).sum()),
        "words": len(corpus.vocabulary),
        "tokens": lengths.sum().item(),
        "median_tokens": float(np.median(lengths)),
        "unknown_share": corpus.unknown_share,
        "language": tokenizer and tokenizer.language,
        "other_languages": tokenizer and [code for code, _ in tokenizer.stop_lists[1:]],
        "stop_words": tokenizer and len(tokenizer.all_stop_words),
        "phrases": tokenizer and len(tokenizer.phrases),
        "lemmas": tokenizer and tokenizer.lemmas,
        "passage_words": tokenizer and tokenizer.passage_words,
        "metadata": corpus.metadata.columns,
        "metadata_types": [str(dtype.base_type()) for dtype in corpus.metadata.dtypes],
        "commonest_words": {corpus.vocabulary[word]: totals[word].item() for word in top_words},
    }


def find_removed_words(corpus: Corpus, n_words: int, max_words: int) -> dict[str, dict[str, int]]:
    if corpus.texts is not None and corpus.tokenizer is not None:
        batches = count_words(corpus.texts, corpus.tokenizer.copy_without_stop_words())
        table = DocumentFrequencyCounter(batches, corpus.texts.distinct_mask).count_documents(
            max_words
        )
        is_stop_word = match_stop_words(corpus.tokenizer, table["word"].str.to_lowercase())
        stop_words = frozenset(table["word"].filter(is_stop_word))
    elif corpus.unpruned is not None:
        words, frequencies, stop_words = corpus.unpruned
        table = pl.DataFrame({"word": words, "frequency": frequencies})
    else:
        return {}
    removed = table.filter(~pl.col("word").is_in(corpus.vocabulary))
    return _group_removed_words(removed, stop_words, corpus.choices, n_words)


def _group_removed_words(
    removed: pl.DataFrame, stop_words: frozenset[str], choices: Mapping[str, Any], word_count: int
) -> dict[str, dict[str, int]]:
    """Return, per rule, the ``word_count`` most frequent words that it removed."""
    frequency = pl.col("frequency")
    conditions = {"stop_words": pl.col("word").is_in([*stop_words])}
    if "min_df" in choices:
        conditions["max_df"] = frequency > choices["max_df"]
        conditions["min_df"] = frequency < choices["min_df"]
    conditions["max_words" if "min_df" in choices else "vocabulary"] = pl.lit(True)
    rule = pl.coalesce(
        pl.when(condition).then(pl.lit(name)) for name, condition in conditions.items()
    )
    ranked = removed.sort(-frequency, "word").with_columns(rule=rule)
    return {
        name: dict(group.head(word_count).select("word", "frequency").iter_rows())
        for (name,), group in ranked.group_by("rule", maintain_order=True)
    }
