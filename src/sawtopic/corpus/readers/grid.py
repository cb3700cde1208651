"""Conversion of rows of string cells to a table, with header detection."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from typing import Literal, NamedTuple

import polars as pl

from sawtopic.corpus.chunked_table import ChunkedTable
from sawtopic.corpus.columns import deduplicate_names, normalize_name
from sawtopic.corpus.limits import check_table_size
from sawtopic.corpus.readers.bibliographic_columns import is_bibliographic_header
from sawtopic.corpus.readers.contents import Source, Table
from sawtopic.corpus.readers.survey_headers import count_label_rows, has_subheader, merge_subheader
from sawtopic.corpus.readers.type_inference import MISSING_MARKERS
from sawtopic.errors import InputError

MAX_TITLE_ROWS, SAMPLE_ROW_COUNT, BATCH_ROW_COUNT = 20, 200, 20_000
NUMERIC_CELL = re.compile(r"\s*[-+]?[0-9][-+0-9.,/:TZ ]{0,40}\s*")
DIGITS = re.compile("[0-9]+")
VARIABLE_NAME = re.compile(r"[\w.]{1,60}")
HEADER_HINT = "Give the header's row with --header-row (header_row=), or 0 if there is none."

Row = Sequence[str]


class Record(NamedTuple):
    number: int  # 1-based, as in a spreadsheet
    line: int  # the line on which the record starts
    cells: Row


class Header(NamedTuple):
    row_index: int  # among the non-blank rows
    has_text_column: bool  # whether the row contains the text column's name, or is a known header


def count_nonblank_cells(row: Row) -> int:
    return len(row) - row.count("") - sum(map(str.isspace, row))


def find_header(rows: Sequence[Row], source: Source) -> Header:
    """Skip title rows, which fill only their first cell or under half of the columns."""
    width = Counter(map(len, rows[::-1])).most_common(1)[0][0]
    typical_count = Counter(map(count_nonblank_cells, rows[::-1])).most_common(1)[0][0]

    def is_title(row: Row) -> bool:
        return (
            len(row) < width
            or (typical_count > 1 and not count_nonblank_cells(row[1:]))
            or 2 * count_nonblank_cells(row) < typical_count
        )

    if has_subheader(rows):  # its header can be mostly blank
        return Header(0, True)
    candidates = range(min(len(rows), MAX_TITLE_ROWS))
    first_index = next((row_index for row_index in candidates if not is_title(rows[row_index])), 0)
    text_names = set(map(normalize_name, source.options.text_columns or ["text"]))
    named_index = next(
        (index for index in candidates if text_names & set(map(normalize_name, rows[index]))), None
    )
    # "text" can also be a value, as in a column of post types.
    if named_index is not None and (
        named_index <= first_index
        or (rows[named_index + 1 :] and _classify_first_row(rows[named_index:]) == "header")
    ):
        return Header(named_index, True)
    if is_bibliographic_header(rows[first_index]):
        return Header(first_index, True)
    if first_index and _is_short_header(rows[first_index - 1 :], source):
        first_index -= 1
    return Header(first_index, is_bibliographic_header(rows[first_index]))


def has_row_names(rows: Sequence[Row]) -> bool:
    """Whether each row has a unique first cell that the header omits, as R's write.table does."""
    header, *others = rows
    # Rows that are one cell wider can also end with a separator, or contain an unquoted one.
    if not others or any(len(row) != len(header) + 1 for row in others):
        return False
    row_names = {row[0] for row in others if row[0].strip()}
    if len(row_names) < len(others) or not any(row[-1].strip() for row in others):
        return False
    if len(header) == 1:
        return all(map(str.isdecimal, row_names))
    if normalize_name(header[0]) == "id" and any(" " in row[1] for row in others):
        return False
    return len(others) > 1 or others[0][0] == "1"


def _is_short_header(rows: Sequence[Row], source: Source) -> bool:
    """Whether the first row, which has fewer cells than the others, is a header, not a title."""
    first, *others = rows
    name_count = count_nonblank_cells(first)
    if len(first) >= len(others[0]) or 2 * name_count < count_nonblank_cells(others[0]):
        return False
    is_padded = not any(count_nonblank_cells(row[len(first) :]) for row in others)
    if not (is_padded or has_row_names(rows)) or _precedes_numeric_rows(others):
        return False
    if is_padded or others[0][0].isdecimal() or _classify_first_row(others) != "header":
        return name_count > 1 or (len(first) == 1 and bool(VARIABLE_NAME.fullmatch(first[0])))
    if len(first) > 1 and all(map(VARIABLE_NAME.fullmatch, first)):
        raise InputError(
            f'The row "{", ".join(first)[:60]}" of {source.name} has fewer cells than the rows '
            f"below it. It is a title, or a header above R's row names. {HEADER_HINT}"
        )
    return False


def _classify_first_row(rows: Sequence[Row]) -> Literal["header", "data", "ambiguous"]:
    """Classify the first row by comparing it with the other rows."""
    first, *others = rows
    columns = [
        [
            row[index]
            for row in others
            if row[index : index + 1] and row[index].strip() not in MISSING_MARKERS
        ]
        for index in range(len(first))
    ]
    numeric_matches = [
        NUMERIC_CELL.fullmatch(cell) is not None
        for cell, values in zip(first, columns, strict=True)
        if cell.strip() not in MISSING_MARKERS
        and sum(map(bool, map(NUMERIC_CELL.fullmatch, values))) > 0.7 * len(values)
    ]
    if not all(numeric_matches):
        return "header"
    has_prose = any(len(cell.split()) > 3 or len(cell.encode()) > 40 for cell in first)
    is_repeated = any(map(_resembles_column, first, columns))
    if (numeric_matches or is_repeated) and list(first) not in map(list, others):
        return "data" if has_prose else "ambiguous"
    return "ambiguous" if has_prose else "header"


def _resembles_column(cell: str, values: Sequence[str]) -> bool:
    """Whether ``cell`` occurs in ``values``, or differs from one of them only in its digits."""
    code = DIGITS.sub("0", cell)
    return cell in values or (code != cell and code in (DIGITS.sub("0", other) for other in values))


def _find_start_row(sample: Sequence[Record], source: Source) -> tuple[int, bool]:
    """Return the number of the table's first row, and whether that row is a header."""
    requested, rows = source.options.header_row, [record.cells for record in sample]
    if requested is not None:
        if not (isinstance(requested, int) and requested >= 0):
            raise InputError(
                f"--header-row (header_row=) takes a row number or 0, not {requested!r}."
            )
        return requested or 1, requested > 0
    header_index, has_text_column = find_header(rows, source)
    check_table_size(0, len(rows[header_index]), 0, source.name)
    if count_label_rows(rows[header_index:]) or has_row_names(rows[header_index:]):
        return sample[header_index].number, True
    kind, names = _classify_first_row(rows[header_index:]), rows[header_index]
    if len(names) == 1:  # with one column, only the form distinguishes a header from a title
        kind = "header" if re.fullmatch(r"[\w-]{1,20}", names[0].strip()) else "ambiguous"
    elif (
        kind == "header"
        and len(rows) > header_index + 3
        and _precedes_numeric_rows(rows[header_index + 1 :])
    ):
        kind = "ambiguous"
    if kind == "ambiguous" and not has_text_column:
        raise InputError(
            f"{source.name} seems to start with a title or with data, not a header: "
            f'"{", ".join(names)[:60]}". {HEADER_HINT}'
        )
    return sample[header_index].number, has_text_column or kind == "header"


def _precedes_numeric_rows(rows: Sequence[Row]) -> bool:
    """Whether the first row is non-numeric above numeric columns, so may be the real header."""
    first, *others = ([bool(NUMERIC_CELL.fullmatch(cell)) for cell in row] for row in rows)
    numeric = [all(column) for column in zip(*others, strict=False)]
    has_value = (cell.strip() not in MISSING_MARKERS for cell in rows[0])
    return bool(others) and not any(first) and any(map(all, zip(numeric, has_value, strict=False)))


def build_table(
    records: Iterable[Record], get_read_count: Callable[[], int], source: Source
) -> Table:
    """Build a table of strings. Rows are numbered from below the header, counting blank rows.

    ``get_read_count`` returns the amount of input consumed. A chunk ends when it increases.
    """
    records = (record for record in records if any(map(str.strip, record.cells)))
    sample = list(islice(records, SAMPLE_ROW_COUNT))
    if not sample:
        return Table(ChunkedTable(), [])
    start, has_header = _find_start_row(sample, source)
    records = (record for record in chain(sample, records) if record.number >= start)
    if has_header:
        header = next(records, None)
        if header is None or header.number != start:
            raise InputError(f"Row {start} of {source.name} is blank. {HEADER_HINT}")
        rows = [record.cells for record in sample if record.number >= start] or [header.cells]
        header_rows = rows[: 1 + count_label_rows(rows)]
        names = (
            merge_subheader(*header_rows[:2])
            if len(header_rows) > 1 and has_subheader(rows)
            else list(header.cells)
        )
        names = ["", *names] if has_row_names(rows) else names
        records = islice(records, len(header_rows) - 1, None)
        if len(names) > 1:  # concatenated files repeat their header
            records = (record for record in records if record.cells not in header_rows)
    else:
        names = [""] * max(len(record.cells) for record in sample)
    source.choices["header_row"] = start if has_header else 0

    return _build_rows(names, records, start - (not has_header), get_read_count, source)


def _build_rows(
    names: list[str],
    records: Iterable[Record],
    offset: int,
    get_read_count: Callable[[], int],
    source: Source,
) -> Table:
    check_table_size(0, len(names), 0, source.name)
    column_names = deduplicate_names(names)
    chunks, row_numbers = ChunkedTable(), pl.Series(dtype=pl.Int64)
    short_lines: list[int] = []
    for batch in _iter_batches(records, get_read_count):
        short_lines += [record.line for record in batch if len(record.cells) < len(names)]
        row_numbers.append(pl.Series([record.number - offset for record in batch], dtype=pl.Int64))
        check_table_size(len(row_numbers), len(names), get_read_count(), source.name)
        columns = zip(*(_pad_row(record, len(names), source) for record in batch), strict=True)
        series = [
            pl.Series(column_name, [cell or None for cell in cells], pl.String)
            for column_name, name, cells in zip(column_names, names, columns, strict=True)
            if name.strip() or any(cells)
        ]
        chunks.append(pl.DataFrame(series))
    if short_lines and names[-1].strip():
        warnings.warn(
            f"{len(short_lines):,} rows of {source.name}, from line {short_lines[0]}, have "
            "fewer cells than the header. Check for a note, or a line break outside "
            "quotation marks.",
            stacklevel=6,
        )
    return Table(chunks, row_numbers, is_untyped=True)


def _iter_batches(
    records: Iterable[Record], get_read_count: Callable[[], int]
) -> Iterator[list[Record]]:
    for _, group in groupby(records, lambda _: get_read_count()):
        while batch := list(islice(group, BATCH_ROW_COUNT)):
            yield batch


def _pad_row(record: Record, width: int, source: Source) -> Row:
    row = record.cells
    if len(row) == width:
        return row
    if count_nonblank_cells(row[width:]):
        raise InputError(
            f"Line {record.line} of {source.name} has {len(row)} cells, but the header has "
            f"{width}. A cell that contains the separator needs quotation marks."
        )
    return [*row, *[""] * width][:width]
