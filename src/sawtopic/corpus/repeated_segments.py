"""Tells the repeated sentences and lines that are boilerplate from those that are content."""

from __future__ import annotations

from collections.abc import Collection

import polars as pl

from sawtopic.corpus.boilerplate import (
    DOCUMENT,
    LETTER,
    SIZE,
    TEXT,
    normalize_segments,
    split_sentences,
)
from sawtopic.corpus.string_codes import encode_strings

MIN_DOCUMENT_COUNT = 3  # at the end of documents
MIN_COMMON_COUNT, MIN_COMMON_SHARE = 10, 0.005  # elsewhere
UBIQUITOUS_SHARE = 0.1
MIN_OWN_BYTES, MAX_STANDALONE_SHARE = 10, 0.1
LONG_SEGMENT_BYTES, MAX_RARE_TAIL_BYTES, MIN_SIGNED_BYTES = 50, 600, 200
MAX_ABBREVIATION_BYTES = 4  # "Mr." looks like a sentence
MIN_DOMINANCE, MIN_LINE_DOMINANCE = 0.3, 0.05
MAX_RELATEDNESS, MAX_TAIL_RELATEDNESS = 0.15, 0.25
SAMPLE_DOCUMENT_COUNT, SAMPLE_LENGTH, HOST_COUNT, MAX_SEGMENT_COUNT = 2000, 2000, 20, 50_000
WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|\p{L}\p{L}+"

KEY, COUNT, COPIES = pl.col("key"), pl.col("count"), pl.col("copies")
IS_LINE, IS_TAIL = pl.col("is_line"), pl.col("is_tail")


def find_repeated_segments(
    lines: pl.DataFrame, copy_counts: pl.Series, stop_words: Collection[str]
) -> pl.Series:
    """Return the keys of the segments that are boilerplate. ``copy_counts`` is per document.

    Such a segment accompanies text of the document's own, so an answer that people also give alone
    is content. It is at the end of documents, or is common and unrelated to their subject. And it
    is formulaic: long, ubiquitous, or the source of many of the occurrences of one of its words.
    """
    segments, document_count = _locate_segments(lines), len(copy_counts)
    segments = segments.with_columns(copies=copy_counts.gather(segments["document"]))
    groups = segments.filter("is_repeated").group_by("key")
    candidates = groups.agg(
        pl.col("is_head", "is_tail", "is_line", "is_fragment").mean() >= 0.5,
        count=DOCUMENT.n_unique(),
        standalone_share=COPIES.filter(pl.col("own_size") < MIN_OWN_BYTES).sum() / COPIES.sum(),
        own_size=pl.col("own_size").median(),
        tail_size=pl.col("tail_size").median(),
        hosts=DOCUMENT.unique(maintain_order=True).head(HOST_COUNT),
    )
    is_common = max(MIN_COMMON_COUNT, MIN_COMMON_SHARE * document_count) <= COUNT
    is_long = KEY.str.len_bytes() >= LONG_SEGMENT_BYTES
    # Copies of one story end alike too, but they share more than a signature.
    is_signature = IS_TAIL & (pl.col("tail_size") <= MAX_RARE_TAIL_BYTES)
    is_signature &= IS_LINE | (pl.col("own_size") >= MIN_SIGNED_BYTES)
    candidates = candidates.with_columns(is_common=is_common).filter(
        pl.col("standalone_share") <= MAX_STANDALONE_SHARE,
        is_common | is_signature,
        pl.any_horizontal("is_head", "is_tail", "is_line", is_long) & ~pl.col("is_fragment"),
        IS_LINE | IS_TAIL | (KEY.str.len_bytes() > MAX_ABBREVIATION_BYTES),
    )
    if candidates.is_empty():
        return candidates["key"]
    candidates = _add_word_statistics(candidates, segments, document_count, stop_words)
    min_dominance = pl.when(IS_LINE, IS_TAIL).then(MIN_LINE_DOMINANCE).otherwise(MIN_DOMINANCE)
    is_formulaic = (pl.col("dominance") >= min_dominance) | (is_long & (is_common | IS_LINE))
    is_formulaic |= is_common & (UBIQUITOUS_SHARE * document_count <= COUNT)
    max_relatedness = pl.when(IS_TAIL).then(MAX_TAIL_RELATEDNESS).otherwise(MAX_RELATEDNESS)
    selected = candidates.filter(is_formulaic, pl.col("relatedness") <= max_relatedness)
    return selected.sort("count", "key", descending=True)["key"].head(MAX_SEGMENT_COUNT)


def _locate_segments(lines: pl.DataFrame) -> pl.DataFrame:
    """Return the segments that have letters, with their position.

    A document's own text is its segments that do not repeat. The head precedes it and the tail
    follows it. A fragment is a part of one of its sentences, cut off by a line break.
    """
    segments = split_sentences(lines.with_row_index("line")).filter(TEXT.str.contains(LETTER))
    segments = segments.with_columns(key=normalize_segments(segments["text"]))
    is_own, continues = ~pl.col("is_repeated"), pl.col("continues")
    is_open = ~TEXT.str.contains(r"[.!?]\W*$") & (DOCUMENT.shift(-1) == DOCUMENT)
    is_fragment = (continues & is_own.shift()) | (continues & is_own).shift(-1)
    return (
        segments.with_columns(
            hash=KEY.hash(),
            is_line=pl.col("line").is_unique(),
            continues=is_open.shift() & TEXT.str.contains(r"^\p{Ll}[\p{Ll}']*[,.]?\s"),
        )
        .with_columns(is_repeated=DOCUMENT.n_unique().over("hash") >= MIN_DOCUMENT_COUNT)
        .with_columns(
            own_size=(SIZE * is_own).sum().over("document"),
            is_head=is_own.cum_sum().over("document") == 0,
            is_tail=is_own.cum_sum(reverse=True).over("document") == 0,
            is_fragment=is_fragment.fill_null(False),
        )
        .with_columns(tail_size=(SIZE * IS_TAIL).sum().over("document"))
    )


def _add_word_statistics(
    candidates: pl.DataFrame,
    segments: pl.DataFrame,
    document_count: int,
    stop_words: Collection[str],
) -> pl.DataFrame:
    """Add two columns about the words of each candidate.

    ``dominance`` is the largest share that the segment has of a word's documents, the others being
    those with the word in their own text. ``relatedness`` is how much more often the words occur
    in the own text of the segment's documents than in that of any document.
    """
    words = candidates.with_columns(word=KEY.str.to_lowercase().str.extract_all(WORD))
    words = words.explode("word").filter(~pl.col("word").is_in([*stop_words]))
    step = 1 + document_count // SAMPLE_DOCUMENT_COUNT
    sample = segments.filter(DOCUMENT % step == 0)
    own_words = _extract_document_words(sample.filter(~pl.col("is_repeated")), words["word"])
    frequencies = own_words.group_by("word").agg(frequency=step * pl.len())
    words = words.join(frequencies, "word", "left").with_columns(pl.col("frequency").fill_null(0))
    dominances = words.group_by("key").agg(dominance=(COUNT / (COUNT + pl.col("frequency"))).max())

    pairs = words.filter("is_common").select("key", "word", "frequency", document="hosts")
    pairs = pairs.explode("document")
    host_words = own_words
    if step > 1:
        hosts = segments.filter(~pl.col("is_repeated"), DOCUMENT.is_in(pairs["document"].implode()))
        host_words = _extract_document_words(hosts, pairs["word"])
    excess = pl.col("occurs").fill_null(0) - pl.col("frequency") / document_count
    pairs = pairs.join(host_words.with_columns(occurs=1), ["document", "word"], "left")
    relatedness = pairs.group_by("key").agg(relatedness=excess.mean())
    candidates = candidates.join(dominances, "key", "left").join(relatedness, "key", "left")
    return candidates.with_columns(pl.col("dominance", "relatedness").fill_null(0))


def _extract_document_words(segments: pl.DataFrame, words: pl.Series) -> pl.DataFrame:
    """Return each ``document`` and ``word`` of ``words`` that occurs in that document's ends."""
    starts, stops = (SIZE.cum_sum(reverse=end).over("document") - SIZE for end in (False, True))
    segments = segments.filter(pl.min_horizontal(starts, stops) < SAMPLE_LENGTH // 2)
    pieces = segments.select("document", TEXT.str.split(" ")).explode("text")
    codes, distinct = encode_strings(pieces["text"])  # the regex runs once per distinct piece
    matches = (
        distinct.str.to_lowercase().str.extract_all(WORD).to_frame("word").with_row_index("piece")
    )
    matches = matches.explode("word").filter(pl.col("word").is_in(words.implode()))
    occurrences = pl.DataFrame({"document": pieces["document"], "piece": codes.view("uint32")})
    return occurrences.join(matches, "piece").select("document", "word").unique()
