"""Any sequence of updates equals one fit of all the rows."""

import gzip
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import deltalake
import fsspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import streampca
from streampca import StreamPCAError

from ..support import COMMAND, ROOT, A, as_csv, assert_close, run, table

ROWS = table(2000, 3)
NAMES = ["a", "b", "c"]
FRAME = pd.DataFrame(ROWS, columns=NAMES)


def append(path, text):
    with open(path, "ab") as stream:
        stream.write(text.encode())


def assert_holds(model, rows):
    assert model.n_rows == len(rows)
    assert_close(model.moments.covariance(), np.cov(np.asarray(rows).T))


@given(
    events=st.lists(
        st.tuples(
            st.sampled_from(["grow", "new", "touch", "rotate", "copy", "update", "interrupt"]), st.integers(1, 60)
        ),
        max_size=10,
    ),
    form=st.sampled_from(["csv", "jsonl"]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    ends_lines=st.booleans(),
)
def test_any_history_equals_one_fit(events, form, line_end, ends_lines):
    with tempfile.TemporaryDirectory() as folder:
        (logs := Path(folder, "logs")).mkdir()
        model, checkpoint, files, n_written = Path(folder, "m.npz"), Path(folder, "c.npz"), [], 0

        def write_rows(path, count):
            nonlocal n_written
            rows, n_written = ROWS[n_written : n_written + count].tolist(), n_written + count
            lines = [
                ",".join(map(repr, row)) if form == "csv" else json.dumps(dict(zip(NAMES, row, strict=True)))
                for row in rows
            ]
            if path not in files or not path.stat().st_size:
                files.extend([path] * (path not in files))
                lines = [",".join(NAMES)] * (form == "csv") + lines
            elif not ends_lines:
                lines = ["", *lines]
            append(path, line_end.join(lines) + line_end * ends_lines)

        def update(**options):
            return streampca.update(model, logs, output=model, chunk_size=500, **options)

        def interrupt(size):
            if size:
                raise KeyboardInterrupt

        write_rows(logs / "0.log", 10)
        streampca.fit(logs, output=model)
        for event, number in events:
            if event in ("grow", "new"):
                write_rows(files[number % len(files)] if event == "grow" else logs / f"{len(files)}.log", number)
            elif event in ("rotate", "copy"):
                (shutil.move if event == "rotate" else shutil.copy)(files[0], logs / f"{len(files)}.log")
                files[0].write_bytes(b"")
                files.append(logs / f"{len(files)}.log")
                write_rows(files[0], number)
            elif event == "touch":
                os.utime(files[number % len(files)], (number, number))
            else:
                with suppress(KeyboardInterrupt):
                    update(progress=event == "interrupt" and interrupt, checkpoint=checkpoint if number % 2 else None)
                if checkpoint.exists():
                    update(checkpoint=checkpoint)
        assert_holds(update(), ROWS[:n_written])
        assert_holds(streampca.load(model), ROWS[:n_written])


def test_only_what_is_new_is_read(write, tmp_path):
    model, done = (
        streampca.fit(
            [path := write(as_csv(ROWS[:1900], NAMES), "d/1.csv"), write(as_csv(ROWS[1900:1950], NAMES), "d/2.csv")]
        ),
        [],
    )
    append(path, new := as_csv(ROWS[1950:]))
    assert_holds(streampca.update(model, tmp_path / "d", progress=done.append), ROWS)
    assert sum(done) == len(new)


def test_the_model_remembers_how_to_read_and_weigh(write, tmp_path):
    first = write("title\nx;y;w\n1.200;2;1\n3.400;5;2\n-1;7;1\n2.100;3;1\n", "1.csv")
    flags = ["--skip-rows", 1, "--decimal", ",", "--na", -1, "--fweights", "w", "--log1p", "y", "--on-bad-rows", "skip"]
    run("fit", first, *flags, "-k", 1, "-o", model := tmp_path / "m.npz")
    second = write("title\nx;y;w\n5.000;1;3\n-1;1;1\n4.000;-3;1\n6.500;9;1\n", "2.csv")
    updated, whole = (
        json.loads(run(*words, first, second, "--json").stdout)
        for words in (("update", model), ("fit", *flags, "-k", 1))
    )
    for key in ("n_rows", "n_rows_dropped", "mean", "explained_variance"):
        assert_allclose(updated[key], whole[key], rtol=1e-12)
    assert "nothing is new" in run("update", model, first, second).stderr


@pytest.mark.parametrize("change", ["edited", "edited and grown", "shortened", "cut line", "converted"])
def test_a_held_file_that_changed_in_another_way_is_an_error(change, write, tmp_path):
    text = as_csv(ROWS, NAMES)
    edited = text[:50_000] + text[50_000:].replace("7", "8", 1)
    path = write(text[:-4] if change == "cut line" else text, "d/1.csv")
    streampca.fit(path, output=(model := tmp_path / "m.npz"))
    before = model.read_bytes()
    if change == "converted":
        FRAME.to_parquet(path.rename(path.with_suffix(".parquet")))
    else:
        path.write_text(
            {"edited": edited, "edited and grown": edited + "1,2,3\n", "shortened": as_csv(ROWS[:9], NAMES)}.get(
                change, text
            )
        )
    with pytest.raises(StreamPCAError, match=r"holds the rows of .*1\.csv"):
        streampca.update(model, tmp_path / "d", output=model)
    assert model.read_bytes() == before


def test_files_that_were_moved_or_copied_are_still_held(write, tmp_path):
    paths = [write(as_csv(part, NAMES), f"d/{number}.csv") for number, part in enumerate(np.split(ROWS, 2))]
    model = streampca.fit(tmp_path / "d")
    shutil.copytree(tmp_path / "d", tmp_path / "backup")
    paths[0].rename(tmp_path / "d" / "old.csv")
    for folder in ("d", "backup"):
        assert_holds(streampca.update(model, tmp_path / folder), ROWS)


def test_a_log_is_followed_through_rotation_and_compression(write, tmp_path):
    model = streampca.fit([log := write(as_csv(ROWS[:500], NAMES), "d/log"), late := write("a,b,c\n", "d/late")])
    write(gzip.compress(log.read_bytes()), "d/log.1.gz")
    log.write_text(as_csv(ROWS[500:900], NAMES))
    append(late, as_csv(ROWS[900:1000]))
    assert_holds(model := streampca.update(model, tmp_path / "d"), ROWS[:1000])
    (tmp_path / "d/log.1.gz").rename(tmp_path / "d/log.2.gz")
    append(log, as_csv(ROWS[1000:]))
    packed = write(gzip.compress(text := log.read_bytes()), "d/log.1.gz")
    log.unlink()
    with pytest.raises(StreamPCAError, match="Unpack it"):
        streampca.update(model, tmp_path / "d")
    packed.rename(tmp_path / "d/log.1").write_bytes(text)
    for _ in range(2):
        assert_holds(model := streampca.update(model, tmp_path / "d"), ROWS)


@pytest.mark.parametrize(("old", "new"), [("day=1/a", "day=1/b"), ("part-0-x", "part-0-y"), ("today", "today")])
def test_a_file_that_took_the_place_of_a_held_one_may_repeat_its_rows(old, new, write, tmp_path):
    path = write(as_csv(ROWS[:500], NAMES), f"d/{old}.csv")
    run("fit", tmp_path / "d", "-o", model := tmp_path / "m.npz")
    path.unlink()
    write(as_csv(ROWS[500:900], NAMES), f"d/{new}.csv")
    with pytest.raises(StreamPCAError, match="assume_new=True"):
        streampca.update(model, tmp_path / "d")
    run("update", model, tmp_path / "d", "--assume-new")
    write(as_csv(ROWS[900:], NAMES), f"d/{new}-later.csv")
    assert_holds(streampca.update(model, tmp_path / "d"), ROWS)


def test_old_logs_may_be_deleted_and_equal_files_each_count(write, tmp_path):
    model = streampca.fit(path := write(as_csv(ROWS[:500], NAMES), "d/monday.csv"))
    path.unlink()
    write(text := as_csv(ROWS[500:], NAMES), "d/tuesday.csv")
    assert_holds(model := streampca.update(model, tmp_path / "d"), ROWS)
    write(text, "d/south/tuesday.csv")
    assert_holds(streampca.update(model, tmp_path / "d"), np.vstack([ROWS, ROWS[500:]]))


@pytest.mark.parametrize("form", ["csv", "parquet", "jsonl"])
def test_a_renamed_column_does_not_cost_a_new_file_its_rows(form, write, tmp_path):
    def saved(frame):
        return (
            frame.to_json(orient="records", lines=True, double_precision=15)
            if form == "jsonl"
            else getattr(frame, f"to_{form}")(index=False)
        )

    model = streampca.fit(write(saved(FRAME[:1500]), f"d/1.{form}"))
    write(saved(FRAME[1500:].rename(columns={"c": "sea"})), f"d/2.{form}")
    with pytest.raises(StreamPCAError, match=r"has no column 'c'.*exclude="):
        streampca.update(model, tmp_path / "d")
    assert_holds(streampca.update(model, tmp_path / "d", exclude="c"), ROWS[:, :2])


@pytest.mark.parametrize("ending", ["", "/*.csv"])
def test_remote_parts_that_were_compacted_stop_an_update(ending, tmp_path):
    folder = f"memory://{tmp_path.name}"
    FRAME[:9].to_csv(f"{folder}/part-1.csv", index=False)
    model = streampca.fit(folder)
    fsspec.filesystem("memory").rm(f"{folder}/part-1.csv")
    FRAME.to_csv(f"{folder}/part-2.csv", index=False)
    with pytest.raises(StreamPCAError, match="may have been rewritten"):
        streampca.update(model, folder + ending)


def test_half_a_line_is_not_added(write):
    model, text = streampca.fit(path := write(as_csv(ROWS[:50], NAMES))), as_csv(ROWS[50:])
    append(path, text[:-9])
    with pytest.raises(StreamPCAError, match="Run again"):
        streampca.update(model, path)
    append(path, text[-9:])
    assert_holds(streampca.update(model, path), ROWS)


def test_a_merge_knows_a_file_that_was_moved(write):
    model = streampca.fit(path := write(as_csv(ROWS, NAMES)))
    with pytest.raises(StreamPCAError, match="count twice"):
        streampca.merge([model, streampca.fit(path.rename(path.with_name("moved.csv")))])


def test_lines_of_a_grown_file_are_counted_from_its_top(write):
    model = streampca.fit(path := write(as_csv(np.tile(ROWS, (3, 1)), NAMES)))
    append(path, "1,2,3\n1,oops,3\n9000,2,3\n")
    with pytest.raises(StreamPCAError, match="line 6003, column 'b'"):
        streampca.update(model, path)
    assert "line 6004, column 'a': 9000 alone" in " ".join(streampca.update(model, path, on_bad_rows="skip").notes)


def test_a_delta_table_may_grow_but_not_be_rewritten(tmp_path):
    deltalake.write_deltalake(lake := tmp_path / "lake", FRAME[:1000])
    model = streampca.fit(lake)
    deltalake.write_deltalake(lake, FRAME[1000:], mode="append")
    assert_holds(model := streampca.update(model, lake), ROWS)
    deltalake.DeltaTable(lake).optimize.compact()
    with pytest.raises(StreamPCAError, match="rewritten rows"):
        streampca.update(model, lake)


def test_a_condition_or_weights_that_the_model_cannot_keep_must_be_given_again():
    model = streampca.fit(FRAME[:1000], where="a > 5")
    with pytest.raises(StreamPCAError, match="Give it again with where="):
        streampca.update(model, FRAME[1000:])
    assert_holds(streampca.update(model, FRAME[1000:], where="a > 5"), FRAME[FRAME.a > 5])
    with pytest.raises(StreamPCAError, match="have weights"):
        streampca.update(streampca.fit(FRAME, aweights=np.arange(2000)), FRAME)


def test_solving_again_equals_a_new_fit_and_keeps_the_signs():
    frame = FRAME.assign(b=FRAME.b.where(FRAME.index % 50 > 0), d=ROWS[::-1, 0] ** 2)
    model = streampca.fit(frame, 2, log1p="d")
    flipped = model.aligned_with(streampca.fit(-frame, 2))
    for options in ({"standardize": True}, {"whiten": True, "n_components": 3}, {"exclude": "a"}, {"columns": "d,b"}):
        expected = streampca.fit(frame, **{"n_components": 2, "log1p": "d", **options})
        found = streampca.update(model, **options)
        assert_close(found.transform(frame).to_numpy(), expected.aligned_with(found).transform(frame).to_numpy(), 1e-11)
    assert_close(streampca.update(flipped, frame).W, flipped.W, 1e-10)
    with pytest.raises(StreamPCAError, match="dropped for gaps in 'b'"):
        streampca.update(model, exclude="b")
    with pytest.raises(StreamPCAError, match="normalize= has scaled"):
        streampca.update(streampca.fit(FRAME, normalize="l2"), exclude="b")
    filled = streampca.update(streampca.fit(frame, missing="pairwise"), columns="a,b")
    assert_close(filled.moments.covariance(), frame[["a", "b"]].cov().to_numpy())


def test_updates_at_once_lose_no_rows(write, tmp_path):
    paths = [write(as_csv(part, NAMES), f"{number}.csv") for number, part in enumerate(np.split(ROWS, 4))]
    streampca.fit(paths[0], output=(model := tmp_path / "m.npz"))
    running = [subprocess.Popen([*COMMAND, "update", model, path], stdout=subprocess.DEVNULL) for path in paths[1:]]
    assert [process.wait(60) for process in running] == [0, 0, 0]
    assert_holds(streampca.load(model), ROWS)


def test_a_model_that_is_replaced_meanwhile_is_left_alone(write, tmp_path):
    streampca.fit(FRAME, output=(model := tmp_path / "m.npz"))
    with pytest.raises(StreamPCAError, match="replaced meanwhile"):
        streampca.update(model, FRAME, output=model, progress=lambda _: streampca.fit(FRAME[:9], output=model))
    assert streampca.load(model).n_rows == 9


def test_on_a_cluster(client, write):
    model = streampca.fit(path := write(as_csv(ROWS[:500], NAMES)))
    append(path, as_csv(ROWS[500:]))
    assert_holds(streampca.update(model, path, client=client, chunk_size=9000), ROWS)


def test_a_model_of_format_1_is_updated_and_merged():
    saved = ROOT / "tests" / "data" / "model-v1.npz"
    more = pd.DataFrame(2 * A, columns=["x", "y"])
    for model in (streampca.update(saved, more), streampca.merge([saved, streampca.fit(more)])):
        assert_holds(model, np.vstack([A, 2 * A]))


def test_a_model_of_format_1_refuses_the_file_that_it_was_fitted_on(write):
    model = streampca.load(ROOT / "tests" / "data" / "model-file-v1.npz")
    assert (model.notes[0], model.n_rows_dropped) == ("input: logs/a.csv", 1)
    model = streampca.update(model, write(as_csv(2 * A, ["x", "y"]), "logs/b.csv"))
    assert_holds(model, np.vstack([A, 2 * A]))
    with pytest.raises(StreamPCAError, match="format 1, which does not list"):
        streampca.update(model, write(as_csv(A, ["x", "y"]), "logs/a.csv").parent)


@pytest.mark.parametrize("option", [{"where": "x0 > 0"}, {"na": -999}, {"aweights": "x0"}])
def test_options_for_new_rows_are_refused_without_any(option):
    with pytest.raises(streampca.StreamPCAError, match="applies to new rows"):
        streampca.update(streampca.fit(table(20, 3)), **option)
