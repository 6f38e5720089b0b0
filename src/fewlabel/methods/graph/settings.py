"""The parts of the default method."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Parts:
    """What the method is made of. `benchmarks.ablation` takes the parts out one at a time."""

    tails: bool = True  #: Draw in the long tails of skewed columns.
    neighbors: int = 12
    leaks: tuple[float, ...] = (0.004, 0.08)  #: ε of each graph kernel. The smaller, the farther an answer reaches.
    metric: bool = True  #: Learn the plain kernel's metric from the guessed labels.
    gaussians: bool = True  #: Add a self-trained Gaussian model's probabilities to the scores.
    vote: bool = True  #: Let a row's neighbors vote.
    patience: float = 3.0  #: Answers for each class over which picking turns from exploring to the boundaries.
    band: bool = True  #: Ask what narrows the band most, not just where classes are close.
