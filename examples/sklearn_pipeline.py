"""StreamingPCA in a scikit-learn pipeline, with the number of components chosen by cross-validation."""

from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from streampca import StreamingPCA

X = pd.read_csv(Path(__file__).with_name("iris.csv"))
y = X.pop("species")

pipeline = Pipeline([("pca", StreamingPCA(standardize=True)), ("classifier", LogisticRegression())])
search = GridSearchCV(pipeline, {"pca__n_components": [1, 2, 3]}).fit(X, y)
print(f"best: {search.best_params_['pca__n_components']} components, accuracy {search.best_score_:.2f}")
