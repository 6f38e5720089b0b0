"""Class probabilities from the confidence machine. The loop needs them, and p-values are not probabilities."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from fewlabel.methods.tcm.machine import TIE, ConfidenceMachine, PValues
from fewlabel.methods.tcm.settings import SETTINGS

_STRANGENESS_RANGE = (1e-3, 1e3)  # It keeps the logarithms of 0 and ∞ finite.


@dataclass(frozen=True)
class ProbabilityModel:
    """A confidence machine on some answers, and how its strangeness α turns into probabilities."""

    machine: ConfidenceMachine
    held_out: PValues  #: Of the answered rows, each without itself as a neighbor.
    sharpness: float

    def probabilities(self, p_values: PValues) -> np.ndarray:
        """Return probabilities in proportion to α^−sharpness, of which the machine's own prediction has the largest."""
        return _probabilities(p_values, self.machine, self.sharpness)


@dataclass(frozen=True)
class TCMRule:
    """The arrays from which a `ProbabilityModel` labels new rows."""

    rows: Any  #: The answered rows' features.
    codes: np.ndarray  #: Their classes.
    lists: np.ndarray  #: See `ConfidenceMachine`.
    metric: str
    n_classes: int
    sharpness: float

    @cached_property
    def _machine(self) -> ConfidenceMachine:
        machine = ConfidenceMachine(self.lists.shape[2], self.metric)
        return machine.restore(self.rows, self.codes, self.n_classes, self.lists)

    def predict_rows(self, X: Any, texts: np.ndarray) -> np.ndarray:
        """Return (rows, classes) probabilities."""
        if X.shape[1] != self.rows.shape[1]:
            raise ValueError("The new rows have other features than the answered ones.")
        return self._machine.evaluate(X, lambda p_values: _probabilities(p_values, self._machine, self.sharpness))


def _probabilities(p_values: PValues, machine: ConfidenceMachine, sharpness: float) -> np.ndarray:
    probabilities = softmax(sharpness * _log_conformity(p_values.strangeness), axis=1)
    rows, top, best = np.arange(len(probabilities)), probabilities.argmax(axis=1), p_values.best()
    probabilities[rows, top], probabilities[rows, best] = probabilities[rows, best], probabilities[rows, top] + 1e-9
    doubt = _doubt(p_values.strangeness[rows, best], machine.sorted_strangeness)[:, None]
    return (1 - doubt) * probabilities / probabilities.sum(axis=1, keepdims=True) + doubt / probabilities.shape[1]


def _doubt(strangeness: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return the chance that the answers, whose sorted strangeness is `known`, say nothing about such rows.

    A row stranger than nearly every answer may be of a class not yet seen, and few answers prove nothing.
    """
    n_stranger = np.searchsorted(known, np.inf) - np.searchsorted(known, strangeness)
    return np.maximum(SETTINGS.outlier_doubt / (n_stranger + 1) ** 2, 1 / (len(known) + 2))


def fit_probability_model(X: Any, codes: np.ndarray, n_classes: int) -> ProbabilityModel:
    """Return the model of one or more answered rows, given their features and classes."""
    machine = ConfidenceMachine(SETTINGS.n_neighbors, SETTINGS.metric).add(X, codes, n_classes)
    strangeness = machine.held_out_strangeness(X)
    # The rank among the training rows is the p-value of a row's own answer, and near enough to the others'.
    n_stranger = len(codes) - np.searchsorted(machine.sorted_strangeness, strangeness * (1 - TIE))
    n_stranger += machine.strangeness[:, None] < strangeness * (1 - TIE)
    held_out = PValues(n_stranger / len(codes), strangeness, machine.seen)
    return ProbabilityModel(machine, held_out, _fit_sharpness(strangeness, codes))


def _log_conformity(strangeness: np.ndarray) -> np.ndarray:
    return -np.log(np.clip(strangeness, *_STRANGENESS_RANGE))


def _fit_sharpness(strangeness: np.ndarray, codes: np.ndarray) -> float:
    """Return the exponent under which the held-out answers are likeliest, with a log-normal prior."""
    usable = np.isfinite(strangeness[np.arange(len(codes)), codes])  # A class's only answer cannot be judged.
    scores, codes = _log_conformity(strangeness[usable]), codes[usable]
    by_slip = np.log(SETTINGS.slip_rate / strangeness.shape[1])

    def loss(log_sharpness: float) -> float:
        if_meant = log_softmax(np.exp(log_sharpness) * scores, axis=1)[np.arange(len(codes)), codes]
        return (log_sharpness - np.log(SETTINGS.initial_sharpness)) ** 2 - np.logaddexp(if_meant, by_slip).sum()

    return float(np.exp(minimize_scalar(loss, bounds=(-1, 5), options={"xatol": 0.01}).x))
