"""Section 4: how well each measure follows the empirical uncertainty."""

from dataclasses import dataclass

import numpy as np

from benchmarks.cui.data import Images
from fewlabel import NetworkClassifier, PolynomialClassifier, PrincipalComponents, SVRClassifier
from fewlabel.errors import FewlabelError
from fewlabel.models.uncertainty import disjoint_fits, empirical_uncertainty, maximum_likelihood, rad

MODELS = {
    "Polynomial": PolynomialClassifier(alpha=0),
    "SVR": SVRClassifier(alpha=0),
    "Network": NetworkClassifier(),
}
SAMPLE = 2000  # training rows on which the measures are compared


@dataclass(frozen=True)
class Comparison:
    """The measures of ten classifiers on some rows."""

    empirical: np.ndarray  #: (rows,)
    measures: dict[str, np.ndarray]  #: Each is (classifiers, rows).
    known: np.ndarray  #: (classifiers, rows) Whether the classifier was trained on the row.
    accuracy: float

    def correlation(self, measure: str) -> float:
        """Return the correlation with the empirical uncertainty, over all classifiers and rows together."""
        values = self.measures[measure]
        return float(np.corrcoef(values.ravel(), np.tile(self.empirical, len(values)))[0, 1])


def compare(images: Images, train: np.ndarray, test: np.ndarray, name: str, seed: int) -> dict[str, Comparison]:
    """Fit a model to ten disjoint parts of `train`, and compare its measures on "training" and on "test" rows."""
    Z = PrincipalComponents(0.25).fit(images.X[train]).transform(images.X)
    fits = disjoint_fits(MODELS[name], Z[train], images.y[train], random_state=seed)
    models, parts = [model for model, _ in fits], [train[rows] for _, rows in fits]
    used = np.concatenate(parts)

    def on(rows: np.ndarray) -> Comparison:
        X = Z[rows]
        measures = {"renormalized": np.array([model.confidence_band(X) for model in models])}
        # One classifier's two bands differ only by a factor, which a single row gives.
        factors = [normalized_over_renormalized(model, X[:1]) for model in models]
        measures["normalized"] = measures["renormalized"] * np.array(factors)[:, None]
        if name == "Polynomial":
            outputs = [model.outputs(X) for model in models]
            measures["maximum likelihood"] = np.array([maximum_likelihood(each) for each in outputs])
            measures["RAD"] = np.array([rad(each) for each in outputs])
        known = np.array([np.isin(rows, part) for part in parts])
        accuracy = 100 * float(np.mean([model.score(X, images.y[rows]) for model in models]))
        return Comparison(empirical_uncertainty(models, X), measures, known, accuracy)

    training = np.random.default_rng(seed).permutation(used)[:SAMPLE]
    return {"training": on(training), "test": on(np.r_[test, np.setdiff1d(train, used)])}


def normalized_over_renormalized(model: PolynomialClassifier, row: np.ndarray) -> float:
    """Return the ratio of the two bands, or NaN if the model has no degrees of freedom left."""
    try:
        return float(model.confidence_band(row, "normalized")[0] / model.confidence_band(row)[0])
    except FewlabelError:
        return np.nan


def table_rows(name: str, runs: list[dict[str, Comparison]]) -> list[list[str]]:
    """Return a model's rows of Table 1 or 2, as means over the runs."""

    def correlation(part: str, measure: str) -> str:
        value = np.mean([run[part].correlation(measure) for run in runs])
        return "none" if np.isnan(value) else f"{value:.3f}"

    row = [name]
    for part in ("training", "test"):
        accuracy = np.mean([run[part].accuracy for run in runs])
        row += [correlation(part, "normalized"), correlation(part, "renormalized"), f"{accuracy:.2f}"]
    others = [measure for measure in runs[0]["test"].measures if "normalized" not in measure]
    return [
        row,
        *([other, correlation("training", other), "", "", correlation("test", other), "", ""] for other in others),
    ]
