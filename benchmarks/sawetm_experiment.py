"""The SawETM paper's experiments: perplexity and topic quality by depth, clustering, and figures.

python benchmarks/sawetm_experiment.py run results/depth
python benchmarks/sawetm_experiment.py run results/peers --peers
python benchmarks/sawetm_experiment.py report results/depth
"""

from __future__ import annotations

import argparse
import gzip
import json
import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import Any

import adapters
import numpy as np
import polars as pl
from compare import load_yardstick
from experiments import (
    Job,
    create_parser,
    draw_series,
    print_summary,
    read_results,
    run_jobs,
    save_figure,
)
from matplotlib.figure import Figure

import sawtopic
from sawtopic import metrics, plots
from sawtopic.metrics.tree import compute_duplicate_mask
from sawtopic.models import MODELS

WIDTHS = (256, 224, 192, 160, 128, 112, 96, 80, 64, 56, 48, 40, 32, 16, 8)
MIN_WIDTH = 8
PASSAGE_TOKENS, HELD_OUT_FRACTION = 1024, 0.2
# By label: the model's name and settings.
DEPTH_MODELS = {
    "SawETM": ("sawetm", "solver=vae,recipe=paper"),
    "DETM": ("detm", "recipe=paper"),
    "DNTM": ("dntm", "recipe=paper"),
    "WHAI": ("whai", "recipe=paper"),
    "PGBN": ("pgbn", ""),
    "SawETM, EM": ("sawetm", ""),
    "SawETM, tuned": ("sawetm", "solver=vae"),
    "DETM, tuned": ("detm", ""),
    "DNTM, tuned": ("dntm", ""),
    "WHAI, tuned": ("whai", ""),
}
FIGURE_MODEL = "sawetm:256,64,16:solver=vae,recipe=paper"
PEER_MODELS = {
    "SawETM": FIGURE_MODEL,
    "TopMost SawETM": "topmost:256,64,16",
    "LDA": "lda:64",
    "ETM": "etm:64:recipe=paper",
    "TopMost ETM": "topmost-etm:64",
    "AVITM": "avitm:64:recipe=paper",
    "TopMost ProdLDA": "topmost-prodlda:64",
}


def iter_model_specs(options: argparse.Namespace) -> Iterator[tuple[str, str]]:
    """Yield each label with its model specifications."""
    if options.peers:
        for label, spec in PEER_MODELS.items():
            setting = ":passes" if label.startswith("TopMost") else ",n_epochs"
            is_shortened = options.epochs and label != "LDA"
            yield label, spec + (f"{setting}={options.epochs}" if is_shortened else "")
        return
    widths = [str(max(width // options.width_divisor, MIN_WIDTH)) for width in WIDTHS]
    for depth in options.depths:
        for label, (name, settings) in DEPTH_MODELS.items():
            epochs = f",n_epochs={options.epochs}" if options.epochs and "paper" in settings else ""
            yield label, f"{name}:{','.join(widths[:depth])}:{settings}{epochs}"


def iter_jobs(options: argparse.Namespace) -> Iterator[Job]:
    for seed, corpus in product(range(options.seeds), options.corpora):
        for label, spec in iter_model_specs(options):
            if not options.models or label in options.models:
                # WHAI's sampler and the tuned recipe's initialization run on the CPU.
                prefers_gpu = "=paper" in spec and "whai" not in spec
                yield Job(measure_model, corpus, spec, seed, label, prefers_gpu)


def load_task(yardstick: ModuleType, shared: Path, name: str) -> Any:
    """Load a yardstick task, or else a corpus with HELD_OUT_FRACTION of its tokens held out."""
    if (shared / "bench" / f"{name}.npz").exists():
        return yardstick.load(name)
    with gzip.open(shared / "corpora" / f"{name}.jsonl.gz") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    if name == "novels":
        texts = [
            " ".join(words[start : start + PASSAGE_TOKENS])
            for words in map(str.split, texts)
            for start in range(0, len(words), PASSAGE_TOKENS)
        ]
    corpus = sawtopic.Corpus(texts)
    empty_counts = corpus.counts[:0]
    parts = metrics.split_tokens(corpus.counts, HELD_OUT_FRACTION)
    return yardstick.Task(corpus.vocabulary, *parts, empty_counts, empty_counts, np.empty(0))


def fit_job(job: Job, task: Any, options: argparse.Namespace) -> adapters.FitResult:
    name, sizes, settings = adapters.parse_model_spec(job.model)
    if name in adapters.PEERS:
        return adapters.PEERS[name](task.fit, sizes, job.seed, **settings)
    model, start = MODELS[name](sizes, random_state=job.seed, n_jobs=1), time.perf_counter()
    if "device" in model.get_params():
        model.set_params(device=options.device)
    model.set_params(**settings).fit(sawtopic.Corpus(task.fit, vocabulary=task.vocabulary))
    seconds = time.perf_counter() - start
    if (job.model, job.seed) == (FIGURE_MODEL, 0):
        model.save(options.directory / f"{job.corpus}.sawtopic")
    result = adapters.FitResult(seconds, model.hierarchy_.topic_words, model.transform)
    if name == "avitm":
        result.perplexity = partial(metrics.heldout_perplexity, model)
    return result


def measure_model(job: Job, options: argparse.Namespace) -> dict[str, Any]:
    yardstick = load_yardstick(options.shared)
    task = load_task(yardstick, options.shared, job.corpus)
    result, scores = fit_job(job, task, options), {}
    splits = {"heldout": (task.fit, task.heldout), "completion": (task.seen, task.unseen)}
    for column, (observed, heldout) in splits.items():
        if result.perplexity and heldout.nnz:
            scores[column] = result.perplexity(observed, heldout)
        elif heldout.nnz:
            mixtures = result.infer(observed)
            scores[column] = yardstick.perplexity(heldout, mixtures, result.topic_words[0])
    if len(task.labels):
        mixtures = result.infer(task.seen + task.unseen)
        scores["ac"], scores["nmi"] = yardstick.clustering(mixtures, task.labels)
    presence, top_words = (
        yardstick.presence(task),
        list(map(yardstick.top_words, result.topic_words)),
    )
    qualities = [yardstick.topic_quality(presence, level) for level in result.topic_words]
    twins = [compute_duplicate_mask(level, level).sum(axis=1) > 1 for level in top_words]
    return scores | {
        "depth": len(top_words),
        "seconds": result.seconds,
        "quality": qualities[0]["quality"],
        "level_quality": [level["quality"] for level in qualities],
        "twins": float(np.concatenate(twins).mean()),
        "top_level_words": [
            " ".join(task.vocabulary[word] for word in topic[:8]) for topic in top_words[-1][:8]
        ],
    }


def draw_depths(results: pl.DataFrame) -> Figure:
    """Plot level 0's scores by the number of levels, and each level of the deepest models."""
    max_depth = results["depth"].max()
    levels = results.filter(depth=max_depth).with_columns(level=list(range(max_depth)))
    panels = [
        (results, "depth", "heldout", "Number of levels", "Held-out perplexity"),
        (results, "depth", "quality", "Number of levels", "Quality of level 0"),
        (levels.explode("level", "level_quality"), "level", "level_quality", "Level", "Quality"),
    ]
    figure = Figure(figsize=(9, 3.3), layout="constrained")
    for axes, (rows, x, y, x_label, title) in zip(figure.subplots(1, 3), panels, strict=True):
        for label in DEPTH_MODELS:
            if label in results["label"]:
                draw_series(axes, rows.filter(label=label), x, y, label)
        axes.set(xlabel=x_label, title=title, xticks=rows[x].unique().sort()[:: 1 + (x == "level")])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure


def write_report(options: argparse.Namespace) -> None:
    results = read_results(options)
    columns = ["heldout", "completion", "quality", "twins", "ac", "nmi"]
    print_summary(results, ["corpus", "label", "depth"], [c for c in columns if c in results])
    for [corpus], rows in results.group_by("corpus"):
        if not options.peers:
            save_figure(draw_depths(rows), options.directory / f"{corpus}-depth.png")
        for row in rows.filter(seed=0, depth=rows["depth"].max()).iter_rows(named=True):
            print(f"\n{corpus}, {row['label']}, top level:", *row["top_level_words"], sep="\n")
    for path in options.directory.glob("*.sawtopic"):
        model = sawtopic.load(path)
        figures = {
            "tree": plots.tree(model, "L2_00", depth=3),
            "words": plots.word_embeddings(model),
            "topics": plots.topic_embeddings(model),
        }
        for name, figure in figures.items():
            save_figure(figure, path.with_name(f"{path.stem}-{name}.png"))


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--corpora", nargs="+", default=["20ng", "r8"])
    parser.add_argument("--peers", action="store_true", help="compare with TopMost, not by depth")
    parser.add_argument("--models", nargs="+", choices=DEPTH_MODELS | PEER_MODELS)
    parser.add_argument("--depths", type=int, nargs="+", default=[1, 3, 5, 15])
    parser.add_argument("--width-divisor", type=int, default=1, help="of the paper's level sizes")
    parser.add_argument("--epochs", type=int, help="of the paper recipe and of TopMost")
    options = parser.parse_args()
    if options.action == "run":
        run_jobs(iter_jobs(options), options)
    else:
        write_report(options)


if __name__ == "__main__":
    main()
