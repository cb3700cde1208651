"""The experiment of the DILN paper: DILN, the HDP and CTM over a range of topic priors.

python benchmarks/diln_experiment.py run results/diln
python benchmarks/diln_experiment.py report results/diln
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path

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
from scipy import sparse

import sawtopic
from sawtopic import plots
from sawtopic.metrics import split_tokens
from sawtopic.models import MODELS

TRUNCATION = 200
WORD_PRIORS = (0.01, 0.1, 0.5, 1.0)
MODEL_SPECS = {"DILN": f"diln:{TRUNCATION}", "HDP": f"hdp:{TRUNCATION}"}
MODEL_SPECS |= {f"CTM ({size})": f"ctm:{size}" for size in (20, 50, 150)}
PAIR_COUNT = 3

Split = tuple[sparse.csr_matrix, sparse.csr_matrix, sparse.csr_matrix]  # fit, seen, unseen


def load_huffington_post(shared: Path) -> Split:
    news = sawtopic.read(shared / "corpora" / "news2017.jsonl.gz")
    articles = news.documents.filter(news.metadata["label"] == "huffingtonpost.com")
    counts = sawtopic.Corpus(articles).counts
    is_test = np.random.default_rng(0).permutation(len(articles)) < len(articles) / 5
    return counts[~is_test], *split_tokens(counts[is_test], 0.5)


def iter_jobs(corpora: list[str], seed_count: int) -> Iterator[Job]:
    for seed, corpus, word_prior in product(range(seed_count), corpora, WORD_PRIORS):
        for label, model in MODEL_SPECS.items():
            yield Job(measure_model, corpus, f"{model}:word_prior={word_prior}", seed, label)


def measure_model(job: Job, options: argparse.Namespace) -> dict[str, float]:
    yardstick = load_yardstick(options.shared)
    if job.corpus == "huffington":
        fit, seen, unseen = load_huffington_post(options.shared)
    else:
        task = yardstick.load(job.corpus)
        fit, seen, unseen = task.fit, task.seen, task.unseen
    name, [size], settings = adapters.parse_model_spec(job.model)
    word_prior = float(settings["word_prior"])
    model = MODELS[name](size, word_prior=word_prior, random_state=job.seed, n_jobs=1)
    with warnings.catch_warnings(action="ignore", category=sawtopic.TruncationWarning):
        model.fit(fit)
    return {
        "word_prior": word_prior,
        "topic_count": model.n_topics_,
        "completion": yardstick.perplexity(unseen, model.transform(seen), model.components_),
    }


def print_pairs(model: sawtopic.DILN) -> None:
    pairs = model.correlated_pairs().select("correlation", "label", "other_label")
    print("\n| Correlation | Topic | Topic |\n|--:|---|---|")
    for correlation, label, other_label in [
        *pairs.head(PAIR_COUNT).rows(),
        *pairs.tail(PAIR_COUNT).rows(),
    ]:
        print(f"| {correlation:+.2f} | {label} | {other_label} |")


def draw_perplexities(results: pl.DataFrame) -> Figure:
    corpora = results["corpus"].unique(maintain_order=True)
    figure = Figure(figsize=(2 * len(corpora) + 3, 3), layout="constrained")
    [panels] = figure.subplots(1, len(corpora), squeeze=False)
    for axes, corpus in zip(panels, corpora, strict=True):
        for label in MODEL_SPECS:
            rows = results.filter(label=label, corpus=corpus)
            draw_series(axes, rows, "word_prior", "completion", label)
        axes.set(title=corpus, xlabel="Word prior", xscale="log")
        axes.set_xticks(WORD_PRIORS, [f"{word_prior:g}" for word_prior in WORD_PRIORS])
    panels[0].set_ylabel("Completion perplexity")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def write_report(options: argparse.Namespace) -> None:
    results = read_results(options)
    print_summary(results, ["corpus", "word_prior", "label"], ["completion", "topic_count"])
    save_figure(draw_perplexities(results), options.directory / "diln-perplexity.png")
    task = load_yardstick(options.shared).load("nyt")
    model = sawtopic.DILN(TRUNCATION).fit(sawtopic.Corpus(task.fit, vocabulary=task.vocabulary))
    print_pairs(model)
    save_figure(plots.topic_map(model), options.directory / "diln-map.png")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--corpora", nargs="+", default=["nyt", "nips", "huffington", "wikipedia"])
    options = parser.parse_args()
    if options.action == "run":
        run_jobs(iter_jobs(options.corpora, options.seeds), options)
    else:
        write_report(options)


if __name__ == "__main__":
    main()
