"""The commands' output directories under concurrent commands and failed writes."""

import errno
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
import test_cli
from test_cli import EXPECTED_FILES, read_directory

import sawtopic
from sawtopic.cli import fitting, main
from sawtopic.cli.commands import edit, fit, report
from sawtopic.report import Report

run_cli = test_cli.run_cli
pytestmark = pytest.mark.usefixtures("run_cli")
REFIT_COMMAND = "fit texts.csv -o out --topics 4 --overwrite"


@pytest.fixture(scope="module")
def fitted_directory(tmp_path_factory, table):
    directory = tmp_path_factory.mktemp("fitted")
    table.write_csv(directory / "texts.csv")
    assert main(["fit", f"{directory}/texts.csv", "-o", f"{directory}/out", "--topics", "6,3"]) == 0
    (directory / "out" / "notes.txt").write_text("the user's own file")
    return directory / "out"


@pytest.fixture
def output_directory(fitted_directory, tmp_path):
    return shutil.copytree(fitted_directory, tmp_path / "out")


def run_in_thread(function, *arguments, **options):
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(function, *arguments, **options).result(timeout=120)


def call_before(monkeypatch, module, name, action):
    """Run ``action`` before the first call of ``module.name``."""
    original = getattr(module, name)

    def call_after_action(*arguments, **options):
        monkeypatch.setattr(module, name, original)
        action()
        return original(*arguments, **options)

    monkeypatch.setattr(module, name, call_after_action)


@contextmanager
def limit_file_size(byte_count):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1]))
    try:
        # An import would leave a truncated .pyc file, which breaks every later import.
        with mock.patch("sys.dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_concurrent_edits_are_all_saved(output_directory):
    expected = {f"L0_0{index}": f"name {index}" for index in range(6)}
    barrier = threading.Barrier(len(expected), timeout=120)

    def rename_topic(topic):
        barrier.wait()
        edit.edit(output_directory, rename=[f"{topic}={expected[topic]}"])

    with ThreadPoolExecutor(len(expected)) as executor:
        list(executor.map(rename_topic, expected))
    assert sawtopic.load("out/model.sawtopic").view_.edits.names == expected
    assert read_directory(output_directory).keys() == EXPECTED_FILES | {"notes.txt"}


def test_a_second_fit_into_one_directory_is_rejected_before_reading(run_cli, monkeypatch):
    def start_second_fit():
        with pytest.raises(OSError, match="Cannot write out: another process"):
            run_in_thread(fit.fit, Path("absent.csv"), output=Path("out"))

    call_before(monkeypatch, fitting, "write_parquet", start_second_fit)
    run_cli("fit texts.csv -o out --topics 4")
    assert read_directory(Path("out")).keys() == EXPECTED_FILES


def test_a_file_created_during_the_write_is_not_overwritten(run_cli, monkeypatch):
    call_before(monkeypatch, fitting, "write_parquet", Path("out/topics.csv").touch)
    assert "--overwrite" in run_cli("fit texts.csv -o out --topics 4", 1).err
    assert read_directory(Path("out")) == {"topics.csv": b""}


def test_an_edit_while_a_fit_writes_does_not_mix_them(run_cli, output_directory, monkeypatch):
    def edit_in_subprocess():
        arguments = [sys.executable, "-m", "sawtopic", "edit", "out", "--rename", "L0_00=x"]
        subprocess.run(arguments, check=True, capture_output=True, timeout=120)

    call_before(monkeypatch, fitting, "write_parquet", edit_in_subprocess)
    run_cli(REFIT_COMMAND)
    assert sawtopic.load("out/model.sawtopic").n_topics_ == (4,)
    assert read_directory(output_directory).keys() == EXPECTED_FILES | {"notes.txt"}


def test_a_report_of_a_replaced_model_is_not_written(run_cli, output_directory, monkeypatch):
    expected = {}

    def refit():
        run_cli(REFIT_COMMAND)
        expected.update(read_directory(output_directory))

    call_before(monkeypatch, report, "write_output", refit)
    assert "changed while" in run_cli("report out texts.csv -o out/report.html --overwrite", 1).err
    assert read_directory(output_directory) == expected


@pytest.mark.parametrize(
    ("line", "locked_name"),
    [
        (REFIT_COMMAND, "topics.csv"),
        ("stability texts.csv --topics 3 --seeds 1 -o out --overwrite", "sizes.csv"),
    ],
)
def test_a_locked_output_keeps_every_old_file(
    run_cli, output_directory, monkeypatch, line, locked_name
):
    def replace_unless_locked(source, destination):
        if locked_name in (source.name, destination.name):
            raise PermissionError(errno.EACCES, "Permission denied", str(source))
        os.replace(source, destination)  # noqa: PTH105

    expected = read_directory(output_directory)
    monkeypatch.setattr(Path, "replace", replace_unless_locked)
    assert f"Cannot write {Path('out', locked_name)}: Permission denied" in run_cli(line, 1).err
    assert read_directory(output_directory) == expected


def test_the_next_command_recovers_an_interrupted_commit(run_cli, output_directory, monkeypatch):
    def replace_until_interrupted(source, destination):
        if interrupts or destination.name == "documents.csv":
            interrupts.append(destination)
            raise KeyboardInterrupt
        os.replace(source, destination)  # noqa: PTH105

    expected = read_directory(output_directory)
    expected_topics = run_cli("topics out").out
    interrupts = []
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_until_interrupted)
        run_cli(REFIT_COMMAND, 130)
    assert len(interrupts) == 2  # the commit, then its rollback
    assert run_cli("topics out").out == expected_topics
    assert read_directory(output_directory) == expected


def test_reading_a_model_writes_nothing(run_cli, output_directory):
    os.utime(output_directory, (0, 0))  # shows a write even if root ignores the permissions
    output_directory.chmod(0o555)
    assert "L0_00" in run_cli("topics out").out
    assert output_directory.stat().st_mtime == 0
    output_directory.chmod(0o755)


def test_figures_of_an_earlier_model_are_deleted(run_cli, output_directory):
    (output_directory / "correlations.svg").write_text("of an earlier model")
    run_cli("fit texts.csv -o out --model lda --topics 6 --overwrite")
    run_cli("figures out texts.csv -o out --type svg --overwrite")
    names = read_directory(output_directory).keys()
    assert {"top_words.svg", "notes.txt"} <= names
    assert "correlations.svg" not in names


@pytest.mark.parametrize(
    ("line", "destination"),
    [
        (REFIT_COMMAND, "out/model.sawtopic"),
        ("edit out --hide L0_00", "out/model.sawtopic"),
        ("topics out -o new/t.csv", "new/t.csv"),
        ("transform out texts.csv -o t.parquet", "t.parquet"),
        ("report out texts.csv -o r.html", "r.html"),
        ("figures out texts.csv -o new", "new/tree.pdf"),
    ],
)
def test_a_failed_write_names_its_destination(run_cli, output_directory, line, destination):
    expected = read_directory(output_directory)
    with limit_file_size(500):
        message = run_cli(line, 1).err.splitlines()[-1]
    assert message.startswith(f"Error: Cannot write {destination}: ")
    assert "too large" in message
    assert ".sawtopic-" not in message
    assert read_directory(output_directory) == expected
    assert {path.name for path in Path().iterdir()} == {"texts.csv", "out"}


def test_a_failed_save_in_python_names_its_destination(tree_model, texts):
    for source in (tree_model, Report(tree_model, texts)):
        with limit_file_size(500), pytest.raises(OSError, match=r"^Cannot write saved: File too"):
            source.save("saved")


@pytest.mark.parametrize(
    "command", ["fit private.csv --topics 4 -o new", "report out private.csv -o new/report.html"]
)
def test_the_title_names_the_input_only_with_excerpts(run_cli, output_directory, command):
    Path("texts.csv").rename("private.csv")
    for options, expected in (
        ("", "Topics of private.csv"),
        ("--no-excerpts", "Topics"),
        ("--no-excerpts --title Survey", "Survey"),
    ):
        run_cli(f"{command} --overwrite {options}")
        page = Path("new/report.html").read_text(encoding="utf-8")
        assert f"<title>{expected}</title>" in page
        assert ("private.csv" in page) == (not options)
