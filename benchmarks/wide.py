"""Compare every model and feature with the fastest equivalent peer, and print Markdown tables.

python benchmarks/wide.py -o DIRECTORY [thousand headlines passages] [--only fits]

Each measurement runs in a new process, and is stored in DIRECTORY/CORPUS. The same command resumes
an interrupted run. To measure only sawtopic again, delete the files sawtopic.jsonl.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from bertopic_peer import DEFAULT_ENCODER
from compare import SHARED_DIRECTORY
from wide_jobs import MIN_GAIN, get_loss
from wide_runs import CORPORA, SCRIPT_DIRECTORY, MissingResultError, Runner

Rows = list[list[Any]]
Section = Iterator[Callable[[], Rows]]


class FitRow(NamedTuple):
    model: str
    settings: str
    peers: tuple[str, ...]
    metric: str = "perplexity"
    corpus: str | None = None  # the only one to which the row applies


LDA_PEERS = ("tomotopy-lda", "topica-lda", "gensim-lda", "sklearn-lda")
FIT_ROWS = {
    "SawETM": FitRow("sawetm", "", ("topmost",)),
    "SawETM, by NMI": FitRow("sawetm", "", ("topica-gsdmm",), "nmi", "headlines"),
    "LDA": FitRow("lda", "", LDA_PEERS),
    "CTM": FitRow("ctm", "", ("topica-ctm",)),
    "CTM, `prevalence=`": FitRow("ctm-prevalence", "", ("topica-stm",), corpus="thousand"),
    "DILN": FitRow("diln", "", ("topica-ctm",)),
    "HDP": FitRow("hdp", "", ("tomotopy-hdp", "topica-hdp")),
    "PGBN, Gibbs": FitRow("pgbn", "", ("tomotopy-lda", "topica-lda")),
    "PGBN, TLASGR": FitRow("pgbn", "solver=tlasgr", ("gensim-lda", "sklearn-lda")),
    "SawETM, vae": FitRow("sawetm", "solver=vae", ("topmost",)),
    "DETM": FitRow("detm", "", ("topmost",), corpus="thousand"),
    "DNTM": FitRow("dntm", "", ("topmost",), corpus="thousand"),
    "WHAI": FitRow("whai", "", ("topmost",), corpus="thousand"),
    "ETM": FitRow("etm", "", ("topmost-etm",), corpus="thousand"),
    "AVITM": FitRow("avitm", "", ("topmost-prodlda",)),
}
HIERARCHICAL_MODELS = ("sawetm", "pgbn", "detm", "dntm", "whai", "topmost")
COMMAND_PEERS = {
    "inspect": "scikit-learn",
    "fit": "gensim, pyLDAvis",
    "transform": "gensim",
    "evaluate": "gensim",
    "report": "gensim, pyLDAvis",
}
ENCODED_DOCUMENT_COUNT = 2000
TIME_COLUMNS = "s | MB | Peer | s | MB | Ratio"


def format_model_spec(runner: Runner, name: str, settings: str = "") -> str:
    sizes = runner.spec.sizes if name in HIERARCHICAL_MODELS else runner.spec.sizes.split(",")[0]
    return f"{name}:{'' if name in ('diln', 'hdp') else sizes}:{settings}"


def compare_fits(runner: Runner) -> Section:
    for label, row in FIT_ROWS.items():
        is_selected = row.model in (runner.options.models or [row.model])
        if is_selected and row.corpus in (None, runner.directory.name):
            yield partial(compare_fit, runner, label, row)


def compare_fit(runner: Runner, label: str, row: FitRow) -> Rows:
    """The peer's trial is the fastest of any peer that is within ``MIN_GAIN`` of the best score."""
    trials = [
        trial | {"peer": peer}
        for peer in row.peers
        for trial in runner.run_job(
            "run_peer_trials",
            format_model_spec(runner, peer),
            row.metric,
            runner.options.budget,
            is_peer=True,
        )
    ]
    max_loss = (1 + MIN_GAIN) * min(get_loss(trial, row.metric) for trial in trials)
    trials = [trial for trial in trials if get_loss(trial, row.metric) <= max_loss]
    peer = min(trials, key=lambda trial: trial["seconds"])
    spec, target = format_model_spec(runner, row.model, row.settings), get_loss(peer, row.metric)
    ours = runner.run_job(
        "run_sawtopic_trials", spec, row.metric, target, runner.spec.sizes.split(",")[0]
    )
    times = [trial["seconds"] for trial in ours if get_loss(trial, row.metric) <= target]

    def list_cells(trial: dict[str, Any]) -> list[Any]:
        return [trial["seconds"], trial["peak_mb"], trial[row.metric], f"{trial['quality']:.3f}"]

    passes = f"{peer['peer']} ({peer['passes']}" + ("\\*)" if peer["is_stopped_early"] else ")")
    match = [min(times), peer["seconds"] / min(times)] if times else ["never", "lost"]
    default_ratio = peer["seconds"] / ours[0]["seconds"]
    return [[label, *list_cells(ours[0]), passes, *list_cells(peer), default_ratio, *match]]


def compare_python(runner: Runner) -> Section:
    def compare_read() -> Rows:
        peer = runner.run_job("time_read", "sklearn", is_peer=True)
        return [
            build_row(
                "`read`", runner.run_job("time_read", "sawtopic"), {"pandas, CountVectorizer": peer}
            )
        ]

    def compare_operations() -> Rows:
        ours, *others = (
            runner.run_job("time_features", format_model_spec(runner, name), is_peer=name != "lda")
            for name in ("lda", *LDA_PEERS)
        )
        names = [peer.removesuffix("-lda") for peer in LDA_PEERS]
        peers = dict(zip(names, others, strict=True))
        return build_rows(ours, peers)

    yield compare_read
    yield compare_operations
    yield lambda: build_rows(runner.run_job("time_tree_features", runner.spec.sizes), {})


def compare_readers(runner: Runner) -> Section:
    yield lambda: build_rows(
        runner.run_job("time_readers", "sawtopic"),
        {"its parser, CountVectorizer": runner.run_job("time_readers", "sklearn", is_peer=True)},
    )


def compare_commands(runner: Runner) -> Section:
    path, output = runner.csv_path, runner.directory / "sawtopic"
    inputs, fit = [output, path], ["fit", path, "--topics", runner.spec.sizes, "--overwrite", "-o"]

    def write_to(name: str) -> list[Any]:
        return [*inputs, "-o", output / name, "--overwrite"]

    def compare_command(label: str, arguments: list[Any]) -> Rows:
        if label == "fit":  # compiles the kernels
            runner.time_command("warm-up", "-m", "sawtopic", *fit, output, "--max-words", 100)
        ours, peers = runner.time_command(label, "-m", "sawtopic", *arguments), {}
        if label in COMMAND_PEERS:
            script = [SCRIPT_DIRECTORY / "peer_script.py", label, path, runner.directory / "peer"]
            topic_count = runner.spec.sizes.split(",")[0]
            peers[COMMAND_PEERS[label]] = runner.time_command(
                label, *script, topic_count, is_peer=True
            )
        return [build_row(f"`{label}`", ours, peers)]

    for label, arguments in {
        "inspect": ["inspect", path],
        "fit": [*fit, output],
        "transform": ["transform", *write_to("new.parquet")],
        "evaluate": ["evaluate", *inputs],
        "report": ["report", *write_to("new.html")],
        "fit --prevalence --content": [
            *fit,
            output / "stm",
            "--prevalence=group",
            "--content=group",
        ],
        "regress": ["regress", *inputs, "--on=group"],
        "effects": ["effects", *inputs, "--formula=group"],
        "wording": ["wording", *inputs, "--topic=L0_01", "--by=group"],
        "export": ["export", *write_to("codebook.xlsx")],
        "validate": ["validate", *write_to("tasks")],
        "edit --merge": ["edit", output, "--merge=L0_02,L0_03"],
        "edit --split": ["edit", *inputs, "--split=L0_01"],
    }.items():
        yield partial(compare_command, label, arguments)


def compare_encoder(runner: Runner) -> Section:
    """From a CSV file to each text's topic, including imports and the loading of the encoder."""
    path, topic_count = runner.directory / "encoded.csv", runner.spec.sizes.split(",")[0]
    pl.read_csv(runner.csv_path, n_rows=ENCODED_DOCUMENT_COUNT).write_csv(path)
    encoder = runner.options.encoder

    def measure_library(python: str, name: str) -> dict[str, float]:
        arguments = [path, topic_count, f"--library={name}", f"--encoder={encoder}"]
        command = [python, SCRIPT_DIRECTORY / "bertopic_peer.py", *arguments]
        return runner.run_script(command, "encoder", is_peer=name != "sawtopic")

    def compare_stages() -> Rows:
        ours = measure_library(sys.executable, "sawtopic")
        peer = measure_library(runner.options.bertopic_python, "bertopic")
        ours["command"], command_mb = runner.time_command(
            "fit --encoder",
            *("-m", "sawtopic", "fit", path, "--topics", topic_count, f"--encoder={encoder}"),
            *("-o", runner.directory / "encoded", "--overwrite"),
        )
        peer["command"], peak = peer["text to topics"], "peak memory (MB)"
        labels = {
            "text to topics": f"Text to topics (NMI {ours['NMI']:.0f} and {peer['NMI']:.0f})",
            "encoding": "Encoding",
            "second fit": "Fit from embeddings",
            "command": "`sawtopic fit --encoder`",
        }
        return [
            build_row(
                label,
                [ours[stage], command_mb if stage == "command" else ours[peak]],
                {"BERTopic": [peer[stage], peer[peak]]},
            )
            for stage, label in labels.items()
        ]

    yield compare_stages


SECTIONS = {
    "fits": (
        compare_fits,
        "Default fit | s | MB | Score | Quality | Peer (passes) | s | MB | Score | Quality "
        "| Default's ratio | Ours to its score, s | Ratio",
    ),
    "python": (compare_python, f"Python | {TIME_COLUMNS}"),
    "commands": (compare_commands, f"Command | {TIME_COLUMNS}"),
    "encoder": (compare_encoder, f"Encoder | {TIME_COLUMNS}"),
    "readers": (compare_readers, f"`read` of | {TIME_COLUMNS}"),
}


def build_row(label: str, ours: list[float], peers: dict[str, list[float]]) -> list[Any]:
    """Compare with the fastest of ``peers``. Each result is (seconds, peak MB)."""
    if not peers:
        return [label, *ours, "", "", "", ""]
    peer = min(peers, key=lambda name: peers[name][0])
    return [label, *ours, peer, *peers[peer], peers[peer][0] / ours[0]]


def build_rows(ours: dict[str, Any], peers: dict[str, dict[str, Any]]) -> Rows:
    """Return a row per operation of ``ours``. A peer may lack an operation."""
    return [
        build_row(
            f"`{label}`", result, {name: own[label] for name, own in peers.items() if label in own}
        )
        for label, result in ours.items()
    ]


def format_cell(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell:.0f}" if 9.95 <= cell < 1e6 else f"{cell:.2g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("corpora", nargs="*", default=list(CORPORA))
    add("-o", "--output", type=Path, required=True, help="a directory for corpora and results")
    add("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    add("--models", nargs="+", help="default: all")
    add("--budget", type=float, default=100, help="the maximum seconds of one fit of a peer")
    add("--bertopic-python", default=sys.executable)
    add("--encoder", default=DEFAULT_ENCODER, help="hf:NAME, or a directory")
    add("--scale", type=float, default=1, help="a factor on the size of a new DIRECTORY's corpora")
    add("--stored-only", action="store_true", help="print the finished rows, and measure nothing")
    add("--shared", type=Path, default=SHARED_DIRECTORY)
    options = parser.parse_args()
    os.environ["SAWTOPIC_CACHE_MB"] = "0"  # an encoder must not reuse embeddings
    for name in options.corpora:
        runner = Runner(name, options)
        print(f"\n## {runner.spec.document_count * options.scale:,.0f} {runner.spec.title}")
        for section in filter(runner.spec.sections.__contains__, options.only):
            iter_comparisons, header = SECTIONS[section]
            print(f"\n| {header} |\n|---|" + "--:|" * header.count("|"))
            for compare in iter_comparisons(runner):
                with suppress(MissingResultError):
                    for row in compare():
                        print("|", " | ".join(map(format_cell, row)), "|", flush=True)


if __name__ == "__main__":
    main()
