"""A small neural network, to show that the band needs nothing but a Jacobian."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from fewlabel.methods.bands.components import PrincipalComponents
from fewlabel.models.band import Band
from fewlabel.models.band_classifier import BandClassifier
from fewlabel.models.blocks import in_blocks
from fewlabel.models.checks import check_number

_MAX_INPUTS = 40  # the band needs a square matrix over all the weights


class NetworkClassifier(BandClassifier):
    """One hidden layer of tanh units, fitted by least squares to targets of ±1, with a confidence band.

    Its inputs are the leading principal components, at most 40. With more than two classes, a row's band is that of
    its winning output.

    Parameters
    ----------
    n_hidden : int, default=16
    alpha : float, default=0.1
        The weight decay, and the band's ridge.
    max_iter : int, default=200
        The most L-BFGS steps.
    random_state : int, optional
        Seeds the first weights.

    Attributes
    ----------
    classes_ : ndarray
    components_ : PrincipalComponents
    network_ : sklearn.neural_network.MLPRegressor
    n_parameters_ : int
    residual_ : float
    n_iter_ : int
    """

    def __init__(
        self, n_hidden: int = 16, alpha: float = 0.1, *, max_iter: int = 200, random_state: int | None = 0
    ) -> None:
        self.n_hidden = n_hidden
        self.alpha = alpha
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from labeled rows."""
        return self._checked_fit(X, y)

    def _fit(self, X: Any, targets: np.ndarray, weights: np.ndarray) -> None:
        check_number("n_hidden", self.n_hidden, 1, whole=True)
        check_number("alpha", self.alpha, 0)
        self.components_ = PrincipalComponents(0, max_components=_MAX_INPUTS).fit(X)
        self.network_ = MLPRegressor(
            hidden_layer_sizes=(self.n_hidden,),
            activation="tanh",
            solver="lbfgs",
            alpha=self.alpha,
            max_iter=self.max_iter,
            random_state=self.random_state,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # an early stop does no harm
            self.network_.fit(self.components_.transform(X), targets[:, 0] if targets.shape[1] == 1 else targets)
        self.n_iter_ = self.network_.n_iter_
        jacobian = in_blocks(self._jacobian, X)
        self._band = Band(jacobian, weights, self.alpha)
        self.n_parameters_ = jacobian.shape[1]
        self.residual_ = float(((self._decide(X) - targets) ** 2).sum(axis=0).mean())

    def _layers(self, X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        (first, second), (first_bias, second_bias) = self.network_.coefs_, self.network_.intercepts_
        inputs = self.components_.transform(X)
        hidden = np.tanh(inputs @ first + first_bias)
        return inputs, hidden, hidden @ second + second_bias

    def _decide(self, X: Any) -> np.ndarray:
        return self._layers(X)[2]

    def _jacobian(self, X: Any) -> np.ndarray:
        inputs, hidden, outputs = self._layers(X)
        winner = np.eye(outputs.shape[1])[outputs.argmax(axis=1)]
        slopes = (winner @ self.network_.coefs_[1].T) * (1 - hidden**2)
        first, second = inputs[:, :, None] * slopes[:, None, :], hidden[:, :, None] * winner[:, None, :]
        return np.hstack([first.reshape(len(inputs), -1), slopes, second.reshape(len(inputs), -1), winner])
