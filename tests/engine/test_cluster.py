"""Real worker processes, on 127.0.0.1."""

import gzip
import json
import os
import signal
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_allclose

import streampca
from streampca import StreamPCAError

from ..support import as_csv, assert_close, run, table

ROWS = table(6000, 4)
ROWS[::100, 2] = np.nan
TEXT = as_csv(ROWS, list("abcd"))
COVARIANCE = np.cov(ROWS[~np.isnan(ROWS[:, 2])].T)

pytestmark = pytest.mark.xdist_group("cluster")


def assert_right(model):
    assert (model.n_rows, model.n_rows_dropped) == (5940, 60)
    assert_close(model.moments.covariance(), COVARIANCE)


def test_files_and_collections(client, write, tmp_path):
    frame = pd.DataFrame(ROWS, columns=list("abcd"))
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=999)
    shuffled = dd.from_pandas(frame.assign(key=np.arange(6000) % 7), 5).shuffle("key")[list("abcd")]
    files = [
        streampca.read(path, chunk_size=9999) for path in (write(TEXT), write(gzip.compress(TEXT.encode()), "t.gz"))
    ]
    with client.as_current():
        persisted = client.persist(da.from_array(ROWS, (500, 2)))
        for source in (*files, tmp_path / "t.parquet", frame, ROWS, persisted, shuffled):
            done = []
            assert_right(streampca.fit(source, client=client, progress=done.append))
            assert sum(done) > 0


def test_wide_solver_and_gaps(client, write):
    rows = table(120, 90)
    model = streampca.fit(write(as_csv(rows)), 2, solver="krylov", client=client, chunk_size=70_000)
    assert_allclose(model.explained_variance, np.linalg.eigvalsh(np.cov(rows.T))[::-1][:2], rtol=1e-11)
    pairwise = streampca.scan(write(TEXT), missing="pairwise", client=client, chunk_size=50_000)
    assert_close(pairwise.covariance(), pd.DataFrame(ROWS).cov().to_numpy())


def test_a_bad_row_reads_the_same_as_locally(client, write):
    source, messages = streampca.read(write(TEXT + "1,2,oops,4\n" + TEXT[8:]), chunk_size=9999), []
    for where in (None, client):
        with pytest.raises(StreamPCAError, match="line 6002") as caught:
            streampca.fit(source, client=where)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def kill_a_worker_once(client):
    victims = [next(iter(client.run(os.getpid).values()))]
    return lambda size: size and victims and os.kill(victims.pop(), signal.SIGKILL)


def test_a_killed_worker_changes_nothing(client, write, tmp_path):
    source = streampca.read(write(TEXT), chunk_size=3000)
    assert_right(model := streampca.fit(source, client=client, progress=kill_a_worker_once(client)))
    client.wait_for_workers(2)
    source = streampca.read(source.data, chunk_size=20_000)
    streampca.write_scores(model, source, f"{tmp_path}/parts/", client=client, progress=kill_a_worker_once(client))
    assert_close(pd.read_parquet(tmp_path / "parts").to_numpy(), model.transform(ROWS))
    client.wait_for_workers(2)


def test_a_checkpoint_moves_between_threads_and_the_cluster(client, write, tmp_path):
    source, checkpoint = streampca.read(write(TEXT), chunk_size=3000), tmp_path / "fit.ckpt"

    def interrupt_after(count):
        calls = iter(range(count))
        return lambda size: next(calls, None) is None and signal.raise_signal(signal.SIGINT)

    for where, count in ((None, 9), (client, 1)):
        with pytest.raises(KeyboardInterrupt):
            streampca.fit(source, client=where, checkpoint=checkpoint, progress=interrupt_after(count))
    assert_right(streampca.fit(source, client=client, checkpoint=checkpoint))


def test_a_path_that_workers_cannot_see(client, write):
    if sys.platform != "linux":
        pytest.skip("needs /proc")
    with write(TEXT).open() as stream:
        descriptor = os.dup2(stream.fileno(), 987)  # a path that exists in this process alone
    try:
        with pytest.raises(StreamPCAError, match=r"a worker cannot read.*same path"):
            streampca.fit(f"/proc/self/fd/{descriptor}", client=client)
    finally:
        os.close(descriptor)


def test_a_worker_without_the_package(client, write):
    def hide():
        sys.hidden, sys.modules["streampca"] = sys.modules.get("streampca"), None

    def restore():
        del sys.modules["streampca"]
        sys.modules.update({"streampca": sys.hidden} if sys.hidden else {})

    client.run(hide)
    try:
        with pytest.raises(StreamPCAError, match=r"not installed on 'tcp://127\.0\.0\.1"):
            streampca.fit(write(TEXT), client=client)
    finally:
        client.run(restore)


def test_the_command_line_drives_dask_scheduler_and_dask_worker(write, tmp_path):
    dask, shared = [sys.executable, "-m", "dask"], ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    shared += ["--no-dashboard", "--scheduler-file", str(tmp_path / "scheduler.json")]
    commands = [[*dask, "scheduler", "--port", "0", *shared], [*dask, "worker", "--no-nanny", *shared]]
    processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    try:
        with Client(scheduler_file=tmp_path / "scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(1, timeout=60)
            cluster = ["--scheduler", client.scheduler.address, "--chunk-size", "50KB"]
        write(TEXT)
        fitted = run("fit", "table.csv", "-o", "m.npz", "--json", *cluster, cwd=tmp_path)
        assert json.loads(fitted.stdout)["n_rows"] == 5940
        assert_right(streampca.load(tmp_path / "m.npz"))
        local = run("transform", "m.npz", "table.csv", "--chunk-size", "50KB", cwd=tmp_path).stdout
        assert run("transform", "m.npz", "table.csv", *cluster, cwd=tmp_path).stdout == local
    finally:
        for process in processes:
            process.kill()
            process.wait()
