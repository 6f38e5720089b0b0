"""The confidence machine's tuned constants."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TCMSettings:
    """The values that a job uses. The selection classes take their defaults from here."""

    # The machine

    #: The paper's k. More neighbors resist wrong answers, and blur small classes.
    n_neighbors: int = 5
    metric: str = "euclidean"

    # Active selection

    #: The paper's ε: a row is asked about if its two best p-values are closer. Smaller runs out of rows sooner.
    closeness_threshold: float = 0.1
    #: Random rows for each class to begin with, as in the paper. With fewer, p-values are too coarse to choose by.
    initial_per_class: int = 12
    #: Rows compared for each place in a varied batch. More are more varied, and favor outliers.
    choices_per_pick: int = 4
    #: The most picks of a batch that are varied, in quadratic time. A larger batch is varied by its size.
    max_varied: int = 500
    #: The latest answers that picks keep away from, in linear time.
    max_avoided: int = 2000

    # Switching to random rows, and stopping

    #: Bootstrap samples behind the out-of-bag error. More are steadier, in linear time.
    n_bootstraps: int = 30
    #: How far that error must rise above its minimum to switch. Lower switches on noise; higher lets the bias grow.
    bootstrap_rise: float = 0.10
    #: The same for the error on a calibration set, which is less noisy.
    calibration_rise: float = 0.02
    #: The most rows of that set. More are steadier, in linear time.
    max_calibration_rows: int = 5000
    #: The error is measured again after one part in this many more rows. More often is exact to the row, and slower.
    check_every: int = 25
    #: The most answers for which a job measures it, in quadratic time. A job still active at this size stays so.
    max_watched: int = 2000
    #: The fewest rows without a fall in error before selection stops. Fewer stop on noise.
    min_patience_rows: int = 20

    # From strangeness α to probabilities in proportion to α^−sharpness

    #: The sharpness assumed while answers are few. Higher is more confident.
    initial_sharpness: float = 3
    #: The share of answers assumed to be wrong when it is fitted. With none, a few would flatten every probability.
    slip_rate: float = 0.01
    #: The chance that a row stranger than every answer is of an unseen class. Higher certifies fewer outliers.
    outlier_doubt: float = 0.9


SETTINGS = TCMSettings()
