"""Run an experiment's fits in parallel, and append each result to a JSON Lines file.

A fit whose result is already in the file is skipped, so an interrupted experiment resumes.
"""

from __future__ import annotations

import argparse
import io
import json
import multiprocessing
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from compare import SHARED_DIRECTORY
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image


class Job(NamedTuple):
    measure: Callable[[Job, argparse.Namespace], dict[str, Any]]
    corpus: str
    model: str  # a specification, as in ``adapters``
    seed: int
    label: str
    prefers_gpu: bool = False


def create_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("action", choices=["run", "report"])
    parser.add_argument("directory", type=Path, help="of the results, models and figures")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--processes", type=int, default=os.cpu_count(), help="of one thread each")
    parser.add_argument("--gpu-processes", type=int, default=0, help="in addition to those")
    parser.add_argument("--shared", type=Path, default=SHARED_DIRECTORY)
    return parser


def run_jobs(jobs: Iterable[Job], options: argparse.Namespace) -> None:
    options.directory.mkdir(parents=True, exist_ok=True)
    completed = {(row["corpus"], row["model"], row["seed"]) for row in read_records(options)}
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
    context = multiprocessing.get_context("spawn")
    process_counts = {"cpu": options.processes, "cuda": options.gpu_processes}
    pools = {device: context.Pool(count) for device, count in process_counts.items() if count}
    for job in dict.fromkeys(jobs):
        if (job.corpus, job.model, job.seed) not in completed:
            device = "cuda" if job.prefers_gpu and "cuda" in pools else "cpu"
            pools[device].apply_async(
                run_job,
                (job, argparse.Namespace(**vars(options), device=device)),
                callback=lambda record: record and append_record(record, options),
            )
    for pool in pools.values():
        pool.close()
        pool.join()


def run_job(job: Job, options: argparse.Namespace) -> dict[str, Any] | None:
    start = time.perf_counter()
    try:
        scores = job.measure(job, options)
    except Exception:  # the other jobs continue, and a later run repeats this one
        print(*job[1:4], "failed:", traceback.format_exc(), file=sys.stderr)
        return None
    print(*job[1:4], f"{options.device}, {time.perf_counter() - start:.0f} s", file=sys.stderr)
    identity = {"corpus": job.corpus, "model": job.model, "seed": job.seed, "label": job.label}
    return identity | {"device": options.device} | scores


def append_record(record: dict[str, Any], options: argparse.Namespace) -> None:
    with (options.directory / "results.jsonl").open("a") as file:
        file.write(json.dumps(record) + "\n")


def read_records(options: argparse.Namespace) -> list[dict[str, Any]]:
    path = options.directory / "results.jsonl"
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def read_results(options: argparse.Namespace) -> pl.DataFrame:
    return pl.DataFrame(read_records(options), infer_schema_length=None)


def print_summary(results: pl.DataFrame, keys: list[str], columns: list[str]) -> None:
    """Print each group's mean and standard deviation over seeds."""
    summary = results.group_by(keys, maintain_order=True).agg(
        pl.len().alias("seeds"),
        *(
            statistic.round_sig_figs(4)
            for column in map(pl.col, columns)
            for statistic in (column.mean(), column.std().name.suffix(" sd"))
        ),
    )
    print(summary.write_csv(separator="\t"))


def draw_series(axes: Axes, results: pl.DataFrame, x: str, y: str, label: str) -> None:
    """Plot the mean over seeds, with error bars from the minimum to the maximum."""
    values = pl.col(y)
    series = results.group_by(x).agg(
        mean=values.mean(), below=values.mean() - values.min(), above=values.max() - values.mean()
    )
    positions, means, *errors = series.sort(x).to_numpy().T
    axes.errorbar(positions, means, abs(np.array(errors)), marker="o", markersize=3, label=label)


def save_figure(figure: Figure, path: Path) -> None:
    """Write a PNG with a palette, which is a third of the size."""
    figure.savefig(buffer := io.BytesIO(), dpi=110)
    Image.open(buffer).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(path)
