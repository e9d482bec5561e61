"""Components, scores and the report come from one parse, or else from the same bits read again."""

import errno
import gzip
import os
import pickle
import shutil
import tempfile
import time

import numpy as np
import pandas as pd
import pytest

import streampca
from streampca import StreamingPCA, StreamPCAError
from streampca.engine import keeping
from streampca.process import scratch
from streampca.readers.formats import parquet, row_groups
from streampca.readers.text.parse.parser import ChunkParser

from ..support import assert_close, run, table

ROWS = table(3000, 4)
TEXT = pd.DataFrame(ROWS, columns=list("abcd")).assign(kind=np.resize(["u", "v"], 3000)).to_csv(index=False)


@pytest.fixture
def parses(monkeypatch):
    """The length of each chunk that was parsed."""
    lengths, parse = [], ChunkParser.__call__
    monkeypatch.setattr(ChunkParser, "__call__", lambda self, part: lengths.append(len(part.data)) or parse(self, part))
    monkeypatch.setattr(scratch, "is_in_memory", lambda _: False)
    return lengths


def fill_the_disk_after(count, monkeypatch):
    room, dump = iter(range(count)), pickle.dump

    def dump_while_there_is_room(value, file, protocol):
        if next(room, None) is None:
            file.write(b"half a block")
            raise OSError(errno.ENOSPC, "No space left on device")
        dump(value, file, protocol)

    monkeypatch.setattr(pickle, "dump", dump_while_there_is_room)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_one_parse_or_else_the_same_bits(pack, parses, write, tmp_path, monkeypatch):
    path, scores, page = write(pack(TEXT.encode())), tmp_path / "s.csv", tmp_path / "r.html"

    def job(**outputs):
        parses.clear()
        model = streampca.fit(path, 2, scores=scores, chunk_size=20_000, **outputs)
        return model, scores.read_bytes(), sum(parses) / len(TEXT)

    model, expected, share = job(report=page)
    assert share == pytest.approx(1, abs=0.01)
    assert "kind" in page.read_text()
    assert_close(pd.read_csv(scores, engine="pyarrow")[["PC1", "PC2"]], (ROWS - model.mean) @ model.W)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: type("Usage", (), {"free": 100_000}))
        _, found, share = job()
        assert (found, 1.2 < share < 1.8) == (expected, True)
    with monkeypatch.context() as patch:
        patch.setattr(scratch, "is_in_memory", lambda _: True)
        assert job()[1:] == (expected, pytest.approx(2, abs=0.02))
    fill_the_disk_after(5, monkeypatch)
    assert job()[1] == expected


def test_a_disk_that_is_slower_than_the_parser_is_given_up(parses, write, monkeypatch):
    clock, dump = [0.0], pickle.dump
    monkeypatch.setattr(keeping, "TRIAL_BYTES", 0)
    monkeypatch.setattr(keeping, "time", type("Clock", (), {"perf_counter": lambda: clock[0]}))
    monkeypatch.setattr(pickle, "dump", lambda *a, **k: clock.insert(0, clock[0] + 1) or dump(*a, **k))
    streampca.fit(write(TEXT), 2, scores=os.devnull, chunk_size=20_000, workers=1)
    assert sum(parses) > 1.8 * len(TEXT)


def test_row_groups_that_another_thread_decodes_are_decoded_once(monkeypatch, tmp_path):
    decoded, batches = [], row_groups.RowGroups.batches

    def slowly(self):
        for batch in batches(self):
            decoded.append(len(batch.batch))
            time.sleep(0.1)
            yield batch

    monkeypatch.setattr(keeping, "TRIAL_BYTES", 0)
    monkeypatch.setattr(parquet, "MAX_ANSWER_BYTES", 0)
    monkeypatch.setattr(parquet, "split_height", lambda width: len(ROWS) // 3)
    monkeypatch.setattr(row_groups.RowGroups, "batches", slowly)
    pd.DataFrame(ROWS).add_prefix("c").to_parquet(path := tmp_path / "rows.parquet", row_group_size=len(ROWS) // 3)
    streampca.fit(path, 2, scores=os.devnull)
    assert sum(decoded) == len(ROWS)


def test_the_estimator_parses_once(parses, write):
    scores = (pca := StreamingPCA(2)).fit_transform(write(TEXT))
    assert sum(parses) <= len(TEXT)
    assert_close(scores, (ROWS - pca.mean_) @ pca.components_.T)


def test_scores_and_a_report_from_a_pipe_leave_nothing_behind(tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    outputs = ["--scores", tmp_path / "s.npy", "--report", tmp_path / "r.html", "-o", tmp_path / "m.npz"]
    run("fit", "-", *outputs, input=TEXT, env={**os.environ, "TMPDIR": str(folder)})
    assert_close(np.load(tmp_path / "s.npy"), streampca.load(tmp_path / "m.npz").transform(ROWS))
    assert not list(folder.iterdir())


def test_an_iterator_cannot_do_without_the_space(tmp_path, monkeypatch):
    fill_the_disk_after(1, monkeypatch)
    with pytest.raises(StreamPCAError, match=f"scratch data in {tempfile.gettempdir()}: No space.*TMPDIR"):
        streampca.fit(iter(np.array_split(ROWS, 3)), scores=tmp_path / "s.csv")
    assert not list(tmp_path.iterdir())
