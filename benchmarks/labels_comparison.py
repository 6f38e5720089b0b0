"""Our learning curves against the peers': the label ratios and their tables."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.stats import gmean

from benchmarks.common import print_table
from benchmarks.curves import label_ratio

METHODS = ["graph", "tcm", "bands"]
#: The opponent that is, on each pool and at each budget, whichever set-up turned out best.
HINDSIGHT = "hindsight"
#: Margin sampling with logistic regression, as most tutorials teach it.
USUAL = "margin+logistic"


@dataclass(frozen=True)
class PoolCurves:
    """The mean learning curves on one pool."""

    budgets: list[int]
    peers: dict[str, np.ndarray]  #: By set-up, the accuracy at each budget.
    ours: dict[str, tuple[list[int], np.ndarray]]  #: By method, the numbers of answers and the accuracy at each.

    def peer(self, opponent: str) -> np.ndarray:
        """Return an opponent's accuracy at each budget."""
        return np.max(list(self.peers.values()), axis=0) if opponent == HINDSIGHT else self.peers[opponent]

    def ratio(self, method: str, opponent: str) -> float:
        """Return how many times more labels the opponent takes."""
        return label_ratio(*self.ours[method], self.budgets, self.peer(opponent))

    def at_budgets(self, method: str) -> np.ndarray:
        """Return a method's accuracy at each budget."""
        return np.interp(self.budgets, *self.ours[method])


class Comparison:
    """The methods that were measured on all of some pools. The first of them leads the tables and plots."""

    def __init__(self, pools: dict[str, PoolCurves]) -> None:
        self.pools = pools
        self.methods = [method for method in METHODS if all(method in pool.ours for pool in pools.values())]

    def ratios(self, method: str, opponent: str) -> list[float]:
        """Return the label ratio on each pool."""
        return [pool.ratio(method, opponent) for pool in self.pools.values()]

    def best_single(self, method: str) -> str:
        """Return the one set-up against which the method saves least, over all the pools."""
        setups = sorted(next(iter(self.pools.values())).peers)
        return min(setups, key=lambda setup: gmean(self.ratios(method, setup)))

    def print_tables(self) -> None:
        """Print the ratios, the accuracies, and each place where a peer is ahead."""
        print_table(["Method", "Against", *self.pools, "Mean"], self._ratio_rows())
        lead = self.methods[0]
        header = [f"% right, `{lead}` / best peer", "Answers", "1st budget", "2nd", "3rd", "4th", "5th"]
        print_table(header, self._accuracy_rows(lead))
        if wins := list(self._peer_wins(lead)):
            print_table(["Pool", "Answers", f"Best peer, where it beats `{lead}`", "Points ahead"], wins)
        else:
            print(f"\nNo peer is ahead of `{lead}` at any budget.")

    def _ratio_rows(self) -> Iterator[list[str]]:
        for method in self.methods:
            single = self.best_single(method)
            opponents = {"the usual recipe": USUAL, f"best single (`{single}`)": single, "best in hindsight": HINDSIGHT}
            for name, opponent in opponents.items():
                ratios = self.ratios(method, opponent)
                yield [f"`{method}`", name, *(f"{ratio:.2f}" for ratio in ratios), f"**{gmean(ratios):.2f}**"]

    def _accuracy_rows(self, method: str) -> Iterator[list[str]]:
        for name, pool in self.pools.items():
            pairs = zip(100 * pool.at_budgets(method), 100 * pool.peer(HINDSIGHT), strict=True)
            yield [name, f"{pool.budgets[0]} to {pool.budgets[-1]}", *(f"{a:.1f} / {b:.1f}" for a, b in pairs)]

    def _peer_wins(self, method: str) -> Iterator[list[object]]:
        for name, pool in self.pools.items():
            leads = pool.peer(HINDSIGHT) - pool.at_budgets(method)
            for step in np.flatnonzero(leads > 0):
                _, winner = max((curve[step], setup) for setup, curve in pool.peers.items())
                yield [name, pool.budgets[step], f"`{winner}`", f"{100 * leads[step]:.2f}"]
