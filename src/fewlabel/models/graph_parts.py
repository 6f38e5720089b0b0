"""The parts of the default method."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Parts:
    """What the method is made of. `benchmarks.ablation` takes the parts out one at a time."""

    tails: bool = True  #: Draw in the long tails of skewed columns.
    neighbors: int = 10
    hubs: float = 0.4  #: How much rows that are near to everything are pushed away; 0 for not at all.
    leaks: tuple[float, ...] = (0.005, 0.1)  #: ε of each graph kernel. The smaller, the farther an answer reaches.
    metric: bool = True  #: Learn the plain kernel's metric from the guessed labels.
    vote: bool = True  #: Let a row's neighbors vote.
    band: bool = True  #: Ask what narrows the band most, not just where classes are close.
