"""Option groups that several commands share."""

from __future__ import annotations

import pkgutil
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from sawtopic.errors import InputError

if TYPE_CHECKING:
    from sawtopic.corpus import Corpus
    from sawtopic.models import TopicModel

MODEL_FLAGS = {"epochs": "n_epochs"} | {
    name: name
    for name in (
        "solver",
        "word_vectors",
        "encoder",
        "prevalence",
        "content",
        "recipe",
        "batch_size",
        "learning_rate",
        "device",
    )
}


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    text_column: list[str] | None = None
    """The text column; repeat the option to join several. Default: the column used in the fit,
    else "text", else detected."""
    id_column: str | None = None
    """The id column. Default: the column used in the fit, else "id", else row numbers."""
    format: str | None = None
    """csv, excel, parquet, json, jsonl, lines, document, mallet, gibbslda, mm, uci, ldac, svmlight,
    npz, folder, octis or topmost. Default: detected, like the options below."""
    encoding: str | None = None
    """The text encoding, such as utf-8 or cp1251."""
    separator: str | None = None
    """The field separator: one character, or tab, comma, semicolon, bar or none."""
    header_row: int | None = None
    """The header's row number, or 0 if there is none."""
    sheet: str | None = None
    """The name or number of a workbook's sheet."""
    date_order: str | None = None
    """dmy or mdy, for dates such as 01/02/2024."""
    decimal: str | None = None
    """point or comma, for numbers such as 1,234."""
    vocabulary_file: Annotated[Path | None, Parameter(name="--vocabulary")] = None
    """For a count matrix: a file with one word per line."""
    first_index: int | None = None
    """For LDA-C and svmlight: the index of the first word, 0 or 1."""
    split: str | None = None
    """For an OCTIS or TopMost directory: train, test or all."""
    where: str | None = None
    """Use only the documents that match a condition, such as "rating <= 2 and lang = 'en'"."""
    embeddings: Path | None = None
    """A .npy file with a vector per document, instead of an encoder."""

    def read_corpus(self, source: Path, model: TopicModel | None = None, **options: Any) -> Corpus:
        """Read ``source``, in the vocabulary of ``model`` if it is given."""
        from sawtopic.corpus import read

        options |= {name: value for name, value in vars(self).items() if name != "embeddings"}
        corpus = model.read(source, **options) if model else read(source, **options)
        return corpus.add_embeddings(_read_array(self.embeddings)) if self.embeddings else corpus


@Parameter(name="*", group="Vocabulary")
@dataclass(frozen=True, kw_only=True)
class VocabularyOptions:
    language: str | None = None
    """A language code such as de, or several (de,fr), for the stop words. Default: detected."""
    stop_words: Path | None = None
    """A file of stop words that replace the language's list."""
    extra_stop_words: Path | None = None
    """A file of stop words to add to the language's list."""
    min_df: str | None = None
    """Keep words in at least this many documents (5), or this fraction of them (0.01)."""
    max_df: str | None = None
    """Keep words in at most this many documents (500), or this fraction of them (0.5)."""
    max_words: int | None = None
    """Keep at most this many words. Default: 20000."""
    phrases: Annotated[bool | None, Parameter(negative="--no-phrases")] = None
    """Find phrases such as new_york, and count each as one word."""
    phrase_list: Path | None = None
    """A file of custom phrases, one per line."""
    lemmas: bool = False
    """Lemmatize: count each word as its dictionary form."""
    negation: Annotated[bool | None, Parameter(negative="--no-negation")] = None
    """Count "doesn't work" as not_work. Default: for short texts."""
    keep_boilerplate: bool = False
    """Count the headers, quotes, signatures and notices that repeat across documents."""
    passage_words: int | None = None
    """Split each document into passages of at most this many words."""
    tokenizer: str | None = None
    """MODULE:FUNCTION, a custom function that splits a text into tokens."""

    def build_keywords(self) -> dict[str, Any]:
        from sawtopic.corpus.readers.decoding import read_text

        options = {name: value for name, value in vars(self).items() if value is not None}
        for name in options.keys() & {"stop_words", "extra_stop_words"}:
            options[name] = _read_stop_words(options[name])
        if options.pop("phrase_list", None) and self.phrase_list:
            if self.phrases is not None:
                flag = "--phrases" if self.phrases else "--no-phrases"
                raise InputError(f"Give {flag} or --phrase-list, not both.")
            options["phrases"] = re.findall(r"\S[^\r\n]*", read_text(self.phrase_list, None))
        options["tokenizer"] = import_tokenizer(self.tokenizer)
        for name in options.keys() & {"min_df", "max_df"}:
            options[name] = _parse_number(name, options[name])
        return options


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    model: str = "sawetm"
    """sawetm (hierarchical), diln (infers the number of topics and their correlations), hdp, ctm,
    lda, pgbn, whai, detm, dntm, etm or avitm."""
    topics: str | None = None
    """The number of topics: 64,16,4 for a tree, or the maximum for diln and hdp."""
    seed: int = 0
    """The random seed."""
    jobs: int | None = None
    """The number of threads for fitting. Default: all cores."""
    solver: str | None = None
    """For sawetm, em or vae; for pgbn, gibbs or tlasgr; else collapsed or mean-field."""
    word_vectors: str | None = None
    """For sawetm, detm and etm: a GloVe, word2vec or fastText file of initial embeddings, or
    hf:NAME to download a Hugging Face model."""
    encoder: str | None = None
    """A sentence encoder that guides the topics: hf:NAME to download one, or a directory."""
    prevalence: str | None = None
    """A formula of columns on which the topics' prior depends, such as "party + bs(day)"."""
    content: str | None = None
    """A column by whose groups or periods the topics' words vary."""
    recipe: str | None = None
    """The training recipe of a neural model: tuned, paper (as published) or paper-elbo."""
    epochs: int | None = None
    """The number of epochs of a neural model. Default: the recipe's."""
    batch_size: int | None = None
    """Documents per step of a neural model or a stochastic fit. Default: set by corpus size."""
    learning_rate: float | None = None
    """The learning rate of a neural model. Default: the recipe's."""
    device: str | None = None
    """Where to fit: auto, cpu or cuda. With auto, only a neural model uses a GPU."""

    def create_estimator(self, scheduler: str | None = None) -> TopicModel:
        """Create the unfitted model, and validate its parameters."""
        from sawtopic.models.registry import MODEL_CLASSES

        model = MODEL_CLASSES.get(self.model.lower())
        if model is None:
            raise InputError(f'No model "{self.model}". Models: {", ".join(MODEL_CLASSES)}.')
        settings = model().get_settings() | {"random_state": self.seed, "n_jobs": self.jobs}
        for flag, parameter in MODEL_FLAGS.items():
            if (value := getattr(self, flag)) is not None:
                if parameter not in settings:
                    raise InputError(f"The model {self.model} has no --{flag.replace('_', '-')}.")
                settings[parameter] = value
        if self.topics is not None:
            settings[model._size_parameter] = _parse_sizes(self.topics)
        estimator = model(**settings)
        estimator.validate_params(scheduler)
        return estimator


def _read_array(path: Path) -> Any:
    from numpy.lib.format import open_memmap

    try:
        return open_memmap(path, "r")
    except ValueError as error:
        raise InputError(f"{path} is not a .npy array of numbers: {error}") from error


def _parse_sizes(text: str) -> int | tuple[int, ...]:
    sizes = text.replace(",", " ").split()
    if not sizes or not all(size.isdecimal() for size in sizes):
        raise InputError(f'--topics takes integers such as 64,16,4, not "{text}".')
    return int(sizes[0]) if len(sizes) == 1 else tuple(map(int, sizes))


def _read_stop_words(path: Path) -> list[str]:
    """Read words separated by whitespace, commas or semicolons. "#" and "|" start a comment."""
    from sawtopic.corpus.readers.decoding import read_text

    text = re.sub(r"(?m)(?:^|\s)[#|](?:[ \t].*)?$", " ", read_text(path, None))
    return re.findall(r'[^\s,;"\u3001\uff0c\u060c]+', text)


def read_seed_words(path: Path) -> dict[str | int, list[str]]:
    """Read one topic per line: an optional "name:", then words separated by commas or spaces."""
    from sawtopic.corpus.readers.decoding import read_text

    groups: dict[str | int, list[str]] = {}
    for line_index, line in enumerate(filter(str.strip, read_text(path, None).splitlines())):
        name, _, word_list = line.rpartition(":")
        words = re.split(r"[,;\t]" if re.search(r"[,;\t]", word_list) else r"\s", word_list)
        groups.setdefault(name.strip() or line_index, []).extend(
            filter(None, map(str.strip, words))
        )
    return groups


def import_tokenizer(name: str | None) -> Callable[..., Any] | None:
    """Import MODULE:FUNCTION from an installed module or the working directory."""
    if name is None:
        return None
    sys.path.append("")  # last, so that a local file cannot shadow a library
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f'--tokenizer takes MODULE:FUNCTION, but "{name}" failed: {error}.'
        ) from error


def _parse_number(name: str, text: str) -> float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise InputError(f'--{name.replace("_", "-")} takes a number, not "{text}".') from None
