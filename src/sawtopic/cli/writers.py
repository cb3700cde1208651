"""Writers of tables and figures."""

from __future__ import annotations

from collections.abc import Callable
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from sawtopic.errors import InputError
from sawtopic.results.csv_output import ChunkedTable, iter_table_chunks, write_csv
from sawtopic.stores.chunks import CHUNK_ROWS


def get_table_writer(path: Path) -> Callable[[ChunkedTable, Path], None]:
    writers = {".csv": write_csv, ".parquet": write_parquet}
    if path.suffix.lower() not in writers:
        raise InputError(f"The output must end in .csv or .parquet, not {path}.")
    return writers[path.suffix.lower()]


def write_parquet(table: ChunkedTable, path: Path) -> None:
    chunks = iter_table_chunks(table)
    first_chunk = next(chunks)
    source = register_io_source(lambda *_: chain([first_chunk], chunks), schema=first_chunk.schema)
    try:
        # Shares are float64 values, which do not compress.
        source.sink_parquet(path, compression="uncompressed", row_group_size=CHUNK_ROWS)
    except pl.exceptions.ComputeError as error:  # polars reports a full disk with this type
        raise OSError(str(error)) from error


def write_figure(draw: Callable[[], Any], file_format: str, path: Path) -> None:
    figure = draw()
    from matplotlib import pyplot  # after ``draw``, which names the extra if it is missing

    buffer = BytesIO()  # matplotlib's PDF backend can turn a failed write into an AttributeError
    with pyplot.rc_context({"pdf.fonttype": 42}):  # journals reject the default, Type 3
        figure.savefig(buffer, format=file_format, dpi=300)
    pyplot.close(figure)
    path.write_bytes(buffer.getvalue())
