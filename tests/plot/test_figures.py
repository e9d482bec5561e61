import re
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import streampca
from streampca import plot

from ..support import IRIS, run, table

matplotlib.use("agg")


@pytest.fixture(scope="module")
def iris():
    return plot.survey(streampca.fit(IRIS, standardize=True), IRIS)


def new_axes():
    return Figure().add_subplot()


def test_scores_are_the_models(iris):
    ax = plot.scores(iris, 1, 3, given := new_axes())
    assert ax is given
    assert_allclose(
        np.vstack([points.get_offsets() for points in ax.collections]), iris.model.transform(IRIS)[:, [0, 2]]
    )
    assert ax.get_xlabel() == "PC1 (73.0% of the variance)"
    assert [text.get_text() for text in ax.get_legend().texts] == ["setosa", "versicolor", "virginica"]


def test_model_figures(iris):
    bars = plot.variance(iris.model, new_axes()).containers[0]
    assert_allclose([bar.get_height() for bar in bars], iris.model.explained_variance_ratio)
    bars = plot.loadings(iris.model, 2, new_axes()).containers[0]
    assert_allclose(sorted(bar.get_width() for bar in bars), sorted(iris.model.W[:, 1]))
    assert_array_equal(plot.heatmap(iris.model, new_axes()).images[0].get_array(), iris.model.W)
    assert {text.get_text() for text in plot.biplot(iris, ax=new_axes()).texts} == {"", *iris.model.columns}
    assert plot.control(iris, new_axes()).lines[0].get_xdata()[0] == iris.model.limits().t2
    assert [ax.get_xlabel() for ax in plot.histograms(iris)] == iris.model.columns


def test_a_large_sorted_file_with_a_rare_class(write):
    frame = pd.DataFrame(table(30_000, 3), columns=list("abc")).assign(kind=np.repeat(["p", "q"], 15_000))
    frame.loc[29_995:, "kind"] = "rare"
    source = streampca.read(write(frame.to_csv(index=False)), chunk_size=99_999)
    model = streampca.fit(source)
    survey = plot.survey(model, source, "kind", sample=500)
    sizes = np.bincount(survey.sample.classes)
    assert (survey.classes, sizes[2]) == (["p", "q", "rare"], 5)
    assert 200 < sizes[0] < 300
    assert_array_equal(plot.survey(model, source, "kind", sample=500, workers=1).sample.table, survey.sample.table)
    assert "sample of" in plot.features(survey, "a", "b", new_axes()).get_title("right")
    for steps, name in zip(plot.histogram(survey, "b", new_axes()).patches, survey.classes, strict=True):
        counts, edges, _ = steps.get_data()
        assert_array_equal(counts, np.histogram(frame["b"][frame["kind"] == name], edges)[0])


def test_many_columns_and_classes_stay_readable():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 1000))).add_prefix("c").copy()
    frame["label"] = [f"class {n % 500}" for n in range(1500)]
    survey = plot.survey(streampca.fit(frame, 3), frame, "label")
    assert "493 other classes" in [text.get_text() for text in plot.scores(survey, ax=new_axes()).get_legend().texts]
    assert len(plot.scores(survey, ax=new_axes(), highlight=["class 77"]).collections) == 2
    assert len(plot.heatmap(survey.model, new_axes()).get_yticklabels()) == 15


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if re.search("href|src", name)]

    def handle_data(self, data):
        self.text += data + "\n"


def test_the_report_is_offline_and_keeps_text_as_text(write, tmp_path):
    names = ["<script>x</script>", r"$\bad$", "温度"]
    frame = pd.DataFrame(table(900, 3), columns=names).assign(group=["<img src=x>", "_$a$", "猫"] * 300)
    done = run("fit", write(frame.to_csv(index=False)), "-k", "2", "--report", tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert done.stderr == ""
    assert not {"script", "img"} & set(page.tags)
    assert page.tags.count("figure") == 11
    assert all(link.startswith(("data:", "#")) for link in page.links)
    for name in names:
        assert page.text.splitlines().count(name) >= 4  # in the figures too
    assert "<img src=x> (300)" in page.text


@pytest.mark.parametrize("rows", [np.ones((5, 1)), np.array([[1, 2], [2, 4.0]])])
def test_reports_of_degenerate_models(rows, tmp_path):
    model = streampca.fit(rows)
    for source in (rows, None):
        streampca.write_report(model, source, tmp_path / "r.html")
        assert ("Outliers" in Page(tmp_path / "r.html").text) == (source is not None)
