"""PCA on Iris step by step, in memory and then streamed, with the same result. Draws iris.png."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot

import streampca
from streampca import plot

IRIS = Path(__file__).with_name("iris.csv")

# The in-memory recipe: standardize, covariance, sorted eigenpairs, W, projection.
X = pd.read_csv(IRIS).drop(columns="species").to_numpy()
X_std = (X - X.mean(axis=0)) / X.std(axis=0)
covariance = np.cov(X_std.T)
eigenvalues, eigenvectors = np.linalg.eig(covariance)
order = np.argsort(-eigenvalues)
W = eigenvectors[:, order[:2]]
Y = X_std @ W

# The same steps from the file, about 20 rows at a time. Only the moments are kept between chunks.
moments = streampca.scan(IRIS, chunk_size=512)
model = streampca.Model.from_moments(moments, n_components=2, standardize=True)
streamed_covariance = moments.covariance() / np.outer(model.scale, model.scale)
print("mean", model.mean.round(3), "scale", model.scale.round(3))
print("covariance of the standardized columns", streamed_covariance.round(3), sep="\n")
print("eigenvalues", model.eigenvalues.round(8))
print(model.summary(), model.loadings(), sep="\n")

signs = np.sign((W * model.W).sum(axis=0))  # an eigenvector's sign is arbitrary
np.testing.assert_allclose(streamed_covariance, covariance, atol=1e-12)
np.testing.assert_allclose(model.eigenvalues, eigenvalues[order], atol=1e-12)
np.testing.assert_allclose(model.W, W * signs, atol=1e-12)
np.testing.assert_allclose(model.transform(IRIS), Y * signs, atol=1e-12)
print("equal to the in-memory recipe")

survey = plot.survey(model, IRIS, label="species")
figure = pyplot.figure(figsize=(11, 5.4), layout="constrained")
top, bottom = figure.subfigures(2, 1, height_ratios=(2, 3))
plot.histograms(survey, top.subplots(1, 4))
variance, before, after = bottom.subplots(1, 3)
plot.variance(model.with_components(4), variance)
plot.features(survey, "sepal_length", "sepal_width", before, legend=False).set_title("before")
plot.scores(survey, 1, 2, after, legend=False).set_title("after")
figure.savefig("iris.png", dpi=90)
