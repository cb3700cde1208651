import signal
import subprocess
import sys
from pathlib import Path

import planted
import pytest
from conftest import parametrize_representative_models

import sawtopic
from sawtopic.cli import main
from sawtopic.cli.writers import write_csv, write_parquet
from sawtopic.inference.core import fit_context
from sawtopic.persistence import checkpoints

COUNTS = planted.draw_flat_corpus(6, n_documents=500, n_words=100, length=40)[0]
COMMAND = "fit texts.csv -o out --topics 6,3 --batch-size 50 --overwrite"
# Runs the CLI with a checkpoint after every step, and injects a fault after the fifth.
SCRIPT = """if True:
    import os, resource, signal, sys
    from sawtopic import cli
    from sawtopic.persistence import checkpoints
    checkpoints.SAVE_INTERVAL_SECONDS, save, saves = 0, checkpoints.write_container, []
    def write_and_count(*arguments):
        saves.append(save(*arguments))
        if len(saves) == 5:
            {fault}
    checkpoints.write_container = write_and_count
    sys.exit(cli.main(sys.argv[1:]))
"""


@pytest.fixture
def save_every_step(monkeypatch):
    monkeypatch.setattr(checkpoints, "SAVE_INTERVAL_SECONDS", 0)


@parametrize_representative_models
def test_resumed_fit_equals_an_uninterrupted_fit(
    create_model, save_every_step, monkeypatch, tmp_path
):
    monkeypatch.setattr(fit_context, "MAX_SAMPLE_WORK", 15_000)
    monkeypatch.setattr(fit_context, "MIN_BATCH_SIZE", 200)
    create_model().fit(COUNTS).save(tmp_path / "uninterrupted")
    write, saves = checkpoints.write_container, []

    def write_and_interrupt(*arguments):
        saves.append(write(*arguments))
        if len(saves) in interrupt_steps:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "write_container", write_and_interrupt)
    interrupt_steps = ()
    create_model().fit(COUNTS, checkpoint=tmp_path / "counting")
    step_count, saves = len(saves), []
    interrupt_steps = sorted({1, step_count // 2, step_count - 1})
    for _ in interrupt_steps:
        with pytest.raises(KeyboardInterrupt):
            create_model().fit(COUNTS, checkpoint=tmp_path / "state")
    create_model().fit(COUNTS, checkpoint=tmp_path / "state").save(tmp_path / "resumed")
    assert len(saves) == step_count  # no step was repeated
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "uninterrupted").read_bytes()


def test_mismatched_checkpoint_or_model_file_is_rejected(save_every_step, tmp_path):
    model, path = sawtopic.LDA(4, batch_size=250), tmp_path / "state"
    model.fit(COUNTS, checkpoint=path)
    with pytest.raises(sawtopic.ModelFileError, match="is a checkpoint"):
        sawtopic.load(path)
    expected = path.read_bytes()
    for counts, seed in ((COUNTS[::-1], 0), (COUNTS, 1)):
        with pytest.raises(sawtopic.InputError, match="different documents, settings"):
            model.set_params(random_state=seed).fit(counts, checkpoint=path)
    assert path.read_bytes() == expected
    model.save(path)
    with pytest.raises(sawtopic.InputError, match="not a checkpoint"):
        model.fit(COUNTS, checkpoint=path)
    assert sawtopic.load(path).n_topics_ == 4


def test_a_checkpoint_created_during_a_fit_is_not_overwritten(save_every_step, tmp_path):
    path, expected = tmp_path / "state", []

    def run_other_fit(fraction):
        if not expected:
            sawtopic.LDA(3, batch_size=250).fit(COUNTS, checkpoint=path)
            expected.append(path.read_bytes())

    with pytest.raises(sawtopic.InputError, match="different documents, settings"):
        sawtopic.LDA(4, batch_size=250).fit(COUNTS, checkpoint=path, progress=run_other_fit)
    assert [path.read_bytes()] == expected


@pytest.mark.skipif(sys.platform == "win32", reason="requires POSIX signals and resource limits")
def test_cli_resumes_after_sigkill_sigint_and_write_failure(table, tmp_path):
    def run_command(fault, command=COMMAND):
        arguments = [sys.executable, "-Bc", SCRIPT.format(fault=fault), *command.split()]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    def read_outputs():
        return {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    table.write_csv(tmp_path / "texts.csv")
    assert run_command("pass").returncode == 0
    expected = read_outputs()
    for fault, status in (
        ("os.kill(os.getpid(), signal.SIGKILL)", -signal.SIGKILL),
        ("signal.raise_signal(signal.SIGINT)", 130),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))", 1),
    ):
        result = run_command(fault)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        actual = read_outputs()
        if status == -signal.SIGKILL:  # the next command deletes the dead process's lock files
            actual = {name: data for name, data in actual.items() if not name.endswith(".lock")}
        assert actual == expected | {"fit.checkpoint": actual["fit.checkpoint"]}
    assert f"Cannot write {Path('out/fit.checkpoint')}: " in result.stderr
    assert main(["fit", f"{tmp_path}/texts.csv", "-o", f"{tmp_path}/out", "--overwrite"]) == 1
    assert read_outputs() == actual
    assert "Found out/fit.checkpoint" in run_command("pass").stderr
    assert read_outputs() == expected


def test_temporary_files_of_a_killed_writer_are_removed(tmp_path):
    script = """if True:
        import os, sawtopic.files
        with sawtopic.files.write_atomically("m"):
            os._exit(0)
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert any(tmp_path.iterdir())
    sawtopic.LDA(2).fit(COUNTS).save(tmp_path / "m")
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="requires /dev/full")
def test_table_writers_raise_os_error_on_a_full_disk(table):
    for write in (write_csv, write_parquet):
        with pytest.raises(OSError, match="space"):
            write(table, Path("/dev/full"))


def test_unseeded_fit_resumes_with_the_checkpoint_seed(save_every_step, tmp_path):
    first, second = (
        sawtopic.LDA(6, batch_size=250, random_state=None).fit(COUNTS, checkpoint=tmp_path / "c")
        for _ in range(2)
    )
    assert (first.components_ == second.components_).all()
