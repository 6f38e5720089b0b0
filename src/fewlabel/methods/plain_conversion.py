"""Read the arrays of `fewlabel.methods.plain_classifiers` out of scikit-learn's fitted classifiers."""

from typing import Any

import numpy as np
from scipy import sparse

from fewlabel.methods.plain_classifiers import Linear, NearestRows, Standardized, SupportVectors, Trees


def plain_classifier(fitted: Any, X: Any, y: np.ndarray, sharpness: float) -> Any:
    """Return the plain form of a classifier that has learned the classes `y` of the rows `X`, or None.

    A decision function counts `sharpness` times as log odds. The caller must check that both forms agree, since some
    parameters, such as an SVM's `probability`, are not looked at here.
    """
    from sklearn import dummy, ensemble, neighbors, pipeline, preprocessing, svm, tree

    if not type(fitted).__module__.startswith("sklearn."):  # A subclass may predict in its own way.
        return None
    match fitted:
        case pipeline.Pipeline(steps=[(_, preprocessing.StandardScaler() as scaler), (_, last)]) if scaler.with_std:
            inner = plain_classifier(last, scaler.transform(X), y, sharpness)
            return inner and Standardized(scaler.mean_ if scaler.with_mean else None, scaler.scale_, inner)
        case dummy.DummyClassifier():
            return Linear(np.zeros((X.shape[1], y.max() + 1)), np.log(fitted.class_prior_))
        case ensemble.RandomForestClassifier() | ensemble.ExtraTreesClassifier():
            return _joined([_voting_tree(one.tree_) for one in fitted.estimators_], None)
        case tree.DecisionTreeClassifier():
            return _joined([_voting_tree(fitted.tree_)], None)
        case ensemble.HistGradientBoostingClassifier():
            return _boosted_trees(fitted)
        case svm.SVC(kernel="rbf") | svm.NuSVC(kernel="rbf"):
            return _support_vectors(fitted, X, y, sharpness)
        case neighbors.KNeighborsClassifier(
            effective_metric_="euclidean" | "l2", weights="uniform" | "distance" | None
        ):
            return NearestRows(X, y, fitted.n_neighbors, fitted.weights == "distance")
    return _linear(fitted, X.shape[1], y.max() + 1, 1 if hasattr(fitted, "predict_proba") else sharpness)


def _linear(fitted: Any, n_features: int, n_classes: int, sharpness: float) -> Linear | None:
    if not (hasattr(fitted, "coef_") and hasattr(fitted, "intercept_")):
        return None
    slopes = np.atleast_2d(fitted.coef_.toarray() if sparse.issparse(fitted.coef_) else fitted.coef_).T
    if slopes.shape != (n_features, 1 if n_classes == 2 else n_classes):
        return None
    factors = sharpness * (np.array([-0.5, 0.5]) if n_classes == 2 else np.ones(n_classes))
    return Linear(slopes * factors, fitted.intercept_ * factors)


def _voting_tree(tree: Any) -> Trees:
    is_leaf, votes = tree.children_left < 0, tree.value[:, 0]
    leaves = sparse.csr_array(is_leaf[:, None] * votes / votes.sum(axis=1, keepdims=True))
    children = np.column_stack([tree.children_left, tree.children_right])
    return Trees(np.zeros(1, int), np.where(is_leaf, -1, tree.feature), tree.threshold, children, leaves, None)


def _boosted_trees(fitted: Any) -> Trees | None:
    """Of two classes, the trees give the log odds of the second. scikit-learn has no public way to them."""
    if not hasattr(fitted, "_predictors") or not hasattr(fitted, "_baseline_prediction"):
        return None
    trees, n_classes = [], len(fitted.classes_)
    for of_round in fitted._predictors:
        for code, nodes in enumerate((one.nodes for one in of_round), n_classes - len(of_round)):
            at = np.flatnonzero(nodes["is_leaf"])
            leaves = sparse.csr_array((nodes["value"][at], (at, np.full(len(at), code))), (len(nodes), n_classes))
            columns = np.where(nodes["is_leaf"], -1, nodes["feature_idx"])
            children = np.column_stack([nodes["left"], nodes["right"]])
            trees.append(Trees(np.zeros(1, int), columns, nodes["num_threshold"], children, leaves, None))
    baseline = np.ravel(fitted._baseline_prediction)
    return _joined(trees, np.append(np.zeros(n_classes - len(baseline)), baseline))


def _joined(trees: list[Trees], baseline: np.ndarray | None) -> Trees:
    """Return single trees as one set."""
    roots = np.cumsum([0, *(len(tree.columns) for tree in trees[:-1])])
    return Trees(
        roots,
        np.concatenate([tree.columns for tree in trees]).astype(np.int32),
        np.concatenate([tree.thresholds for tree in trees]),
        np.concatenate([tree.children + root for tree, root in zip(trees, roots, strict=True)]).astype(np.int32),
        sparse.vstack([tree.leaves for tree in trees], format="csr"),
        baseline,
    )


def _support_vectors(fitted: Any, X: Any, y: np.ndarray, sharpness: float) -> SupportVectors:
    """A support vector's column of `dual_coef_` has its weight against each other class, in their order."""
    n_classes, own = y.max() + 1, y[fitted.support_]
    duel_of, pairs = np.zeros((n_classes, n_classes), int), np.triu_indices(n_classes, 1)
    duel_of[pairs] = duel_of[pairs[::-1]] = np.arange(len(pairs[0]))
    dual = sparse.coo_array(fitted.dual_coef_)
    rivals = dual.row + (dual.row >= own[dual.col])
    weights = sparse.csr_array((dual.data, (dual.col, duel_of[own[dual.col], rivals])), (len(own), len(pairs[0])))
    return SupportVectors(X[fitted.support_], float(fitted._gamma), weights, fitted.intercept_, n_classes, sharpness)
