"""Fits on real Dask clusters and torchrun processes, all on the loopback interface."""

import os
import socket
import subprocess
import sys

import dask
import numpy as np
import planted
import psutil
import pytest
from conftest import REPRESENTATIVE_NAMES, STOCHASTIC_MODELS
from distributed import Client, LocalCluster
from sklearn.base import clone

import sawtopic
from sawtopic.cli import main
from sawtopic.inference.backends.client import check_worker_module, connect_client
from sawtopic.inference.em import stochastic

COUNTS, TOPICS, _ = planted.draw_flat_corpus(6, n_documents=2600, n_words=200, length=30)


@pytest.fixture(scope="module")
def client():
    cluster_options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}
    cluster_options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
        LocalCluster(n_workers=2, threads_per_worker=1, **cluster_options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def limit_passes(monkeypatch):
    monkeypatch.setattr(stochastic, "MAX_PASSES", 3)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_cluster_fit_equals_thread_fit_and_scatters_blocks_once(client, monkeypatch):
    scatter, target_workers = client.scatter, []

    def record_scatter(data, **options):
        target_workers.extend(options.get("workers", ()))
        return scatter(data, **options)

    monkeypatch.setattr(client, "scatter", record_scatter)
    for name in sorted(STOCHASTIC_MODELS.keys() & REPRESENTATIVE_NAMES):
        create_model = STOCHASTIC_MODELS[name]
        target_workers.clear()
        expected = create_model(batch_size=1300).fit(COUNTS)
        actual = create_model(batch_size=1300).fit(COUNTS, scheduler=client)
        np.testing.assert_array_equal(actual.components_, expected.components_, name)
        assert sorted(target_workers) == sorted(2 * [*client.nthreads()])  # two batches, sent once
        pairs = zip(
            actual.mixtures(COUNTS, scheduler=client), expected.mixtures(COUNTS), strict=True
        )
        for pair in pairs:
            np.testing.assert_array_equal(*pair, name)


@pytest.mark.parametrize(
    "model",
    [sawtopic.SawETM((6, 3), n_passes=6), sawtopic.CTM(6, solver="mean-field", n_passes=2)],
    ids=["sawetm", "ctm"],
)
def test_a_batch_fit_runs_on_the_workers_with_the_same_result(client, monkeypatch, model):
    monkeypatch.setattr("sawtopic.inference.em.flat.INITIAL_PASSES", 4)
    monkeypatch.setattr("sawtopic.inference.em.flat.PASSES_BEFORE_MEAN_FIELD", 2)
    expected, executed_count = clone(model).fit(COUNTS[:600]), count_executed_tasks(client)
    model.fit(COUNTS[:600], scheduler=client)
    assert count_executed_tasks(client) >= executed_count + 12
    np.testing.assert_array_equal(model.components_, expected.components_)
    np.testing.assert_array_equal(model.objective_history_, expected.objective_history_)


def count_executed_tasks(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_neural_inference_runs_on_the_workers(client, monkeypatch):
    model = sawtopic.ETM(6, recipe="paper", n_epochs=1).fit(COUNTS)
    submit = client.submit
    tasks = []

    def record_task(function, *arguments, **options):
        tasks.append(function)
        return submit(function, *arguments, **options)

    monkeypatch.setattr(client, "submit", record_task)
    [mixture] = model.mixtures(COUNTS, scheduler=client)
    assert tasks
    np.testing.assert_allclose(mixture, model.transform(COUNTS), atol=1e-6)
    with pytest.raises(sawtopic.InputError, match="cannot import absent_module"):
        check_worker_module(client, "absent_module")


def test_killed_worker_does_not_change_the_result(client):
    def create_kill_callback(threshold):
        pending_pids = list(client.run(os.getpid).values())[:1]

        def kill_worker(fraction):
            while fraction > threshold and pending_pids:
                psutil.Process(pending_pids.pop()).kill()

        return kill_worker, pending_pids

    counts = COUNTS[np.tile(np.arange(2600), 6)]
    expected = sawtopic.SawETM((6, 3), batch_size=650).fit(COUNTS)
    progress, pending_pids = create_kill_callback(0.65)
    actual = sawtopic.SawETM((6, 3), batch_size=650).fit(
        COUNTS, scheduler=client, progress=progress
    )
    assert not pending_pids
    np.testing.assert_array_equal(actual.components_, expected.components_)
    client.wait_for_workers(2, timeout=60)
    progress, pending_pids = create_kill_callback(0.1)
    mixtures = actual.mixtures(counts, scheduler=client, progress=progress)
    assert not pending_pids
    np.testing.assert_array_equal(mixtures[0], expected.transform(counts))
    client.wait_for_workers(2, timeout=60)


def test_cli_accepts_a_scheduler_address(client, table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sawtopic.inference.backends.client.CONNECT_TIMEOUT_SECONDS", 1)
    table.write_csv("texts.csv")
    command = "fit texts.csv --topics 6,3 --batch-size 150 -o"
    assert main(f"{command} threads".split()) == 0
    assert main(f"{command} cluster --scheduler {client.scheduler.address}".split()) == 0
    for path in (tmp_path / "threads").iterdir():
        assert path.read_bytes() == (tmp_path / "cluster" / path.name).read_bytes()
    assert main(f"{command} none --scheduler 127.0.0.1:{find_free_port()}".split()) == 1
    assert "No Dask scheduler answers" in capsys.readouterr().err


def test_worker_version_mismatch_raises(client, monkeypatch):
    monkeypatch.setattr("sawtopic.inference.backends.dask.__version__", "99")
    with pytest.raises(sawtopic.InputError, match="needs sawtopic 99"):
        sawtopic.LDA(2).fit(COUNTS, scheduler=client)


def test_local_cluster_listens_on_loopback_only():
    def get_listening_addresses():
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = (connection for process in processes for connection in process.net_connections())
        return {
            connection.laddr for connection in sockets if connection.status == psutil.CONN_LISTEN
        }

    initial_addresses = get_listening_addresses()
    with connect_client("local", 1) as client:
        assert {address.ip for address in get_listening_addresses() - initial_addresses} == {
            "127.0.0.1"
        }
        assert client.cluster.scheduler_spec["options"]["dashboard"] is False


TRAINING_SCRIPT = """if True:
    import os, numpy, planted, sawtopic
    from sawtopic import cli
    from sawtopic.inference.neural import step
    counts = planted.draw_flat_corpus(6, n_documents=401)[0]
    rank, batch_sizes = os.environ["RANK"], []
    forward = step.Objective.forward
    def record_batch_size(self, batch):
        batch_sizes.append(len(batch))
        return forward(self, batch)
    step.Objective.forward = record_batch_size
    models = {
        "sawetm": sawtopic.SawETM((6, 3), solver="vae", n_epochs=2, batch_size=100),
        "whai": sawtopic.WHAI((6, 3), n_epochs=2),
        "avitm": sawtopic.AVITM(6, recipe="paper", n_epochs=2),
    }
    for name, model in models.items():
        model.fit(counts).save(f"{name}{rank}")
        if name == "sawetm":
            numpy.save(f"batch_sizes{rank}", batch_sizes)
    sawtopic.ETM(2, n_epochs=1, batch_size=1).fit(counts[:5]).save(f"etm{rank}")
    assert cli.main("fit texts.csv -o out --model etm --topics 6 --epochs 1".split()) == 0
"""


def test_torchrun_processes_train_identical_networks(table, tmp_path):
    table.write_csv(tmp_path / "texts.csv")
    (tmp_path / "train.py").write_text(TRAINING_SCRIPT)
    launch_arguments = (
        f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {find_free_port()} train.py"
    )
    loopback = "lo" if sys.platform == "linux" else "lo0"
    environment = {"GLOO_SOCKET_IFNAME": loopback, "PYTHONPATH": os.path.dirname(__file__)}  # noqa: PTH120
    command = [sys.executable, "-m", "torch.distributed.run", *launch_arguments.split()]
    subprocess.run(command, cwd=tmp_path, env=os.environ | environment, check=True, timeout=300)
    for name in ("sawetm", "whai", "avitm", "etm"):
        assert (tmp_path / f"{name}0").read_bytes() == (tmp_path / f"{name}1").read_bytes()
    document_counts = [np.load(tmp_path / f"batch_sizes{rank}.npy").sum() for rank in (0, 1)]
    assert document_counts == [2 * 201, 2 * 200]
    counts, topics, _ = planted.draw_flat_corpus(6, n_documents=401)
    single_process_model = sawtopic.SawETM((6, 3), solver="vae", n_epochs=2, batch_size=100).fit(
        counts
    )
    distributed_model = sawtopic.load(tmp_path / "sawetm0")
    np.testing.assert_allclose(distributed_model.bounds_, single_process_model.bounds_, rtol=0.02)
    assert planted.match_topics(topics, distributed_model.components_)[1].max() < 0.15
    assert sawtopic.load(tmp_path / "out/model.sawtopic").n_topics_ == 6
