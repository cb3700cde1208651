"""Application of ``TokenRules`` to texts and pieces, before words are matched."""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from functools import partial

import polars as pl

from sawtopic.corpus.token_rules import Replacements, TokenRules

HTML_ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
CHARACTER_ESCAPE = r"\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\U000[0-9a-fA-F]{5}"
# A UTF-8 lead byte and a continuation byte, read as cp1252, cp1250, Mac Roman or cp1251.
MOJIBAKE = (
    r"[\u00c2-\u00df\u00e0-\u00ef\u00f0\u0102][\u0080-\u00bf\u0152\u0153\u0160\u0161\u0178\u017d"
    r"\u017e\u0192\u02c6\u02dc\u2013-\u203a\u20ac\u2122]|\u00c3 |\u201a\u00c4|\u221a[^\x00-\x7f]"
    r"|\u0432\u0402|(?:[\u0420\u0421][^\x00-\x7f]){3}"
)
MAX_PLACEHOLDER_BYTES = 80

Transform = Callable[[pl.Series], pl.Series]


def transform_where(strings: pl.Series, mask: pl.Series, transform: Transform) -> pl.Series:
    """Apply a costly ``transform`` only to the strings that ``mask`` selects."""
    indices = mask.arg_true()
    if not len(indices):
        return strings
    return strings.clone().scatter(indices, transform(strings.gather(indices)))


def split_texts(texts: pl.Series, rules: TokenRules, *, negates: bool = False) -> pl.Series:
    """Remove markup and export artifacts, and return each text's list of pieces."""
    texts = remove_markup(erase_placeholders(texts, rules), rules)
    texts = _apply_replacements(texts, rules.text_replacements)
    if texts.str.contains("\n", literal=True).any():
        texts = texts.str.replace_all("\n", " ", literal=True)
    return (mark_negation(texts, rules) if negates else texts).str.split(" ")


def build_change_pattern(rules: TokenRules) -> str:
    """Return a regex for the texts on which ``split_texts`` does more than split at spaces."""
    replaced = (pattern for pattern, _ in (*rules.text_replacements, *rules.negation_replacements))
    patterns = [r"[^ -~]", rules.placeholder, rules.tag, HTML_ENTITY, CHARACTER_ESCAPE, *replaced]
    return "|".join(f"(?:{pattern})" for pattern in patterns if pattern)


def erase_placeholders(texts: pl.Series, rules: TokenRules) -> pl.Series:
    """Replace each text such as "[deleted]" with an empty one."""
    if not rules.placeholder:
        return texts
    is_short = texts.str.len_bytes() <= MAX_PLACEHOLDER_BYTES
    return transform_where(texts, is_short, partial(_erase, pattern=rules.placeholder))


def remove_markup(texts: pl.Series, rules: TokenRules) -> pl.Series:
    """Remove tags, and decode entities, escapes and mojibake. Line breaks remain."""
    texts = texts.str.replace_all(rules.tag, " ")
    unescape = partial(_unescape_entities, pass_count=rules.unescape_passes)
    texts = transform_where(texts, texts.str.contains(HTML_ENTITY), unescape)
    if rules.repairs_encoding:
        texts = transform_where(texts, texts.str.contains(CHARACTER_ESCAPE), _decode_escapes)
        texts = transform_where(texts, _is_non_ascii(texts), _repair_mojibake)
    return texts


def mark_negation(texts: pl.Series, rules: TokenRules) -> pl.Series:
    """Replace each negator and the word that it negates with one piece."""
    return _apply_replacements(texts, rules.negation_replacements)


def normalize_pieces(pieces: pl.Series, rules: TokenRules) -> pl.Series:
    """Apply the replacements, NFKC and lowercasing."""
    pieces = _apply_replacements(pieces, rules.cased_replacements)
    pieces = transform_where(pieces, _is_non_ascii(pieces), lambda rest: rest.str.normalize("NFKC"))
    return _apply_replacements(pieces.str.to_lowercase(), rules.lowercase_replacements)


def _apply_replacements(strings: pl.Series, replacements: Replacements) -> pl.Series:
    def replace_all(selected: pl.Series) -> pl.Series:
        for pattern, replacement in replacements:
            if selected.str.contains(pattern).any():  # much cheaper than a copy
                selected = selected.str.replace_all(pattern, replacement)
        return selected

    if not replacements:
        return strings
    any_pattern = "|".join(f"(?:{pattern})" for pattern, _ in replacements)
    return transform_where(strings, strings.str.contains(any_pattern), replace_all)


def _is_non_ascii(strings: pl.Series) -> pl.Series:
    return strings.str.len_bytes() != strings.str.len_chars()


def _erase(texts: pl.Series, pattern: str) -> pl.Series:
    return texts.set(texts.str.contains(pattern), "")


def _unescape_entities(texts: pl.Series, pass_count: int) -> pl.Series:
    texts = pl.Series([html.unescape(text) for text in texts], dtype=pl.String)
    if pass_count <= 1:
        return texts
    unescape = partial(_unescape_entities, pass_count=pass_count - 1)
    return transform_where(texts, texts.str.contains(HTML_ENTITY), unescape)


def _decode_escapes(texts: pl.Series) -> pl.Series:
    def decode_text(text: str) -> str:
        text = re.sub(CHARACTER_ESCAPE, lambda match: chr(int(match[0][2:], 16)), text)
        # Combines surrogate pairs, and replaces lone surrogates.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    return pl.Series([decode_text(text) for text in texts], dtype=pl.String)


def _repair_mojibake(texts: pl.Series) -> pl.Series:
    def fix_encodings(selected: pl.Series) -> pl.Series:
        from ftfy import fix_encoding

        return pl.Series([fix_encoding(text) for text in selected], dtype=pl.String)

    return transform_where(texts, texts.str.contains(MOJIBAKE), fix_encodings)
