"""A methods paragraph, written from what a model records of its data, its fit and its edits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

from sawtopic._version import __version__
from sawtopic.corpus import Corpus, Tokenizer
from sawtopic.export.references import (
    MODEL_DESCRIPTIONS,
    RELEVANCE,
    SOLVER_DESCRIPTIONS,
    Reference,
)
from sawtopic.models.provenance import PRETRAINED_ARGUMENTS, describe_pretrained_source
from sawtopic.results import View
from sawtopic.results.edits import AddParent, Merge, Move, Split
from sawtopic.results.words import RELEVANCE_EXPONENT

if TYPE_CHECKING:
    from sawtopic.models import TopicModel

EDIT_NOUNS = {Merge: "merge", Split: "split", Move: "move", AddParent: "added parent"}
FEATURE_SENTENCES = {
    "prevalence": "The prior on topic prevalence depended on the covariates {}.",
    "content": "The topics' word probabilities varied with the covariate {}.",
    "encoder": "The prior on each document's topics depended on its sentence embedding ({}).",
    "embeddings": "The prior on each document's topics depended on its embedding ({}).",
    "word_vectors": "Word embeddings were initialized from pretrained vectors ({}).",
}
MACHINE_ARGUMENTS = ("n_jobs", "device")


class Methods(NamedTuple):
    """A description of a model for a publication. ``str`` gives all of it as plain text."""

    paragraph: str
    edits: list[str]
    references: list[str]

    def get_sections(self) -> dict[str, list[str]]:
        """Return the paragraphs of each non-empty section, by heading."""
        edits = [f"{number}. {edit}" for number, edit in enumerate(self.edits, 1)]
        sections = {"Methods": [self.paragraph], "Edits": edits, "References": self.references}
        return {heading: lines for heading, lines in sections.items() if lines}

    def __str__(self) -> str:
        sections = self.get_sections().items()
        return "\n\n".join("\n".join([heading, *lines]) for heading, lines in sections)


def describe_methods(model: TopicModel, documents: Any = None) -> Methods:
    """Describe a model's data, settings, edits and software versions, with citations.

    Parameters
    ----------
    model
        A fitted model. A fact that its file does not record is omitted.
    documents
        The documents that are coded with the model, if the paragraph should describe them too.
    """
    provenance, references = model.fitted_model_.record.provenance, set()

    def cite(description: str, reference: Reference | None) -> str:
        if reference is None:
            return description
        references.add(reference.entry)
        return f"{description} ({reference.citation})"

    solver = cite(*SOLVER_DESCRIPTIONS[model.solver_])
    if provenance.get("is_stochastic") and model.solver_ not in ("tlasgr", "vae"):
        solver += " on minibatches"
    relevance = cite(f"relevance with \u03bb = {1 - RELEVANCE_EXPONENT:g}", RELEVANCE)
    sentences = [
        f"We fitted {cite(*MODEL_DESCRIPTIONS[model._name])}, by {solver}.",
        *_describe_training_data(model, provenance),
        *_describe_vocabulary(model, provenance),
        *_describe_settings(model, provenance),
        *_describe_edits(model.view_),
        f"Distinctive words are ranked by {relevance}.",
        *(() if documents is None else _describe_coding(model, model.corpus(documents))),
        _describe_versions(provenance.get("versions")),
    ]
    return Methods(" ".join(sentences), model.list_edits(), sorted(references))


def _describe_training_data(model: TopicModel, provenance: Mapping[str, Any]) -> Iterator[str]:
    unit, totals = _get_unit(model), model.fitted_model_.record.summary.totals
    added_count = provenance.get("added_document_count")
    if "document_count" in provenance:
        yield (
            f"The corpus had {_format_count(provenance['document_count'], unit)}"
            f"{_describe_selection(model.read_options_)}, with "
            f"{_format_count(provenance['token_count'], 'token')} after preprocessing."
        )
        if not added_count and totals is not None and totals[0] < provenance["document_count"]:
            empty_count = provenance["document_count"] - totals[0]
            yield f"The fit excluded {_format_count(empty_count, f'empty {unit}')}."
    elif totals is not None and not added_count:
        yield (
            f"The corpus had {_format_count(totals[0], f'non-empty {unit}')}, with "
            f"{_format_count(totals[1], 'token')} after preprocessing."
        )
    if added_count:
        yield f"The model was later updated with {_format_count(added_count, f'more {unit}')}."


def _describe_vocabulary(model: TopicModel, provenance: Mapping[str, Any]) -> Iterator[str]:
    if model.tokenizer_ is None:
        yield "The input was a document-term matrix."
    else:
        yield f"Preprocessing consisted of {_join_items(_list_steps(model.tokenizer_))}."
    word_count, unit, limits = len(model.vocabulary_), _get_unit(model), []
    if provenance.get("min_df", 0) > 1:
        limits.append(f"at least {provenance['min_df']:,}")
    if "max_df" in provenance:
        limits.append(f"at most {provenance['max_df']:,}")
    sentence = f"The vocabulary had {_format_count(word_count, 'word')}"
    if is_capped := word_count >= provenance.get("max_words", word_count + 1):
        sentence += ", the most frequent"
    if limits:
        sentence += " of those" if is_capped else ", all"
        sentence += f" occurring in {_join_items(limits)} {unit}s"
    yield f"{sentence}."


def _list_steps(tokenizer: Tokenizer) -> list[str]:
    languages = [code for code, _ in tokenizer.stop_lists] or [tokenizer.language]
    stop_count = len(tokenizer.all_stop_words) + len(tokenizer.stop_patterns)
    steps = {
        f"splitting into passages of at most {tokenizer.passage_words} words": (
            tokenizer.passage_words
        ),
        "tokenization by a custom function": tokenizer.custom,
        f"tokenization (language: {', '.join(languages)})": not tokenizer.custom,
        f"joining {_format_count(len(tokenizer.phrases), 'phrase')}": tokenizer.phrases,
        "marking negated words": tokenizer.rules.negation_prefix,
        "lemmatization": tokenizer.lemmas,
        f"removal of {_format_count(stop_count, 'stop word')}": stop_count,
    }
    return [step for step, is_applied in steps.items() if is_applied]


def _describe_settings(model: TopicModel, provenance: Mapping[str, Any]) -> Iterator[str]:
    arguments, size_name = model.get_settings(), model._size_parameter
    is_automatic = size_name == "max_topics" or arguments[size_name] is None
    yield (
        f"The fitted model had {_describe_sizes(model.hierarchy_.sizes)}, "
        f"{'as determined from the data' if is_automatic else 'as specified in advance'}."
    )
    for name, sentence in FEATURE_SENTENCES.items():
        if (value := provenance.get(name, arguments.get(name))) is None:
            continue
        if name in PRETRAINED_ARGUMENTS:
            yield sentence.format(describe_pretrained_source(value))
        else:
            yield sentence.format(value if isinstance(value, str) else ", ".join(map(str, value)))
    if model.seed_words_:
        groups = (f"{topic}: {', '.join(words)}" for topic, words in model.seed_words_.items())
        yield f"Seed words guided the fit ({'; '.join(groups)})."
    arguments["random_state"] = provenance.get("seed", arguments["random_state"])
    omitted = {*MACHINE_ARGUMENTS, *FEATURE_SENTENCES, *model._get_unused_params()}
    settings = (
        f"{name}={value!r}" if isinstance(value, str) else f"{name}={value}"
        for name, value in arguments.items()
        if name not in omitted and isinstance(value, str | Real | Sequence)
    )
    yield f"The settings were {', '.join(settings)}."


def _describe_edits(view: View) -> Iterator[str]:
    edits = view.edits
    counts = Counter(EDIT_NOUNS[type(edit)] for edit in edits.steps if type(edit) in EDIT_NOUNS)
    counts["hidden topic"] = len(edits.hidden)
    if changes := [_format_count(count, noun) for noun, count in counts.items() if count]:
        yield (
            f"We then edited the topics ({_join_items(changes)}), which left "
            f"{_describe_sizes(view.sizes)}."
        )
    if counts["split"]:
        yield "A split is a fit of latent Dirichlet allocation to one topic's expected word counts."
    if edits.hidden:
        yield (
            f"Hidden topics account for {1 - view.shares[0].sum():.1%} of the tokens, and the "
            "other shares were not renormalized."
        )
    ids = [topic for level in range(len(view.sizes)) for topic in view.get_ids(level)]
    if name_count := sum(topic in edits.names for topic in ids):
        yield f"We assigned {_format_count(name_count, 'name')}."
    if name_count < len(ids):
        yield "A topic without a name is labeled by its most distinctive words."


def _describe_coding(model: TopicModel, corpus: Corpus) -> Iterator[str]:
    unit = _get_unit(model)
    yield (
        f"The codebook covers {_format_count(len(corpus), unit)}"
        f"{_describe_selection(corpus.read_options)}, each assigned to its largest topic unless "
        "it is empty or that topic is hidden."
    )


def _describe_versions(versions: Mapping[str, str] | None) -> str:
    if not versions:
        return f"The results were exported with sawtopic {__version__}."
    libraries = [f"{name} {version}" for name, version in versions.items() if name != "sawtopic"]
    sentence = f"The fit used sawtopic {versions['sawtopic']} ({', '.join(libraries)})"
    if versions["sawtopic"] != __version__:
        sentence += f", and the export used sawtopic {__version__}"
    return f"{sentence}."


def _describe_sizes(sizes: Sequence[int]) -> str:
    topics = _format_count(sizes[0], "topic")
    if len(sizes) == 1:
        return topics
    if len(sizes) == 2:
        return f"{topics} in {_format_count(sizes[1], 'theme')}"
    return f"{topics} under levels of {_join_items(list(map(str, sizes[1:])))} themes"


def _describe_selection(read_options: Mapping[str, Any]) -> str:
    return f" (selected by {read_options['where']})" if "where" in read_options else ""


def _get_unit(model: TopicModel) -> str:
    return "passage" if model.tokenizer_ and model.tokenizer_.passage_words else "document"


def _format_count(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def _join_items(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
