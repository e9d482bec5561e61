import random
import resource
import signal
import subprocess
import time

import pytest

import streampca
from streampca.readers.text.chunks import default_chunk_bytes

from ..support import COMMAND, as_csv, run, table

TEXT = as_csv(table(12_000, 4), list("abcd"))


@pytest.fixture
def fit(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return ["fit", write(TEXT).name, "--chunk-size", "1500", "--json", "--checkpoint", "c.npz", "-o", "m.npz"]


def stop_after_a_save(arguments, path, how, delay=0.0):
    before = path.exists() and path.stat().st_mtime_ns
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.poll() is None and (not path.exists() or path.stat().st_mtime_ns == before):
            time.sleep(0.001)
        time.sleep(delay)
        process.send_signal(how)
        assert b"Traceback" not in process.stderr.read()
    return process.returncode


def test_resuming_after_kills_gives_the_same_bits(fit, tmp_path):
    unbroken, delays, checkpoint = run(*fit).stdout, random.Random(0), tmp_path / "c.npz"
    assert not checkpoint.exists()
    for how, code in [(signal.SIGKILL, -9)] * 4 + [(signal.SIGTERM, 143), (signal.SIGINT, 130)]:
        assert stop_after_a_save([*fit, "--checkpoint-every", "0"], checkpoint, how, delays.uniform(0, 0.02)) == code
    resumed = run(*fit, "--workers", "3")
    assert "resuming" in resumed.stderr
    assert resumed.stdout == unbroken
    assert not checkpoint.exists()


def test_sigterm_saves_what_was_done(write, tmp_path):
    done = []

    def terminate(size):
        done.append(size)
        if len(done) == 20:
            signal.raise_signal(signal.SIGTERM)

    options = {"chunk_size": 9999, "checkpoint": tmp_path / "c.npz"}
    with pytest.raises(KeyboardInterrupt):
        streampca.fit(path := write(TEXT), progress=terminate, **options)
    resumed = []
    assert streampca.fit(path, progress=resumed.append, **options).n_rows == 12_000
    assert resumed[0] == sum(done)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_another_job_is_refused_and_the_checkpoint_kept(fit, tmp_path, write):
    stop_after_a_save([*fit, "--checkpoint-every", "0"], checkpoint := tmp_path / "c.npz", signal.SIGTERM)
    saved = checkpoint.read_bytes()
    assert "other columns" in run(*fit, "--exclude", "a", expect=1).stderr
    assert "other reading options" in run(*fit, "--chunk-size", "999", expect=1).stderr
    write(TEXT.replace("1", "2"))
    assert "changed since" in run(*fit, expect=1).stderr
    assert checkpoint.read_bytes() == saved


def test_no_room_to_save_leaves_earlier_files_whole(fit, tmp_path):
    run(*fit)
    stop_after_a_save([*fit, "--checkpoint-every", "0"], tmp_path / "c.npz", signal.SIGTERM)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert "cannot write" in run(*fit, expect=1, preexec_fn=no_room).stderr
    assert "cannot write" in run("fit", "table.csv", "-o", "m.npz", expect=1, preexec_fn=no_room).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_default_cuts_change_only_with_the_version():
    """A checkpoint counts splits, and only another version makes it refuse to resume."""
    shapes = [(500, 50, False), (500, 50, True), (2352, 784, True), (10_010, 1001, True), (50_000, 5000, True)]
    sizes = [default_chunk_bytes(row_bytes, width, False, 0, roomy) for row_bytes, width, roomy in shapes]
    assert (streampca.__version__, sizes) == ("0.2.0", [8_388_608, 11_744_051, 5_880_000, 20_500_480, 16_777_216])
