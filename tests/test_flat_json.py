"""The multithreaded JSON Lines reader equals the general parser, or leaves the file to it."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from sawtopic import InputError
from sawtopic.corpus.readers import compression, json_records
from sawtopic.corpus.readers.contents import ReadOptions
from sawtopic.corpus.reading import read_contents
from sawtopic.corpus.string_codes import encode_strings

RECORDS = [
    {"text": f'café {row} "a"\n\U0001f600', "day": "2020-01-02", "n": row, "x": row / 2, "b": True}
    for row in range(40)
]
HEAD = "".join(json.dumps(record) + "\n" for record in RECORDS).encode()
REGULAR_LINES = [b"", b'{"text": null, "x": 3}\r\n', b'{"n": 1, "text": "\xc3\xa9"}']
IRREGULAR_LINES = [
    b'{"text": "a", "new": 1}',
    b'{"Text": "a"}',
    b'{"text": "a", "text": "b"}',
    b'{"text": "a", "n": 0.5}',
    b'{"text": "a", "n": true}',
    b'{"text": "a", "n": 12345678901234567890123}',
    b'{"text": "a", "day": 5}',
    b'{"text": "a", "n": {"m": 1}}',
    b'{"text": "a \\ud83d"}',
    b'{"text": "a \\ude00"}',
    b'{"text": "a\tb"}',
    b'{"text": "caf\xe9 cr\xe8me br\xfbl\xe9e"}',
    b'\n{"text": "a"}',
    b'{"text":\n"a"}',
    b'{"text": "a"} {"text": "b"}',
    b'"a"',
    b"null",
    b'{"text": "a',
    b'{"text": "a", "x": 9007199254740993}',
]


def read_table(path):
    try:
        contents, _ = read_contents(path, ReadOptions())
    except InputError as error:
        return pl.DataFrame({"error": [str(error)]})
    texts = pl.concat(list(contents.documents))
    return contents.metadata.with_columns(id=contents.ids, text=texts)


@pytest.mark.parametrize("line", REGULAR_LINES + IRREGULAR_LINES)
def test_the_result_equals_the_general_parser(tmp_path, monkeypatch, line):
    path, results = tmp_path / "records.jsonl", []
    path.write_bytes(HEAD + line)
    monkeypatch.setattr(compression, "CHUNK_BYTES", 1500)
    read_flat_records = json_records.read_flat_records

    def record_result(*arguments):
        results.append(read_flat_records(*arguments))
        return results[-1]

    monkeypatch.setattr(json_records, "read_flat_records", record_result)
    actual = read_table(path)
    monkeypatch.setattr(json_records, "read_flat_records", lambda *_: None)
    assert_frame_equal(actual, read_table(path))
    assert (results[0] is not None) == (line in REGULAR_LINES)


@pytest.mark.parametrize("size", [0, 1, 2, 20_000])
def test_string_codes_restore_the_strings(size):
    strings = pl.Series(np.random.default_rng(0).zipf(1.1, size)).cast(pl.String)
    codes, distinct = encode_strings(strings)
    assert distinct.gather(codes).equals(strings)
    assert len(distinct) == len(set(strings))
