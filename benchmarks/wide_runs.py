"""The corpora of ``wide.py``, and its measurements, which are stored as they finish."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from passages import write_passages
from processes import measure_process

SCRIPT_DIRECTORY = Path(__file__).parent


class CorpusSpec(NamedTuple):
    title: str
    source: str
    document_count: int
    sizes: str  # the topic count of each level
    sections: tuple[str, ...]


CORPORA = {
    "thousand": CorpusSpec(
        "news articles", "news2017", 1000, "24,8,3", ("fits", "python", "readers", "commands")
    ),
    "headlines": CorpusSpec(
        "headlines", "huffpost_headlines", 10_000, "48,12,4", ("fits", "python", "encoder")
    ),
    "passages": CorpusSpec(
        "passages of 300 words", "novels", 10_000, "48,12,4", ("python", "readers", "commands")
    ),
}


class MissingResultError(Exception):
    """The measurement failed, or is not stored and may not run."""


class Runner:
    """Measurements on one corpus. Those of the peers and of sawtopic are in separate files."""

    def __init__(self, name: str, options: argparse.Namespace) -> None:
        self.spec, self.options = CORPORA[name], options
        self.directory = options.output / name
        self.csv_path = self.directory / "texts.csv"
        if not (self.directory / "labels.npz").exists():
            self.directory.mkdir(parents=True, exist_ok=True)
            self._write_texts(round(self.spec.document_count * options.scale))
            measure_process(self._build_job_command("split_corpus"))

    def run_job(self, *arguments: object, is_peer: bool = False) -> Any:
        """Return the result of a method of ``wide_jobs.Jobs``."""
        return self.run_script(self._build_job_command(*arguments), arguments, is_peer)

    def run_script(self, command: list[Any], key: Any, is_peer: bool) -> Any:
        """Return the JSON on the last line of the output of ``command``."""
        return self._get_result(
            key, is_peer, lambda: json.loads(measure_process(command).output.splitlines()[-1])
        )

    def time_command(self, key: str, *arguments: object, is_peer: bool = False) -> list[float]:
        """Return the seconds and the peak MB of Python with ``arguments``."""
        return self._get_result(
            key, is_peer, lambda: measure_process([sys.executable, *arguments])[:2]
        )

    def _get_result(self, key: Any, is_peer: bool, measure: Callable[[], Any]) -> Any:
        path = self.directory / ("peers.jsonl" if is_peer else "sawtopic.jsonl")
        key, lines = json.dumps(key), path.read_text().splitlines() if path.exists() else []
        if key in (results := dict(map(json.loads, lines))):
            return results[key]
        if self.options.stored_only:
            raise MissingResultError
        print(self.directory.name, key, file=sys.stderr)
        try:
            result = measure()
        except RuntimeError as error:
            print(error, file=sys.stderr)
            raise MissingResultError from error
        with path.open("a") as file:
            print(json.dumps([key, result]), file=file)
        return result

    def _build_job_command(self, *arguments: object) -> list[Any]:
        script = SCRIPT_DIRECTORY / "wide_jobs.py"
        return [sys.executable, script, self.options.shared, self.directory, *arguments]

    def _write_texts(self, document_count: int) -> None:
        """Write the columns id, text, label and group, which alternates."""
        path = self.options.shared / "corpora" / f"{self.spec.source}.jsonl.gz"
        if self.spec.source == "novels":
            write_passages(path, document_count, 300, self.csv_path)
            table = pl.read_csv(self.csv_path)
        else:
            table = pl.read_ndjson(path).sample(document_count, seed=0)
        group = pl.format("g{}", pl.int_range(pl.len()) % 2)
        table.select("id", "text", "label", group=group).write_csv(self.csv_path)
