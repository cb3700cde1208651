"""The JSON and JSON Lines reader, for the layouts that pandas, R and web APIs write."""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain, count, groupby, islice
from typing import Any

import polars as pl

from sawtopic.corpus.chunked_table import ChunkedTable
from sawtopic.corpus.columns import convert_to_table, format_list, normalize_name
from sawtopic.corpus.inputs import make_id_series
from sawtopic.corpus.limits import (
    MAX_KEY_PATH_LENGTH,
    MAX_NESTING,
    check_file_size,
    check_table_size,
)
from sawtopic.corpus.readers.contents import Source, Table
from sawtopic.corpus.readers.decoding import DecodedText
from sawtopic.corpus.readers.file_format import SAMPLE_CHARACTER_COUNT, InputPath
from sawtopic.corpus.readers.flat_json import read_flat_records
from sawtopic.errors import InputError

SAMPLE_LINE_COUNT, MAX_FLAT_KEY_COUNT = 1000, 200
SEPARATOR_PATTERNS = (
    re.compile(r"[\s\ufeff]*"),
    re.compile(r"[\s,]*"),
)  # between values; array items
JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*"[^\n]*",?\s*["\]]')
LIST_OF_RECORDS = re.compile(r"\s*\[\s*\{")
# The capture group is a lone surrogate, as in a truncated tweet, which is invalid Unicode.
ESCAPE = re.compile(r"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..))")
Record = dict[str, Any]
Spellings = dict[str, str]  # the first spelling of each key, by normalized name


def is_json(file: InputPath) -> bool:
    """Whether the text is an array or an indented object."""
    return starts_with_json(file) and (
        file.sample_text.lstrip().startswith("[") or file.sample_lines[0] == "{"
    )


def starts_with_json(file: InputPath) -> bool:
    return JSON_START.match(file.sample_text) is not None


def parse_json(text: DecodedText, source: Source) -> Table:
    """Parse one value that contains all records, or a sequence of values with one record each."""
    is_array = not text.is_single_chunk and LIST_OF_RECORDS.match(text.head) is not None
    if not (text.is_single_chunk or is_array) and (table := _parse_flat_lines(text)):
        return table
    values: Iterator[tuple[Any, Any]] = _iter_values(text, is_array, source)
    first = list(islice(values, 2))
    unit = "Line" if len(first) > 1 and not is_array else "Item"
    values, is_json_lines = chain(first, values), source.choices.get("format") == "jsonl"
    if is_array:
        values = enumerate((value for _, value in values), 1)
    elif len(first) == 1 and (isinstance(first[0][1], list) or not is_json_lines):
        items, keys = _unwrap_records(first[0][1], source, 0)
        values = zip(keys or count(1), items, strict=False)
    table_chunks, ids, spellings = ChunkedTable(), pl.Series(dtype=pl.String), Spellings()
    for _, group in groupby(values, lambda _: text.read_count):
        names, items = map(list, zip(*group, strict=True))
        records = [
            _convert_record(item, f"{unit} {name} of {source.name}")
            for name, item in zip(names, items, strict=True)
        ]
        ids.append(make_id_series(names))
        keys = list(dict.fromkeys(key for record in records for key in record))
        check_table_size(len(ids), len({*keys, *spellings.values()}), text.read_count, source.name)
        table_chunks.append(convert_to_table(_build_columns(records, keys, spellings)))
    return Table(table_chunks, ids)


def _parse_flat_lines(text: DecodedText) -> Table | None:
    """Return None if the file needs the general parser, which is several times slower."""
    lines = text.head[:SAMPLE_CHARACTER_COUNT].split("\n", SAMPLE_LINE_COUNT)[:-1]
    try:
        records = list(map(json.loads, lines))
    except (ValueError, RecursionError):
        return None
    if text.encoding != "utf-8" or set(map(type, records)) != {dict}:
        return None
    keys = list(dict.fromkeys(key for record in records for key in record))
    if not 0 < len(keys) <= MAX_FLAT_KEY_COUNT or not all(map(str.isprintable, keys)):
        return None
    if any(isinstance(value, dict | list) for record in records for value in record.values()):
        return None
    sample = convert_to_table(_build_columns(records, keys, {}))
    if sample.columns != keys or (chunks := read_flat_records(text.data, sample)) is None:
        return None
    return Table(chunks, pl.int_range(1, sum(chunks.row_counts) + 1, eager=True).cast(pl.String))


def _iter_values(text: DecodedText, is_array: bool, source: Source) -> Iterator[tuple[int, Any]]:
    """Yield the starting line and value of each top-level value, or array item if ``is_array``."""
    decode, separator = json.JSONDecoder(strict=False).raw_decode, SEPARATOR_PATTERNS[is_array]
    newline = "\n" if "\n" in text.head else "\r"
    # No escape, number or keyword contains a comma or a newline, so chunking splits none.
    text_chunks = (
        ESCAPE.sub(lambda match: "?" if match[1] else match[0], text_chunk)
        for text_chunk in text.iter_chunks("\n\r,")
    )
    buffer, line, counted_offset = next(text_chunks, ""), 1, 0
    end = buffer.index("[") + 1 if is_array else 0
    while True:
        start = separator.match(buffer, end).end()  # type: ignore[union-attr]
        line, counted_offset = line + buffer.count(newline, counted_offset, start), start
        if is_array and buffer.startswith("]", start):
            is_array, separator, end = False, SEPARATOR_PATTERNS[False], start + 1
            continue
        try:
            value, end = decode(buffer, start)
        except RecursionError:
            raise _make_nesting_error(f"Line {line} of {source.name}") from None
        except ValueError as error:
            is_truncated = getattr(error, "pos", 0) == len(buffer) or "Unterminated" in str(error)
            # Doubling the buffer keeps the parse time of a long value linear in its length.
            additional_text = (
                "".join(_take_characters(text_chunks, len(buffer) - start)) if is_truncated else ""
            )
            if additional_text:
                buffer, counted_offset, end = buffer[start:] + additional_text, 0, 0
                check_file_size(len(buffer), source.name)
                continue
            if start == len(buffer) and not is_array:
                return
            raise InputError(
                f"Line {line} of {source.name} has an incomplete or invalid JSON value: {error}."
            ) from error
        yield line, value


def _take_characters(chunks: Iterator[str], character_count: int) -> Iterator[str]:
    for chunk in chunks:
        yield chunk
        if (character_count := character_count - len(chunk)) <= 0:
            return


def _unwrap_records(value: Any, source: Source, depth: int) -> tuple[list[Any], list[str] | None]:
    """Return the records in ``value``, and their ids if they are keyed by id."""
    if not isinstance(value, dict) or not value or depth > MAX_NESTING:
        return value if isinstance(value, list) else [value] * (value != {}), None
    children, text_names = list(value.values()), source.options.text_columns or ["text"]
    has_text_key = bool(
        {normalize_name(name.split(".")[0]) for name in text_names}
        & set(map(normalize_name, value))
    )
    if {"columns", "data"} <= value.keys() <= {"columns", "data", "index"}:
        return _parse_split_orientation(value, source)
    record_keys = [key for key, child in value.items() if _contains_records(child)]
    if record_keys and not has_text_key:
        if len(record_keys) > 1:
            raise InputError(
                f"{source.name} has records under {format_list(record_keys)}. Save only one list."
            )
        return _unwrap_records(value[record_keys[0]], source, depth + 1)
    if all(isinstance(child, list) for child in children):
        if len(set(map(len, children))) > 1:
            raise InputError(
                f"The lists in {source.name} differ in length, so they are not columns."
            )
        return [dict(zip(value, row, strict=True)) for row in zip(*children, strict=True)], None
    if all(isinstance(child, dict) for child in children):
        rows = list(dict.fromkeys(key for child in children for key in child))
        if has_text_key or (all(map(str.isdecimal, rows)) and not all(map(str.isdecimal, value))):
            check_table_size(len(rows), len(children), sum(map(len, children)), source.name)
            return [{name: child.get(row) for name, child in value.items()} for row in rows], rows
        return children, list(value)
    if not has_text_key and all(isinstance(child, str | None) for child in children):
        return children, list(value)
    return [value], None


def _contains_records(value: Any, depth: int = 2) -> bool:
    if isinstance(value, dict):  # as in {"response": {"docs": [...]}}
        return (
            depth > 0
            and "text" not in value
            and any(
                key in ("data", "docs", "documents", "hits", "items", "records", "results")
                and _contains_records(child, depth - 1)
                for key, child in value.items()
            )
        )
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _parse_split_orientation(value: Record, source: Source) -> tuple[list[Any], list[str] | None]:
    try:
        records = [dict(zip(map(str, value["columns"]), row, strict=True)) for row in value["data"]]
        pairs = zip(value.get("index", range(1, len(records) + 1)), records, strict=True)
        return records, [str(name) for name, _ in pairs]
    except (TypeError, ValueError) as error:
        raise InputError(f'The "columns" and "data" of {source.name} do not match.') from error


def _convert_record(value: Any, location: str) -> Record:
    """Convert ``value`` to a record. Nested objects become columns with dotted names."""
    is_token_list = isinstance(value, list) and all(isinstance(token, str) for token in value)
    if is_token_list or isinstance(value, str | None):
        return {"text": value}
    if not isinstance(value, dict):
        raise InputError(f"{location} is not a JSON object or a string.")
    if not any(isinstance(child, dict | list) for child in value.values()):
        return value
    level: list[Any] = [value]
    for _ in range(MAX_NESTING):
        children = (
            child for item in level for child in (item.values() if isinstance(item, dict) else item)
        )
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return dict(_flatten_record(value, "", location))
    raise _make_nesting_error(location)


def _flatten_record(record: Record, prefix: str, location: str) -> Iterator[tuple[str, Any]]:
    if len(prefix) > MAX_KEY_PATH_LENGTH:
        raise InputError(
            f'{location} has an object under the key path "{prefix[:50]}..." of {len(prefix):,} '
            f"characters; the limit is {MAX_KEY_PATH_LENGTH:,}. Shorten the keys."
        )
    dotted_keys = sorted(key for key in record if "." in key)
    for key, value in record.items():
        if isinstance(value, dict) and not _has_prefix(dotted_keys, f"{key}."):
            yield from _flatten_record(value, f"{prefix}{key}.", location)
        else:
            yield prefix + key, value


def _has_prefix(sorted_keys: list[str], prefix: str) -> bool:
    index = bisect_left(sorted_keys, prefix)
    return index < len(sorted_keys) and sorted_keys[index].startswith(prefix)


def _build_columns(
    records: list[Record], keys: list[str], spellings: Spellings
) -> dict[str, list[Any]]:
    """Merge keys that differ only in case into one column, unless a record has both."""
    columns: dict[str, list[Any]] = {}
    for key in keys:
        cells, first = (
            [record.get(key) for record in records],
            spellings.setdefault(normalize_name(key), key),
        )
        is_separate = first != key and any(key in record and first in record for record in records)
        name = key if is_separate else first
        if name in columns:
            pairs = zip(columns[name], cells, strict=True)
            cells = [new if old is None else old for old, new in pairs]
        columns[name] = cells
    return columns


def _make_nesting_error(location: str) -> InputError:
    return InputError(f"{location} is nested more than {MAX_NESTING} deep, which is the limit.")
