"""Fitting a corpus and writing the output directory, for ``fit`` and ``demo``."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sawtopic.cli.outputs import FIT_OUTPUT_FILES, check_outputs
from sawtopic.cli.terminal import (
    TREE_WORD_COUNT,
    describe_corpus,
    print_message,
    print_topics,
    report_progress,
)
from sawtopic.cli.topic_columns import append_topic_columns
from sawtopic.cli.writers import write_parquet
from sawtopic.files import Writer, attribute_errors_to, create_directory, reserve_path, write_files
from sawtopic.models.runtime import is_main_process, resolve_thread_count
from sawtopic.report import Report
from sawtopic.results import build_correlation_table, build_document_table, build_mixture_table
from sawtopic.results.csv_output import write_csv

if TYPE_CHECKING:
    from sawtopic.corpus import Corpus
    from sawtopic.models import TopicModel

CHECKPOINT_FILE = "fit.checkpoint"


@contextmanager
def reserve_output_directory(
    output: Path | None, overwrite: bool, inputs: Sequence[Path] = ()
) -> Iterator[None]:
    """Fail before any work if ``output`` may not be written, or another fit is writing to it."""
    with ExitStack() as stack:
        if output is not None and is_main_process():
            check_output_directory(output, overwrite, inputs)
            with attribute_errors_to(output):
                stack.enter_context(create_directory(output))
                stack.enter_context(reserve_path(output / CHECKPOINT_FILE))
            check_output_directory(
                output, overwrite
            )  # another fit may have finished since the first check
        yield


def check_output_directory(output: Path, overwrite: bool, inputs: Sequence[Path] = ()) -> None:
    check_outputs((output / name for name in FIT_OUTPUT_FILES), overwrite, inputs)


def fit_and_write(
    model: TopicModel,
    corpus: Corpus,
    output: Path | None,
    overwrite: bool,
    report_options: Mapping[str, Any],
    seed_words: Any = None,
    client: Any = None,
) -> None:
    """Fit ``model``, write its files to ``output`` unless that is None, and print its topics."""
    print_message(describe_corpus(corpus))
    checkpoint = output and output / CHECKPOINT_FILE
    if checkpoint and checkpoint.exists():
        print_message(f"Found {checkpoint}. The fit resumes if the documents and settings match.")
    with report_progress("Fitting") as on_progress:
        options = {"progress": on_progress, "scheduler": client}
        model.fit(corpus, seed_words=seed_words, checkpoint=checkpoint, **options)
    if not is_main_process():
        return
    if output is not None:
        with report_progress("Inferring mixtures") as on_progress:
            mixtures = model.stored_mixtures(corpus, progress=on_progress, scheduler=client)
        documents = build_document_table(
            corpus, model.hierarchy_, mixtures, resolve_thread_count(model.n_jobs)
        )
        writers: list[Writer] = [
            model.save,
            partial(write_csv, model.topics()),
            partial(write_csv, append_topic_columns(documents, model, corpus, mixtures[0])),
            partial(write_parquet, build_mixture_table(corpus, mixtures)),
            Report(model, corpus, mixtures=mixtures, **report_options).save,
        ]
        if model.hierarchy_.correlation is not None:
            writers.append(partial(write_csv, build_correlation_table(model.view_)))
        write_files(
            output,
            dict(zip(FIT_OUTPUT_FILES, writers, strict=False)),
            # An earlier model's correlations have topic ids that no longer apply.
            deleted_names=[*FIT_OUTPUT_FILES[len(writers) :], CHECKPOINT_FILE],
            precondition=partial(check_output_directory, output, overwrite),
        )
        print_message(f"Wrote {', '.join(FIT_OUTPUT_FILES[: len(writers)])} to {output}.")
    print_topics(model, TREE_WORD_COUNT, None)
