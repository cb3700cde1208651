"""Splitting a table into text columns, an id column and metadata."""

from __future__ import annotations

from functools import partial

import polars as pl

from sawtopic.corpus import limits
from sawtopic.corpus.columns import detect_text_column, find_column, require_column
from sawtopic.corpus.readers.bibliographic_columns import (
    BibliographicColumns,
    clean_abstracts,
    find_bibliographic_columns,
)
from sawtopic.corpus.readers.contents import Contents, Source, Table
from sawtopic.corpus.readers.type_inference import MISSING_MARKERS, infer_types
from sawtopic.corpus.texts import Texts
from sawtopic.errors import InputError

TEXT_FLAG, ID_FLAG = "--text-column (text_column=)", "--id-column (id_column=)"


def convert_table(table: Table, source: Source) -> Contents:
    sample = _cast_categoricals(table.chunks.sample())
    if sample.is_empty():
        raise InputError(f"There are no documents in {source.name}.")
    bibliographic = find_bibliographic_columns(sample)
    text_columns = _select_text_columns(sample, bibliographic, source)
    id_candidates = _list_id_candidates(sample.columns, bibliographic, source)
    extract_documents = partial(
        _extract_documents,
        names=text_columns,
        abstract=bibliographic.abstract if bibliographic else None,
        is_untyped=table.is_untyped,
        source=source,
    )
    metadata_chunks = []
    for chunk in table.chunks:
        if (documents := extract_documents(chunk)).dtype == pl.String:
            long_texts = documents.filter(documents.str.len_bytes() > limits.MAX_FIELD_LENGTH)
            limits.check_field_length(max(long_texts.str.len_chars(), default=0), source.name)
        remaining = chunk.drop(set(text_columns) - set(id_candidates))
        # Copy, since a chunk from disk shares one buffer with the text, which must be freed.
        metadata_chunks.append(
            pl.read_ipc(remaining.write_ipc(None).getvalue())
            if table.chunks.is_on_disk
            else remaining
        )
    other_columns = pl.concat(metadata_chunks)
    # Formats without default ids define their own id column.
    is_required = source.options.id_column is not None or not len(table.default_ids)
    id_column = next(
        (name for name in id_candidates if is_required or _is_key(other_columns[name])), None
    )
    source.choices |= {"text_column": text_columns, "id_column": id_column}
    metadata = other_columns.drop(set(id_candidates) & {*text_columns, id_column})
    return Contents(
        Texts(table.chunks, extract_documents),
        table.default_ids
        if id_column is None
        else _convert_ids(_cast_categoricals(other_columns)[id_column]),
        infer_types(metadata, source, parse_numbers=table.is_untyped),
    )


def _cast_categoricals(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))


def _list_id_candidates(
    names: list[str], bibliographic: BibliographicColumns | None, source: Source
) -> list[str]:
    if source.options.id_column is not None:
        return [require_column(names, source.options.id_column, source.name, ID_FLAG)]
    if bibliographic:
        return bibliographic.id_candidates
    return [name] if (name := find_column(names, "id", source.name)) else []


def _is_key(column: pl.Series) -> bool:
    """Whether ``column`` has no missing and no repeated value."""
    if column.dtype == pl.String and column.str.strip_chars().is_in(MISSING_MARKERS).any():
        return False
    if column.dtype.is_float() and column.is_nan().any():
        return False
    return not column.has_nulls() and column.n_unique() == len(column)


def _select_text_columns(
    table: pl.DataFrame, bibliographic: BibliographicColumns | None, source: Source
) -> list[str]:
    names, requested = table.columns, source.options.text_columns
    if len(requested) == 1 and find_column(names, requested[0], source.name) is None:
        requested = requested[0].split(",")
    if requested:
        matches = (require_column(names, name, source.name, TEXT_FLAG) for name in requested)
        return list(dict.fromkeys(matches))
    if name := find_column(names, "text", source.name):
        return [name]
    return bibliographic.text if bibliographic else [detect_text_column(table, source.name)]


def _extract_documents(
    table: pl.DataFrame, names: list[str], abstract: str | None, is_untyped: bool, source: Source
) -> pl.Series:
    columns = _cast_categoricals(table[names])
    if columns.dtypes == [pl.List(pl.String)]:
        return columns.to_series()
    for column in columns:
        if column.dtype not in (pl.String, pl.Null):
            description = (
                "numbers" if column.dtype.is_numeric() else f"values of type {column.dtype}"
            )
            raise InputError(
                f'The column "{column.name}" of {source.name} has {description}, not text.'
            )
    if abstract is not None and abstract in names:
        columns = columns.with_columns(clean_abstracts(pl.col(abstract)))
    texts = pl.all().cast(pl.String)
    texts = texts.replace(list(MISSING_MARKERS), None) if is_untyped else texts
    if columns.width == 1:  # a concatenation would copy every text
        return columns.select(texts.fill_null("")).to_series()
    return columns.select(pl.concat_str(texts, separator="\n\n", ignore_nulls=True)).to_series()


def _convert_ids(column: pl.Series) -> pl.Series:
    """Restore integer ids, which pandas converts to floats if one is missing."""
    is_integer = column.dtype.is_float() and ((column % 1 == 0) & (column.abs() < 2**53)).all()
    return column.cast(pl.Int64) if is_integer else column
