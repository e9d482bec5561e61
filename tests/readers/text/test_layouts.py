"""Text tables as people save them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import streampca
from streampca import StreamPCAError

from ...support import A_CSV, A, assert_close, assert_is_a, table

pytestmark = pytest.mark.usefixtures("each_parser")

AS_SAVED = {
    "semicolons": "x;y\n12;20\n8;20\n10;21\n10;19\n",
    "pipes": "x|y\n12|20\n8|20\n10|21\n10|19",
    "tabs and spaces in text": "x\ty\tn\n12\t20\ta 1\n8\t20\tb 2\n10\t21\tc 3\n10\t19\td 4\n",
    "aligned": '  x    y  n\n 12   20  "a b"\n  8\t 20  ""\n 10   21  c \n 10   19  "d  e"\n',
    "aligned with tabs": "x\t\ty\n12\t\t20\n8\t\t\t20\n10\t21\n10\t\t19\n",
    "padded": 'x, y, n\n12, 20, "a, b"\n8, 20, c\n10, 21, d\n10, 19, e\n',
    "trailing separators": "x,y,\n12,20,\n8,20,\n10,21\n10,19,,\n",
    "trailing separators in data": "x,y\n12,20,\n8,20,\n10,21,\n10,19,\n",
    "sep line": "sep=;\r\nx;y\r\n12;20\r\n8;20\r\n10;21\r\n10;19\r\n",
    "line ends": "x,y\r12,20\r\n8,20\n10,21\r10,19\r",
    "empty rows": "\nx,y\n12,20\n\n8,20\n   \n,\n10,21\n10,19\n,\n\n",
    "titles": "Survey 2024\nExported,2024-01-01,by,lab\n\nx,y\n12,20\n8,20\n10,21\n10,19\n",
    "padded titles": "Survey,,\nRows,4,\n,,\nx,y,n\n12,20,a\n8,20,b\n10,21,c\n10,19,d\n",
    "comments": "# made by a script\n# a, b\nx,y\n12,20\n8,20\n# pause\n10,21\n10,19\n",
    "savetxt header": "# x y\n1.2e+01 20\n8 20\n10 21\n10 19\n",
    "units": "x,y\nm,kg\n12,20\n8,20\n10,21\n10,19\n",
    "groups": "size,,about\nx,y,n\n12,20,a\n8,20,b\n10,21,c\n10,19,d\n",
    "concatenated": "\ufefftitle\nx,y\n12,20\n8,20\n\ufefftitle\nx,y\n10,21\n10,19\n",
    "R row names": '"x" "y"\n"1" 12 20\n"2" 8 20\n"3" 10 21\n"4" 10 19\n',
    "pandas index": ",x,y\n0,12,20\n1,8,20\n2,10,21\n3,10,19\n",
    "index saved twice": "Unnamed: 0,x,y\n0,12,20\n1,8,20\n2,10,21\n3,10,19\n",
    "decimal commas": "x;y\n12,5;20\n8,5;20\n10,5;21\n10,5;19\n",
    "quoted decimal commas": 'x,y\n"12,5",20\n"8,5",20\n"10,5",21\n"10,5",19\n',
    "thousands": 'x,y\n"1,012.5",20\n"1,008.5",20\n"1,010.5",21\n"1,010.5",19\n',
    "thousands points": "x;y\n1.012,5;20\n1.008,5;20\n1 010,5;21\n1\u00a0010,5;19\n",
    "percent and currency": "x,y\n1200%,$20\n800 %,$20\n1000%,$21.00\n1000%,$19\n",
    "odd spellings": 'x,y\n+2.,"0"\n\u22122,-.0\n0D+00,1E0\n.0, -1 \n',
    "empty column": "x,e,y\n12,,20\n8,,20\n10,NA,21\n10,,19\n",
    "missing text": "x,y,n\n12,20,NA\n8,20,\n10,21,a\n10,19,b\n",
    "stray quotes": 'x,y,n\n12,20,5" disk\n8,20,a\n10,21,3" disk\n10,19,"say ""hi"""\n',
    "totals row": "n,x,y\na,12,20\nb,8,20\nc,10,21\nd,10,19\nTotal,40,80\n",
    "a firm called Total": "n,x,y\na,12,20\nb,8,20\nc,10,21\nTotal,10,19\n",
    "code fence": f"```csv\n{A_CSV}```\n",
    "nanoseconds": "x,y\n"
    + "".join(f"{1700000000000000000 + x},{y}\n" for x, y in [(12, 20), (8, 20), (10, 21), (10, 19)]),
}


@pytest.mark.parametrize("chunk_size", [1, 11, None])
@pytest.mark.parametrize("name", AS_SAVED)
def test_as_saved(name, chunk_size, write):
    model = streampca.fit(write(AS_SAVED[name]), chunk_size=chunk_size)
    assert (model.columns, model.n_rows_dropped) == (["x", "y"], 0)
    assert_is_a(model)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8-sig", ["température", "y"]),
        ("utf-16", ["温度", "y"]),
        ("utf-16-be", ["x", "y"]),
        ("cp1252", ["Température (°C)", "Humidité"]),
        ("cp1252", ["Größe", "Länge"]),
        ("cp1252", ["µg/m³", "y"]),
        ("cp1252", ["año", "y"]),
        ("cp1251", ["Длина", "Ширина"]),
        ("cp1253", ["θερμοκρασία", "υγρασία"]),
        ("gbk", ["温度", "湿度"]),
    ],
)
def test_encodings(encoding, names, write):
    model = streampca.fit(write(A_CSV.replace("x,y", ",".join(names)).encode(encoding)), chunk_size=5)
    assert model.columns == names
    assert_is_a(model)


def test_a_space_after_each_separator_is_no_part_of_a_label(write, model_a):
    path = write('x, y, site, note\n12, 20, Oslo, a\n8, 20, "Rome, N", b\n10, 21, Oslo, c\n')
    assert next(iter(streampca.project(model_a, path)))["site"].tolist() == ["Oslo", "Rome, N", "Oslo"]


@pytest.mark.parametrize(
    ("name", "first"),
    [("date", 45352), ("Date", 20240301), ("order_date", 202403), ("saleDate", 2024030112), ("zipcode", 98178)],
)
def test_a_date_or_a_postcode_saved_as_a_number_is_carried(write, name, first):
    path = write(f"{name},x,y\n" + "".join(f"{first + n},{x},{y}\n" for n, (x, y) in enumerate(A)))
    assert_is_a(streampca.fit(path))
    assert streampca.fit(path, columns=[name, "y"]).columns == [name, "y"]


def test_other_numbers_under_the_name_of_a_date_get_a_hint(write, caplog):
    assert streampca.fit(write("date,y\n152,1\n140,5\n171,2\n")).columns == ["date", "y"]
    assert "'date' looks like a date or time" in caplog.text


def test_a_stray_byte_stops_nothing(write):
    path = write(b"x,y,n\n" + b"12,20,a\n8,20,b\n" * 20_000 + b"10,21,caf\xe9\n")
    model = streampca.fit(path)
    assert model.n_rows == 40_001
    assert list(streampca.project(model, path))[-1]["n"].iloc[-1] == "caf\\xe9"
    assert list(streampca.project(model, path, encoding="cp1252"))[-1]["n"].iloc[-1] == "café"


@pytest.mark.parametrize("names", [["1990", "1991"], ["0", "1", "2"], ["900.5", "902.5", "904.5"], ["a", "a"]])
def test_names_that_are_numbers_or_repeat(names, write):
    rows = table(12, len(names)).round(3)
    lines = [",".join(names), *(",".join(map(str, row)) for row in rows)]
    model = streampca.fit(write("\n".join([*lines[:7], lines[0], *lines[7:]])))
    assert model.columns == (["a", "a.1"] if names[0] == "a" else names)
    assert_close(model.moments.covariance(), np.cov(rows.T))


@pytest.mark.parametrize("text", ["1,2,3\n4,5,6\n7,8,10\n", "0,1\n0,-1\n10,1\n", "a,1,2\nb,?,5\nc,4,4\nd,1,1\n"])
def test_a_first_row_of_data_is_no_header(text, write):
    assert streampca.fit(write(text)).n_rows_read == text.count("\n")


@pytest.mark.parametrize("spelling", ["", "NA", "n/a", "NaN", "null", "?", "***", "#N/A", "#DIV/0!", " NA "])
@pytest.mark.parametrize("before", [0, 30_000])
def test_missing_spellings(spelling, before, write):
    model = streampca.fit(write(A_CSV + "12,20\n8,20\n" * before + f"{spelling},5\n"))
    assert (model.n_rows, model.n_rows_dropped) == (4 + 2 * before, 1)


def test_codes_match_by_value_and_are_never_assumed(write, caplog):
    path = write("x;y\n12,0;20\n8;20\n-200,0;1\n10;21\n10;19\n-200;2\n")
    assert streampca.fit(path).n_rows == 6
    assert "na=-200" in caplog.text
    model = streampca.fit(streampca.read(path, na=["-200"]))
    assert_is_a(model)
    assert np.isnan(model.transform(path)[:, 0]).tolist() == [False, False, True, False, False, True]


def test_ambiguous_numbers_name_the_flag(write):
    path = write("x;y\n1.234;1\n2.234;2\n")
    with pytest.raises(StreamPCAError, match=r"'1.234'.*decimal="):
        streampca.fit(path)
    assert_allclose(streampca.fit(path, decimal=",").mean[0], 1734)
    assert_allclose(streampca.fit(path, decimal=".").mean[0], 1.734)
    with pytest.raises(StreamPCAError, match=r"line 70002.*decimal="):
        streampca.fit(write("x;y\n" + "1;2\n" * 70_000 + "1.234;2\n"))


def test_flags_override_guesses(write):
    assert streampca.fit(write("1,2\n" + A_CSV[4:]), header=True).columns == ["1", "2"]
    assert_is_a(streampca.fit(write("1,2\n3,4\n" + A_CSV.replace(",", ":")), skip_rows=2, delimiter=":"))
    assert streampca.fit(write("1990,1991\n1,2\n2,1\n"), header=False).n_rows == 3


@st.composite
def saved_tables(draw):
    rows = (table(draw(st.integers(6, 25)), draw(st.integers(2, 5)), draw(st.integers(0, 999))) * 400).round(2)
    delimiter, line_end = (
        draw(st.sampled_from([",", ";", "\t", "|", "  "])),
        draw(st.sampled_from(["\n", "\r\n", "\r"])),
    )
    decimal, grouped, quote_all, header, labelled = (
        draw(st.sampled_from(".,")),
        *(draw(st.booleans()) for _ in range(4)),
    )
    texts = st.sampled_from(["a", "b c", "p\n9,9,q", "x;y|z", 'say "hi"', "é", "\n", ","])

    def cell(text):
        plain = not quote_all and not set(text) & set(delimiter + '"\n')
        return text if plain else '"' + text.replace('"', '""') + '"'

    def number(value):
        text = f"{value:,.2f}" if grouped else f"{value:.2f}"
        return text.translate(str.maketrans(",.", ".,")) if decimal == "," else text

    lines = [[*map(number, row), *(["t" + draw(texts)] if labelled else [])] for row in rows]
    lines = [[f"v{column}" for column in range(len(lines[0]))], *lines] if header else lines
    padding = draw(st.sampled_from(["", " "])) if delimiter in ",;" else ""
    trailing = draw(st.sampled_from(["", delimiter]))
    text = [(delimiter + padding).join(map(cell, line)) + trailing for line in lines]
    text.insert(draw(st.integers(2, len(text))), draw(st.sampled_from(["", "  "])))
    title = draw(st.sampled_from([[], ["A title", ""], ["# note"]]))
    return rows, line_end.join(title + text).encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])))


@settings(max_examples=250)
@given(saved=saved_tables(), chunk_size=st.integers(20, 400))
def test_random_layouts_read_back(saved, chunk_size, write):
    rows, data = saved
    moments = streampca.scan(write(data), chunk_size=chunk_size)
    assert (moments.n_rows, len(moments.columns)) == rows.shape
    assert_close(moments.covariance(), np.cov(rows.T))


@settings(max_examples=300)
@given(saved=saved_tables(), seed=st.integers(0, 2**32 - 1), on_bad_rows=st.sampled_from(["error", "skip"]))
def test_random_damage_raises_only_our_error(saved, seed, on_bad_rows, write):
    random, data = np.random.default_rng(seed), bytearray(saved[1])
    for at in random.integers(0, len(data), random.integers(1, 6)):
        data[at : at + random.integers(0, 4)] = bytes(random.choice(list(b'",;\n\r \t#e-%\0\x1f\xff\xfc'), 2).tolist())
    source = streampca.read(write(bytes(data)), chunk_size=int(random.integers(20, 400)), on_bad_rows=on_bad_rows)
    try:
        model = streampca.fit(source)
    except StreamPCAError:
        return
    assert np.isfinite(model.W).all()
    assert sum(map(len, streampca.project(model, source))) == model.n_rows_read
