"""A multithreaded reader for large JSON Lines files whose records have the same scalar fields."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from sawtopic.corpus.chunked_table import ChunkedTable
from sawtopic.corpus.limits import check_table_size
from sawtopic.corpus.readers.compression import FileBytes
from sawtopic.stores.chunks import map_in_threads

MAX_EXACT_FLOAT = 2**53


class IrregularRecordError(ValueError):
    """The general parser would read a record differently, or report it as invalid."""


def read_flat_records(data: FileBytes, sample: pl.DataFrame) -> ChunkedTable | None:
    """Return None unless each line of ``data`` is a UTF-8 record that fits ``sample``'s schema."""
    import pyarrow as pa  # slow to import
    from pyarrow import json

    arrow_types: dict[object, object] = {
        pl.String: pa.string(),
        pl.Int64: pa.int64(),
        pl.Float64: pa.float64(),
        pl.Boolean: pa.bool_(),
    }
    if not all(dtype in arrow_types for dtype in sample.dtypes):
        return None
    schema = pa.schema([(name, arrow_types[dtype]) for name, dtype in sample.schema.items()])
    parse_options = json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")

    def parse_lines(lines: bytes) -> pl.DataFrame:
        line_count = lines.count(b"\n") + 1
        if not lines.startswith(b"{") or lines.count(b"\n{") + 1 != line_count:
            raise IrregularRecordError
        check_table_size(line_count, sample.width, len(lines), data.name)
        read_options = json.ReadOptions(use_threads=False, block_size=len(lines))
        table = json.read_json(pa.BufferReader(lines), read_options, parse_options)
        table.validate(full=True)  # the parser does not check UTF-8
        chunk = pl.DataFrame(table)
        floats = (column for column in chunk if column.dtype == pl.Float64)
        if len(chunk) != line_count or any((c.abs() >= MAX_EXACT_FLOAT).any() for c in floats):
            raise IrregularRecordError
        return chunk

    try:
        return ChunkedTable(map_in_threads(parse_lines, _split_lines(data), pl.thread_pool_size()))
    except (pa.ArrowException, IrregularRecordError):
        return None
    finally:
        pa.default_memory_pool().release_unused()


def _split_lines(data: FileBytes) -> Iterator[bytes]:
    """Yield chunks of whole lines, without the last line's terminator."""
    remainder = b""
    for chunk in data:
        if (end := chunk.rfind(b"\n")) >= 0:
            yield remainder + memoryview(chunk)[:end]
            remainder = chunk[end + 1 :]
        elif len(chunk) < len(data.head):
            remainder += chunk
        else:
            raise IrregularRecordError
    if remainder.strip():
        yield remainder
