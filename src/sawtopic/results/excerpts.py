"""Excerpts: the window of a document that contains the most of a topic's words."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from sawtopic.corpus import Corpus
from sawtopic.corpus.linguistics import HANGUL, UNSPACED
from sawtopic.corpus.negation import strip_negation
from sawtopic.corpus.normalization import remove_markup
from sawtopic.corpus.token_rules import DEFAULT_RULES
from sawtopic.corpus.tokenizer import join_tokens

EXCERPT_LENGTH, CONTEXT_LENGTH, MAX_SEARCH_LENGTH = 360, 50, 30_000  # characters
UNSPACED_PATTERN = re.compile(f"[{UNSPACED}]")
HANGUL_PATTERN = re.compile(HANGUL)
# Characters that tokenization deletes inside a word: optional marks, and the hyphen of "covid-19".
DELETED_PATTERN = re.compile(
    r"[\u00ad\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u0670]|-(?<=[a-z]-)(?=[0-9]{1,3}\b)"
)

Span = tuple[int, int, str]  # the start and the stop of a match, and its word


def convert_to_plain_text(documents: pl.Series) -> pl.Series:
    """Remove the tags and decode the entities that tokenization does. Join a token list."""
    return remove_markup(join_tokens(documents), DEFAULT_RULES)


def load_plain_texts(corpus: Corpus, rows: np.ndarray) -> list[str | None]:
    """Return the plain text of each of ``rows``, without boilerplate, or None if it has no text."""
    if corpus.texts is None:
        return [None] * len(rows)
    documents = corpus.texts.gather(rows)
    if corpus.tokenizer is not None:
        documents = corpus.tokenizer.remove_boilerplate(documents)
    return convert_to_plain_text(documents).to_list()


def get_searched_words(corpus: Corpus, word_indices: Sequence[int]) -> list[str]:
    """Return the words to highlight. ``not_work`` also needs ``work``, to match "doesn't work"."""
    words = [corpus.vocabulary[index] for index in word_indices]
    if corpus.tokenizer is None:
        return words
    plain_words = strip_negation(pl.Series(words, dtype=pl.String), corpus.tokenizer.rules)
    return list(dict.fromkeys([*words, *plain_words]))


def list_words(words: Sequence[str]) -> list[str]:
    """Return the segments that stand for a document that has counts but no text."""
    return [segment for word in words for segment in (" ", word)] + [""]


def highlight_words(text: str, words: Sequence[str], *, inflected: bool = False) -> list[str]:
    """Return all of ``text`` as the segments that ``extract_excerpt`` describes."""
    return _cut_segments(text, _find_sorted_spans(text, words, inflected), 0, len(text))


def extract_excerpt(
    text: str,
    words: Sequence[str],
    *,
    inflected: bool = False,
    length: int = EXCERPT_LENGTH,
    preferred_words: Sequence[str] = (),
    focus: int | None = None,
) -> list[str]:
    """Extract the window of ``text`` that contains the most distinct ``words``.

    Parameters
    ----------
    text
        The document. Only its first ``MAX_SEARCH_LENGTH`` characters are searched.
    words
        The words to highlight, matched as whole words in any case.
    inflected
        Whether a match may have a suffix of up to three letters.
    length
        The window's length in characters. A script without spaces gets half.
    preferred_words
        If any of these occur, they select the window instead of ``words``.
    focus
        The offset of a character. If given, it selects the window instead of any word.

    Returns
    -------
    list of str
        Consecutive segments: plain text at even indices and matches at odd ones. An ellipsis
        marks a truncated end.
    """
    first, last = 0, MAX_SEARCH_LENGTH
    if focus is not None:
        first, last = max(focus - 2 * length, 0), focus + 4 * length
        focus = len(" ".join(text[first:focus].split()))
    is_complete, text = len(text) <= last, " ".join(text[first:last].split())
    spans = _find_sorted_spans(text, words, inflected)
    anchors = _find_sorted_spans(text, preferred_words, inflected) or spans
    is_unspaced = UNSPACED_PATTERN.search(text[:CONTEXT_LENGTH])
    start, stop = _select_window(
        text,
        anchors if focus is None else [(focus, focus, "")],
        length // 2 if is_unspaced else length,
    )
    segments = _cut_segments(text, spans, start, stop)
    segments[0] = "…" * (first + start > 0) + segments[0]
    segments[-1] += "…" * (stop < len(text) or not is_complete)
    return segments


def _cut_segments(text: str, spans: Sequence[Span], start: int, stop: int) -> list[str]:
    segments, position = [], start
    for span_start, span_stop, _ in spans:
        if position <= span_start and span_stop <= stop:
            segments += [text[position:span_start], text[span_start:span_stop]]
            position = span_stop
    return [*segments, text[position:stop]]


def _find_sorted_spans(text: str, words: Sequence[str], inflected: bool) -> list[Span]:
    spans = _find_spans(text, words, inflected) if words else ()
    return sorted(spans, key=lambda span: (span[0], -span[1]))


def _find_spans(text: str, words: Sequence[str], inflected: bool) -> Iterator[Span]:
    searched, offsets = _fold_text(text)
    for word in words:
        substring, is_unspaced, is_hangul = _prepare_word(word)
        has_suffix, start = inflected or is_hangul, -1
        while substring and (start := searched.find(substring, start + 1)) >= 0:
            stop = start + len(substring)
            max_stop = stop + 3 * has_suffix
            while stop < max_stop and _is_letter(searched, stop):
                stop += 1
            if is_unspaced or not (_is_letter(searched, start - 1) or _is_letter(searched, stop)):
                if offsets:
                    yield offsets[start], offsets[stop], word
                else:
                    yield start, stop, word


@lru_cache(maxsize=4096)
def _prepare_word(word: str) -> tuple[str, bool, bool]:
    """Return ``word`` as it is searched, whether its script is unspaced, and if it is Hangul."""
    is_unspaced, is_hangul = UNSPACED_PATTERN.search(word), HANGUL_PATTERN.search(word)
    return _fold_text(word)[0], bool(is_unspaced), bool(is_hangul)


def _fold_text(text: str) -> tuple[str, list[int]]:
    """Return ``text`` as it is searched, and its original offsets if characters were deleted."""
    # İ is the only character whose lower case is longer, which would shift the offsets.
    folded = text.replace("İ", "i").lower().replace("\u0131", "i").replace("_", " ")
    deleted = {match.start() for match in DELETED_PATTERN.finditer(folded)}
    if not deleted:
        return folded, []
    offsets = [offset for offset in range(len(folded) + 1) if offset not in deleted]
    return DELETED_PATTERN.sub("", folded), offsets


def _is_letter(text: str, index: int) -> bool:
    return (
        0 <= index < len(text) and text[index].isalnum() and not UNSPACED_PATTERN.match(text[index])
    )


def _select_window(text: str, spans: Sequence[Span], length: int) -> tuple[int, int]:
    """Return the offsets of the window with the most distinct words, aligned to spaces."""
    starts = [span[0] for span in spans]

    def count_distinct_words(first_index: int) -> int:
        stop_index = bisect_left(starts, starts[first_index] + length - CONTEXT_LENGTH)
        return len({span[2] for span in spans[first_index:stop_index]})

    candidates = range(0, len(spans), 1 + len(spans) // 50)
    start = starts[max(candidates, key=count_distinct_words)] - CONTEXT_LENGTH if spans else 0
    start = max(min(start, len(text) - length), 0)
    if start:
        start = max(text.find(" ", start, start + CONTEXT_LENGTH // 2) + 1, start)
    stop = start + length
    if stop >= len(text):
        return start, len(text)
    return start, max(text.rfind(" ", stop - CONTEXT_LENGTH, stop), 0) or stop
