"""Fit time by thread count, on the CPU against CUDA, and the serial fraction of a fit.

python benchmarks/devices.py threads 20ng sawetm:256,64,16 diln --threads 1 2 4 8 16
python benchmarks/devices.py cuda 20ng sawetm:256,64,16 sawetm:256,64,16:solver=vae
python benchmarks/devices.py serial 20ng sawetm:256,64,16 --documents 200000
"""

from __future__ import annotations

import argparse
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import adapters
import numpy as np
from compare import SHARED_DIRECTORY, load_yardstick, print_table
from scipy import sparse

from sawtopic import metrics
from sawtopic.inference.core.threads import ThreadPool
from sawtopic.models import MODELS


def draw_document_pairs(counts: sparse.csr_matrix, document_count: int) -> sparse.csr_matrix:
    """Return documents that are each the sum of two random rows."""
    rows = np.random.default_rng(0).integers(counts.shape[0], size=2 * document_count)
    entries = np.ones(len(rows), np.int32), rows, np.arange(0, len(rows) + 1, 2)
    return sparse.csr_matrix(entries, (document_count, counts.shape[0])) @ counts


def measure_serial_fraction(task, model_spec: str) -> dict[str, float]:
    """On one thread, time the maps that more threads would share, against the whole fit."""
    name, sizes, settings = adapters.parse_model_spec(model_spec)
    durations = []

    def time_map(pool, function, items):
        items, start = list(items), time.perf_counter()
        results = [function(item) for item in items]
        durations.append((len(items) > 1) * (time.perf_counter() - start))
        return results

    model = MODELS[name](*([sizes] if sizes else []), **settings, n_jobs=1)
    model.fit(task.fit[:300])  # loads the kernels
    with patch.object(ThreadPool, "map", time_map):
        start = time.perf_counter()
        model.fit(task.fit)
        seconds = time.perf_counter() - start
    return {"seconds": seconds, "serial, %": 100 * (1 - sum(durations) / seconds)}


def measure_threads(task, model_spec: str, thread_counts: list[int]) -> dict[str, float]:
    name, sizes, settings = adapters.parse_model_spec(model_spec)
    fits = [
        adapters.fit_sawtopic(name, task.fit, sizes, 0, **settings, n_jobs=n) for n in thread_counts
    ]
    seconds = {f"{n} threads, s": fit.seconds for n, fit in zip(thread_counts, fits, strict=True)}
    is_identical = all(np.array_equal(fit.topic_words[0], fits[0].topic_words[0]) for fit in fits)
    return seconds | {"identical": float(is_identical)}


def measure_cuda(task, model_spec: str) -> dict[str, float]:
    name, sizes, settings = adapters.parse_model_spec(model_spec)
    cpu, cuda, cuda_repeat = (
        adapters.fit_sawtopic(name, task.fit, sizes, 0, **settings, device=device)
        for device in ("cpu", "cuda", "cuda")
    )
    compute_perplexity = partial(metrics.heldout_perplexity, seen=task.seen, heldout=task.unseen)
    return {
        "cpu, s": cpu.seconds,
        "cuda, s": cuda_repeat.seconds,
        "cpu completion": compute_perplexity(cpu.model),
        "cuda completion": compute_perplexity(cuda.model),
        "cuda repeats exactly": float(
            np.array_equal(cuda.topic_words[0], cuda_repeat.topic_words[0])
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mode", choices=["threads", "cuda", "serial"])
    parser.add_argument("task")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--documents", type=int, help="fit this many pairs of documents instead")
    parser.add_argument("--shared", type=Path, default=SHARED_DIRECTORY)
    options = parser.parse_args()
    task = load_yardstick(options.shared).load(options.task)
    if options.documents:
        task = replace(task, fit=draw_document_pairs(task.fit, options.documents))
    measure = {
        "threads": partial(measure_threads, thread_counts=options.threads),
        "cuda": measure_cuda,
        "serial": measure_serial_fraction,
    }[options.mode]
    print_table({model_spec: measure(task, model_spec) for model_spec in options.models})


if __name__ == "__main__":
    main()
