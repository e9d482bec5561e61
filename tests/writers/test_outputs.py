import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import streampca

from ..support import table

TEXT = 'id,y,note,x\n007,20,"a,""b""\nc",12\n1.50,,NA,8\n 9 ,21,,10\n'
READERS = {
    "csv": lambda path: pd.read_csv(path, dtype=str, keep_default_na=False),
    "tsv": lambda path: pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False),
    "jsonl": lambda path: pd.DataFrame(map(json.loads, path.read_text().splitlines())),
    "parquet": pd.read_parquet,
}


@pytest.mark.parametrize("chunk_size", [3, None])
@pytest.mark.parametrize("extension", READERS)
def test_ids_stay_as_typed(extension, chunk_size, model_a, write, tmp_path):
    streampca.write_scores(model_a, write(TEXT), path := tmp_path / f"out.{extension}", chunk_size=chunk_size)
    frame = READERS[extension](path)
    assert frame.columns.tolist() == ["id", "note", "PC1", "PC2"]
    assert frame[["id", "note"]].to_numpy().tolist() == [["007", 'a,"b"\nc'], ["1.50", "NA"], [" 9 ", ""]]
    assert_array_equal(pd.to_numeric(frame["PC1"]), [2, np.nan, 0])


@pytest.mark.parametrize("name", ["out.npy", "out.csv", "parts/"])
def test_scores_lose_no_digit(name, tmp_path):
    rows = table(999, 4)
    model, path = streampca.fit(rows, 3), f"{tmp_path}/{name}"
    for _ in range(2):  # the second replaces the first
        streampca.write_scores(model, np.array_split(rows, 3), path)
    read = {
        "out.npy": np.load,
        "out.csv": lambda p: np.loadtxt(p, delimiter=",", skiprows=1),
        "parts/": pd.read_parquet,
    }
    assert_array_equal(read[name](path), model.transform(np.array_split(rows, 3)))
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_no_rows_still_gives_the_columns(extension, model_a, write, tmp_path):
    streampca.write_scores(model_a, write("id,x,y\n"), path := tmp_path / f"out.{extension}")
    assert READERS[extension](path).columns.tolist() == ["id", "PC1", "PC2"]


def test_formulas_are_made_inert(model_a, write, tmp_path, caplog):
    source = write("=name,x,y\n" + "".join(f"{text},8,20\n" for text in ["=1+1", "@a", "-2+3", "-5.5", "-", "ok"]))
    streampca.write_scores(model_a, source, path := tmp_path / "out.csv")
    cells = [line.split(",") for line in path.read_text().splitlines()]
    assert [row[0] for row in cells] == ["'=name", "'=1+1", "'@a", "'-2+3", "-5.5", "-", "ok"]
    assert cells[1][1] == "-2.0"
    assert "4 text cells" in caplog.text
    streampca.write_scores(model_a, source, path, raw_text=True)
    assert "'" not in path.read_text()


def test_json_values_keep_their_types(model_a, write, tmp_path):
    ids = [1, "007", {"a": [1, None]}, None, 2**70]
    source = write("".join(json.dumps({"id": value, "n": 3, "x": 12, "y": 20}) + "\n" for value in ids))
    streampca.write_scores(model_a, source, path := tmp_path / "out.jsonl")
    assert list(map(json.loads, path.read_text().splitlines())) == [{"id": v, "n": 3, "PC1": 2, "PC2": 0} for v in ids]


def test_keep_and_name_clashes(model_a, write):
    (frame,) = streampca.project(model_a, write("PC1,x,y,z\na,12.0,20,b\n"), keep="PC1,x", diagnostics=True)
    assert frame.iloc[0].to_dict() == {"PC1.1": "a", "x": "12.0", "PC1": 2, "PC2": 0, "t2": 1.5, "spe": 0}


def test_a_folder_of_other_files_is_not_replaced(model_a, write, tmp_path):
    write("mine", "notes/a.txt")
    with pytest.raises(streampca.StreamPCAError, match="something other than earlier scores"):
        streampca.write_scores(model_a, [[1, 2]], tmp_path / "notes")


def test_short_rows_are_answered_in_small_pieces(model_a, write):
    """Their scores take ten times the room, and a few pieces are held at once."""
    sizes = [len(frame) for frame in streampca.project(model_a, write("x,y\n" + "1,2\n3,5\n" * 300_000))]
    assert sum(sizes) == 600_000
    assert max(sizes) <= 150_001
