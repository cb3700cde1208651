"""Negation: "doesn't work" becomes the token ``not_work``, which differs from ``work``."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import polars as pl

from sawtopic.corpus.token_rules import TokenRules

MAX_MEDIAN_WORDS = 100  # in longer documents, negation says little about the subject
SAMPLE_DOCUMENT_COUNT = 2000
# Only a plain word is negated, so URLs, hyphens and clitics keep their own rules.
WORD, WORD_END = r"(\p{L}\p{L}+)", r"""([.,;:!?)"]*(?:\s|$)|[.,;:!?]{2})"""
CLAUSE_END = r"(\s*(?:[.,;:!?]|$))"
ENGLISH_CONTRACTION = (
    r"(?i)(?-u:\b)(?:(?:do|does|did|is|are|was|were|has|have|had|could|would|should)n"
    r"""(?:['\u2019\u02bc\u00b4`"]| )?t|(?:ca|wo|ai)n['\u2019\u02bc\u00b4`"]?t|cannot)(?-u:\b)"""
)


class Grammar(NamedTuple):
    """The negation words of one language. Alternatives are separated by ``|``."""

    negators: dict[str, str]  # by the prefix that they give the next word
    skipped: str  # function words that may come between a negator and that word
    follows_verb: bool = False  # whether the first negator also ends a clause: "geht nicht."


GRAMMARS = {
    "en": Grammar(
        {"not": "not|never|no longer|unable to", "no": "no"},
        "a|an|i|we|you|it|be|been|being|have|get|got|getting|able to|seems? to|let me|letting me"
        "|very|really|even|so|too|that|as|yet|quite|always|ever|at all|any|much|actually",
    ),
    "ca": Grammar({"no": "no|mai"}, "em|et|es|el|la|ho|hi|és|ha|he|molt|gaire"),
    "da": Grammar({"ikke": "ikke|aldrig"}, "så|særlig|helt|længere|mere", True),
    "de": Grammar(
        {"nicht": "nicht|nie|niemals", "kein": "kein|keine|keinen|keinem|keiner"},
        "so|sehr|mehr|ganz|besonders|wirklich|zu|richtig",
        True,
    ),
    "es": Grammar(
        {"no": "no|nunca"}, "me|te|se|nos|le|lo|la|es|está|son|hay|ha|he|han|muy|tan|puedo|puede"
    ),
    "fr": Grammar({"pas": "pas|jamais"}, "de|du tout|très|si|assez|encore|été|vraiment", True),
    "id": Grammar({"tidak": "tidak|tak|belum"}, "bisa|dapat|ada|terlalu"),
    "it": Grammar({"non": "non"}, "mi|ti|si|ci|lo|la|è|sono|ho|ha|molto|più|mai|riesco a"),
    "nl": Grammar({"niet": "niet|nooit", "geen": "geen"}, "zo|erg|meer|heel|echt|te", True),
    "no": Grammar({"ikke": "ikke|aldri"}, "så|særlig|helt|lenger|mer", True),
    "pl": Grammar({"nie": "nie"}, "jest|są|ma|bardzo|mogę|można|się"),
    "pt": Grammar({"não": "não|nunca"}, "me|se|é|está|foi|há|tem|muito|tão|consigo"),
    "ro": Grammar({"nu": "nu"}, "se|este|e|a|am|mai|pot|foarte"),
    "ru": Grammar({"не": "не"}, "очень|могу|был|была|было"),
    "sv": Grammar({"inte": "inte|aldrig"}, "så|särskilt|helt|längre|alls", True),
    "uk": Grammar({"не": "не"}, "дуже|можу"),
}
GRAMMARS["nb"] = GRAMMARS["no"]


def has_short_texts(texts: pl.Series) -> bool:
    """Whether the median text has at most ``MAX_MEDIAN_WORDS`` words."""
    sample = texts.gather_every(1 + len(texts) // SAMPLE_DOCUMENT_COUNT)
    heads = sample.str.slice(0, 20 * MAX_MEDIAN_WORDS).drop_nulls().to_list()
    word_counts = [len(head.split(maxsplit=MAX_MEDIAN_WORDS)) for head in heads]
    return 2 * word_counts.count(MAX_MEDIAN_WORDS + 1) <= sum(map(bool, word_counts))


def add_negation(rules: TokenRules, language: str) -> TokenRules:
    """Return ``rules`` with the negation of ``language``, which must be in ``GRAMMARS``."""
    grammar, start = GRAMMARS[language], r"(?i)(^|[\s.,;:!?(])"
    skipped = rf"(?: +(?:{grammar.skipped}))*"
    replacements = [
        (rf"{start}(?:{negators}){skipped} +{WORD}{WORD_END}", f"${{1}}{prefix}_${{2}}${{3}}")
        for prefix, negators in grammar.negators.items()
    ]
    # A match consumes the space before the next one, as in "not good not bad".
    replacements *= 2
    prefix, negators = next(iter(grammar.negators.items()))
    template = f"${{1}}{prefix}_${{2}}${{3}}"
    if grammar.follows_verb:
        replacements.insert(0, (rf"{start}{WORD} +(?:{negators}){skipped}{CLAUSE_END}", template))
    if language == "fr":
        verb = rf"{start}ne +(?:(?:me|te|se|le|la|les) +)?{WORD} +(?:pas|plus|jamais){WORD_END}"
        replacements.insert(0, (verb, template))
    contractions = ((ENGLISH_CONTRACTION, "not"),) if language == "en" else ()
    return replace(
        rules,
        text_replacements=rules.text_replacements + contractions,
        negation_replacements=tuple(replacements),
        negation_prefix=f"^(?:{'|'.join(grammar.negators)})_",
    )


def strip_negation(words: pl.Series, rules: TokenRules) -> pl.Series:
    """Return each word without its negation prefix."""
    return words.str.replace(rules.negation_prefix, "") if rules.negation_prefix else words
