"""The ``Corpus`` class: a document-term matrix with aligned ids, metadata and texts."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy import sparse

from sawtopic.corpus import passages, row_filter
from sawtopic.corpus.boilerplate import count_boilerplate
from sawtopic.corpus.columns import convert_to_table, deduplicate_names
from sawtopic.corpus.counting import CountBatch, count_words, restrict_to_vocabulary
from sawtopic.corpus.inputs import (
    PairCounts,
    convert_documents,
    get_index_labels,
    get_pandas_index,
    make_id_series,
    pad_columns,
    validate_vocabulary,
)
from sawtopic.corpus.pruning import DocumentFrequencyCounter, PruningLimits
from sawtopic.corpus.summaries import find_removed_words, summarize_corpus
from sawtopic.corpus.texts import Texts
from sawtopic.corpus.thread_pool import check_thread_pool
from sawtopic.corpus.tokenizer import TokenizeFunction, Tokenizer
from sawtopic.corpus.tokenizer_builder import build_tokenizer
from sawtopic.corpus.validation import reject_options, validate_embeddings, validate_rows
from sawtopic.corpus.word_lists import find_stop_columns, resolve_vocabulary
from sawtopic.errors import InputError
from sawtopic.stores.counts import (
    CountFile,
    Counts,
    compute_column_sums,
    compute_row_sums,
    iter_count_chunks,
    load_counts,
    stack_counts,
)

MAX_WORDS = 20_000
CACHED_ATTRIBUTES = ("counts", "ids", "documents", "word_totals")  # loaded on first access


class Corpus:
    """A document-term matrix whose rows keep their ids, metadata and texts.

    Use :func:`read` for files, directories and data frames.

    Parameters
    ----------
    documents : iterable or matrix
        Texts or token lists (in a list, an array, or a pandas or polars series), a sparse or dense
        documents x words count matrix, or gensim's lists of (id, count) pairs. A missing text is
        an empty document.
    ids : iterable, optional
        One id per document, converted to a string. Defaults to the pandas index if there is one,
        else to the row index from 0.
    metadata : data frame or mapping of columns, optional
        One row per document.
    vocabulary : iterable of str or mapping, optional
        For a matrix, the column names. For texts, the words to count, which cannot be combined
        with ``min_df``, ``max_df`` or ``max_words``.
    language : str, optional
        ISO 639-1 code, such as ``"de"``, or several, such as ``"de,fr"``. Selects the stop words,
        case rules and lemmas. Detected from the texts by default.
    stop_words : iterable of str, optional
        Words to remove instead of the language's stop words. Pass ``[]`` to remove none.
    extra_stop_words : iterable of str, default=()
        Words to remove in addition to the stop words. Like ``stop_words``, ``phrases`` and
        ``vocabulary``, they are normalized as the texts are, and ``*`` is a wildcard.
    min_df : int or float, optional
        Minimum document frequency of a word: a number of documents or, as a float, a fraction.
        Duplicate texts count once. For texts, the default is 1 below 20 documents, 2 below 500,
        3 below 2,000, and otherwise 5.
    max_df : int or float, optional
        Maximum document frequency of a word, in the same units. No limit by default.
    max_words : int, "auto" or None, default="auto"
        Keep this many words with the highest document frequency. ``"auto"`` is 20,000 for texts
        and no limit for a matrix. None is no limit.
    phrases : bool or iterable of str, optional
        True to detect phrases such as ``new_york``, or a list of phrases. By default, only
        Chinese words that the segmenter splits into characters are joined; False disables that.
    lemmas : bool, default=False
        Whether to replace each word with its lemma. Requires the extra ``lemmas``.
    negation : bool, optional
        Whether "doesn't work" is counted as ``not_work``. By default, it is if the median text has
        at most 100 words and ``stop_words`` is not given.
    keep_boilerplate : bool, default=False
        Whether to count the headers, quoted replies, signatures and notices that repeat across
        documents. :meth:`find_boilerplate` lists them.
    passage_words : int, optional
        Split each document into passages of at most this many words, with one row per passage.
    tokenizer : callable or Tokenizer, optional
        A function from a text to its tokens, which replaces the built-in rules, or the
        ``tokenizer`` of another corpus, which supplies all tokenization settings.

    Attributes
    ----------
    counts : scipy.sparse.csr_matrix of shape (n_documents, n_words)
        The document-term matrix. A large corpus loads it from disk on first access.
    cells : Counts
        The same matrix, possibly on disk. ``cells[rows]`` loads only those rows.
    lengths : ndarray of shape (n_documents,)
        The number of counted tokens in each document.
    vocabulary : list of str
        The word of each column.
    has_words : bool
        False for a count matrix without column names.
    ids : list of str
        The id of each document.
    metadata : polars.DataFrame
        One row per document, or an empty frame.
    documents : polars.Series or None
        The texts or token lists, loaded on first access. None for a count matrix.
    tokenizer : Tokenizer or None
        The tokenization settings. None for a count matrix.
    unknown : ndarray of shape (n_documents,)
        The number of tokens per document that are neither stop words nor in the vocabulary.
    source_rows : ndarray or None
        For each passage, the index of its source document. None without ``passage_words``.
    embeddings : ndarray or None
        The vectors given to `add_embeddings`.
    choices : dict
        The detected or specified value of each reading and pruning option.
    read_options : dict
        The options that a model saves and applies to later inputs.
    pandas_index : pandas.Index or None
        Each row's label in the pandas input. None for any other input.

    Raises
    ------
    InputError
        If the documents or an option are invalid, or an option would have no effect.
    MissingExtraError
        If segmentation or lemmatization needs an extra that is not installed.

    Notes
    -----
    A count matrix keeps all its columns unless a language, stop words or a frequency limit is
    given.

    Examples
    --------
    >>> Corpus(["The red fox", "A red hen"]).vocabulary
    ['fox', 'hen', 'red']
    """

    cells: Counts
    lengths: np.ndarray
    vocabulary: list[str]
    _id_values: Sequence[Any] | pl.Series
    _has_string_ids: bool
    unpruned: tuple[list[str], np.ndarray, frozenset[str]] | None = None  # count matrices only
    embeddings: np.ndarray | None = None
    encoded: tuple[Any, np.ndarray] | None = None  # the last encoder that ran, and its result
    __iter__ = None  # otherwise ``__getitem__`` would make a corpus iterable

    def __init__(
        self,
        documents: Any,
        *,
        ids: Iterable[Any] | None = None,
        metadata: Any = None,
        vocabulary: Iterable[str] | None = None,
        language: str | None = None,
        stop_words: Iterable[str] | None = None,
        extra_stop_words: Iterable[str] = (),
        min_df: float | None = None,
        max_df: float | None = None,
        max_words: int | Literal["auto"] | None = "auto",
        phrases: bool | Iterable[str] | None = None,
        lemmas: bool = False,
        negation: bool | None = None,
        keep_boilerplate: bool = False,
        passage_words: int | None = None,
        tokenizer: TokenizeFunction | Tokenizer | None = None,
    ) -> None:
        is_stored = isinstance(documents, Texts | CountFile)
        content: Any = documents if is_stored else convert_documents(documents)
        words = None if vocabulary is None else validate_vocabulary(vocabulary)
        if isinstance(content, PairCounts):
            content = pad_columns(content.counts, len(words or ()))
        self._set_labels(
            content.shape[0], (get_index_labels(documents) if ids is None else ids), metadata
        )
        self.texts: Texts | None = None
        self.tokenizer: Tokenizer | None = None
        self.source_rows: np.ndarray | None = None
        self.choices: dict[str, Any] = {}
        self.read_options: dict[str, Any] = {}
        self.pandas_index = get_pandas_index(documents)
        if isinstance(series_name := getattr(documents, "name", None), str) and series_name:
            self.read_options = {"text_column": [series_name]}
        if not isinstance(content, pl.Series | Texts):
            if phrases or lemmas or negation or passage_words or tokenizer:
                raise InputError(
                    "phrases, lemmas, negation, passage_words and tokenizer need text, not counts."
                )
            self._set_counts(
                content, getattr(documents, "columns", None) if words is None else words
            )
            excluded_words = find_stop_columns(
                self.vocabulary, language, stop_words, extra_stop_words
            )
            if excluded_words is not None or (min_df, max_df, max_words) != (None, None, "auto"):
                word_limit = None if max_words == "auto" else max_words
                self._prune(
                    excluded_words or frozenset(),
                    PruningLimits(min_df or 0, 1.0 if max_df is None else max_df, word_limit),
                )
            return
        if words is not None:
            reject_options(
                "vocabulary lists the words to count",
                min_df=min_df is not None,
                max_df=max_df is not None,
                max_words=max_words != "auto",
            )
        if isinstance(tokenizer, Tokenizer):
            reject_options(
                "tokenizer is a Tokenizer, which has its own settings",
                language=language is not None,
                stop_words=stop_words is not None,
                extra_stop_words=bool(list(extra_stop_words)),
                phrases=phrases is not None,
                lemmas=lemmas,
                negation=negation is not None,
                keep_boilerplate=keep_boilerplate,
                passage_words=passage_words is not None,
            )
        limits = PruningLimits(min_df, max_df, MAX_WORDS if max_words == "auto" else max_words)
        texts = content if isinstance(content, Texts) else Texts.from_series(content)
        if not isinstance(tokenizer, Tokenizer):
            tokenizer = build_tokenizer(
                sample := texts.sample(),
                language=language,
                stop_words=stop_words,
                extra_stop_words=extra_stop_words,
                phrases=phrases,
                lemmas=lemmas,
                negation=negation,
                keep_boilerplate=keep_boilerplate,
                passage_words=passage_words,
                custom=tokenizer,
            )
            if words is not None:
                has_text = tokenizer.custom is None and sample.dtype == pl.String
                tokenizer, words = resolve_vocabulary(tokenizer, words, texts, has_text=has_text)
            del sample
        self.has_words, texts = True, self._set_texts(texts, tokenizer)
        batches: Iterable[CountBatch] = count_words(texts, tokenizer)
        if words is None:
            batches = counter = DocumentFrequencyCounter(batches, texts.distinct_mask)
            words, self.choices = counter.select_vocabulary(limits)
        self._store_counts(batches, words)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in CACHED_ATTRIBUTES:  # fits and tables read the stores, not the cached value
            raise AttributeError(f"Corpus.{name} is read-only. Create a new Corpus.")
        super().__setattr__(name, value)

    def __len__(self) -> int:
        return len(self._id_values)

    def __getitem__(self, key: Any) -> Corpus:
        """Select documents, keeping the vocabulary.

        Parameters
        ----------
        key : slice, sequence of int or boolean mask
            The rows to select. For one document, use ``corpus[[index]]``.

        Returns
        -------
        Corpus
            The selected rows, with their ids, metadata and texts.
        """
        rows = validate_rows(key, len(self))
        subset = self._copy_without_cache()
        subset.cells = row_filter.select_counts(self.cells, rows)
        subset.lengths, subset.unknown = self.lengths[rows], self.unknown[rows]
        subset._select_labels(rows)
        if self.source_rows is not None:
            subset.source_rows = self.source_rows[rows]
        if self.texts is not None:
            subset.texts = row_filter.select_texts(self.texts, rows)
        return subset

    def filter_rows(self, condition: pl.Expr | str) -> Corpus:
        """Select the documents for which ``condition`` is true, keeping the vocabulary.

        Parameters
        ----------
        condition : polars.Expr or str
            Such as ``pl.col("rating") <= 2`` or ``"rating <= 2 and country in ('FR', 'DE')"``.
            It can use the metadata columns, ``id`` and ``text``.

        Returns
        -------
        Corpus
            The matching rows, with their ids, metadata and texts.
        """
        subset = self[
            row_filter.find_documents(self.id_column, self.metadata, self.texts, condition)
        ]
        where = row_filter.describe_condition(condition, self.read_options.get("where"))
        subset.read_options = self.read_options | {"where": where}
        return subset

    def add_embeddings(self, embeddings: Any) -> Corpus:
        """Return a copy that has a vector per document, for every call that takes a corpus.

        Parameters
        ----------
        embeddings : array of shape (n_documents, n_dimensions)
            Passages need one row each, or one per source document. Zeros mean no embedding.
        """
        result = copy.copy(self)
        result.embeddings = validate_embeddings(embeddings, len(self), self.source_rows)
        return result

    def __repr__(self) -> str:
        return (
            f"Corpus({len(self):,} documents, {len(self.vocabulary):,} words, "
            f"{self.lengths.sum():,} tokens)"
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The number of documents and of words. Lets scikit-learn select a fold in one call."""
        return len(self), len(self.vocabulary)

    @property
    def id_column(self) -> pl.Series:
        """The ids as a polars series of strings.

        Built on first access, so that a count matrix needs no polars in a forked process.
        """
        check_thread_pool()
        if not (isinstance(self._id_values, pl.Series) and self._has_string_ids):
            self._id_values, self._has_string_ids = make_id_series(self._id_values), True
        return self._id_values

    @property
    def metadata(self) -> pl.DataFrame:
        """The metadata columns, with one row per document; an empty frame if there are none."""
        check_thread_pool()
        return pl.DataFrame() if self._metadata is None else self._metadata

    @metadata.setter
    def metadata(self, table: pl.DataFrame) -> None:
        self._metadata: pl.DataFrame | None = table

    @cached_property
    def counts(self) -> sparse.csr_matrix:
        """The document-term matrix in CSR format, loaded into memory on first access."""
        return load_counts(self.cells)

    @cached_property
    def ids(self) -> list[str]:
        """The id of each document."""
        return self.id_column.to_list()

    @cached_property
    def documents(self) -> pl.Series | None:
        """The texts or token lists, loaded on first access. None for a count matrix."""
        return None if self.texts is None else pl.concat(list(self.texts))

    @cached_property
    def word_totals(self) -> np.ndarray:
        """The total count of each word, with shape (n_words,)."""
        return compute_column_sums(self.cells)

    @property
    def unknown_share(self) -> float:
        """The fraction of tokens, excluding stop words, that are not in the vocabulary."""
        return float(self.unknown.sum() / max(self.unknown.sum() + self.lengths.sum(), 1))

    def summary(self, n_words: int = 20) -> dict[str, Any]:
        """Summarize the corpus and how it was read.

        Parameters
        ----------
        n_words : int, default=20
            The number of most frequent words to list.

        Returns
        -------
        dict
            The entries of ``choices``; the sizes ``documents``, ``empty_documents``,
            ``repeated_texts`` (copies of an earlier text), ``words``, ``tokens``, ``median_tokens``
            and ``unknown_share``; the tokenizer's ``language``, ``other_languages``,
            ``lemmas``, ``passage_words`` and numbers of ``stop_words`` and ``phrases``; the column
            names and types in ``metadata`` and ``metadata_types``; and ``commonest_words``, a
            mapping from word to count.
        """
        return summarize_corpus(self, n_words)

    def find_removed_words(self, n_words: int = 15) -> dict[str, dict[str, int]]:
        """List the most frequent removed words, grouped by the rule that removed them.

        Texts are tokenized again, so this takes about as long as building the corpus.

        Parameters
        ----------
        n_words : int, default=15
            The maximum number of words per rule.

        Returns
        -------
        dict of str to dict of str to int
            For each of the rules ``stop_words``, ``min_df``, ``max_df``, ``max_words`` and
            ``vocabulary`` that removed a word, a mapping from word to document frequency.
        """
        return find_removed_words(self, n_words, MAX_WORDS)

    def find_boilerplate(self, n_texts: int = 10) -> dict[str, dict[str, int]]:
        """List the most frequent boilerplate that was not counted, grouped by its kind.

        Parameters
        ----------
        n_texts : int, default=10
            The maximum number of texts per kind.

        Returns
        -------
        dict of str to dict of str to int
            For each of the kinds ``headers``, ``quotes``, ``signatures``, ``encoded_data`` and
            ``repeated_text`` that occurs, a mapping from text to its number of documents.
        """
        if self.texts is None or self.tokenizer is None:
            return {}
        return count_boilerplate(self.texts.iter_batches(), self.tokenizer.rules, n_texts)

    def recount(self, vocabulary: list[str], tokenizer: Tokenizer | None = None) -> Corpus:
        """Count the same documents with another vocabulary, such as a model's.

        Parameters
        ----------
        vocabulary : list of str
            The words to count. The columns of a count matrix are matched by word.
        tokenizer : Tokenizer, optional
            The tokenization settings. Defaults to those of this corpus.

        Returns
        -------
        Corpus
            A new corpus, or this one if the vocabulary and tokenizer are unchanged.
        """
        tokenizer = tokenizer or self.tokenizer
        if vocabulary == self.vocabulary and self.tokenizer in (None, tokenizer):
            return self
        result = self._copy_without_cache()
        if self.texts is None or tokenizer is None:
            result._reindex_columns(vocabulary)
        else:
            texts = result._set_texts(self.texts, tokenizer)
            result._store_counts(count_words(texts, tokenizer), vocabulary)
        return result

    def set_pandas_index(self, source: Any) -> None:
        """Set ``pandas_index`` from the input. Passages repeat the label of their document.

        Parameters
        ----------
        source : object
            The object that supplied the documents. If it has no index, the result is None.
        """
        index, rows = get_pandas_index(source), self.source_rows
        self.pandas_index = index if index is None or rows is None else index.take(rows)

    def _copy_without_cache(self) -> Corpus:
        result = copy.copy(self)
        for name in CACHED_ATTRIBUTES:
            vars(result).pop(name, None)
        return result

    def _reindex_columns(self, vocabulary: list[str]) -> None:
        """Match columns by word, without polars. Other words' tokens are added to ``unknown``."""
        indices = {word: index for index, word in enumerate(vocabulary)}
        targets = np.array([indices.get(word, -1) for word in self.vocabulary])
        sources = np.flatnonzero(targets >= 0)
        mapping = sparse.csr_matrix(
            (np.ones(len(sources), np.int32), (sources, targets[sources])),
            (len(targets), len(vocabulary)),
        )
        self.cells = stack_counts(
            (chunk @ mapping).sorted_indices() for chunk in iter_count_chunks(self.cells)
        )
        lengths = compute_row_sums(self.cells)
        self.unknown = np.maximum(self.lengths - lengths, 0)
        self.vocabulary, self.lengths = vocabulary, lengths

    def _select_labels(self, rows: np.ndarray) -> None:
        """Select ``rows`` of the ids, the metadata, the embeddings and the pandas index."""
        if self.embeddings is not None:
            self.embeddings = self.embeddings[rows]
        self.encoded = self.encoded and (self.encoded[0], self.encoded[1][rows])
        if isinstance(self._id_values, pl.Series):
            self._id_values = self.id_column.gather(rows)
        else:
            self._id_values = [self._id_values[row] for row in rows]
        if self._metadata is not None and self._metadata.width:
            self.metadata = self.metadata[rows]
        if self.pandas_index is not None:
            self.pandas_index = self.pandas_index.take(rows)

    def _set_labels(self, document_count: int, ids: Iterable[Any] | None, metadata: Any) -> None:
        if not document_count:
            raise InputError("There are no documents: the input is empty.")
        ids = range(document_count) if ids is None else ids
        self._id_values = ids if isinstance(ids, range | pl.Series) else list(ids)
        self._has_string_ids, self._metadata = False, None
        _check_length("ids", len(self), document_count, "documents")
        if metadata is not None:
            check_thread_pool()
            self.metadata = convert_to_table(metadata)
        if metadata is not None and self.metadata.width:
            _check_length("rows of metadata", self.metadata.height, document_count, "documents")

    def _set_counts(self, counts: Counts, names: Iterable[Any] | None) -> None:
        self.cells, self.lengths = counts, compute_row_sums(counts)
        self.has_words, self.unknown = names is not None, np.zeros(len(self), np.int64)
        self.vocabulary = validate_vocabulary(range(counts.shape[1]) if names is None else names)
        _check_length("words", len(self.vocabulary), counts.shape[1], "columns")

    def _prune(self, excluded_words: frozenset[str], limits: PruningLimits) -> None:
        if not self.has_words:
            raise InputError("Counts without a vocabulary cannot be pruned. Pass vocabulary.")
        candidates = np.flatnonzero([word not in excluded_words for word in self.vocabulary])
        frequencies = np.sum(
            [chunk.getnnz(axis=0) for chunk in iter_count_chunks(self.cells)], axis=0
        )
        self.unpruned, document_count = (self.vocabulary, frequencies, excluded_words), 0
        for batch in self._iter_batches(candidates):
            document_count += int(np.count_nonzero(batch.counts.getnnz(axis=1)))
        kept_indices, self.choices = limits.select_words(frequencies[candidates], document_count)
        self._store_counts(
            self._iter_batches(candidates),
            [self.vocabulary[word] for word in candidates[kept_indices]],
        )

    def _iter_batches(self, columns: np.ndarray) -> Iterator[CountBatch]:
        check_thread_pool()
        words = pl.Series(self.vocabulary)[columns]
        return (CountBatch(chunk[:, columns], words) for chunk in iter_count_chunks(self.cells))

    def _set_texts(self, texts: Texts, tokenizer: Tokenizer) -> Texts:
        """Store and return ``texts``, split into passages if ``tokenizer`` requires it."""
        if tokenizer.passage_words and self.source_rows is None:
            texts, rows = passages.split_into_passages(texts, tokenizer.passage_words)
            passage_numbers = np.arange(len(rows)) - np.searchsorted(rows, rows) + 1
            self.encoded = None
            self._select_labels(rows)
            source_columns = (self.id_column, pl.Series(passage_numbers))
            names = deduplicate_names(["source", "passage"], taken=self.metadata.columns)
            columns = {column.name: column for column in self.metadata}
            self.metadata = pl.DataFrame(dict(zip(names, source_columns, strict=True)) | columns)
            self._id_values = source_columns[0] + "/" + source_columns[1].cast(pl.String)
            self.source_rows = rows
        self.texts, self.tokenizer = texts, tokenizer
        return texts

    def _store_counts(self, batches: Iterable[CountBatch], vocabulary: list[str]) -> None:
        self.cells, self.unknown = restrict_to_vocabulary(batches, vocabulary)
        self.vocabulary, self.lengths = vocabulary, compute_row_sums(self.cells)


def _check_length(item_name: str, length: int, expected: int, unit: str) -> None:
    if length != expected:
        raise InputError(f"There are {length:,} {item_name} for {expected:,} {unit}.")
