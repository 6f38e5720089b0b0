"""An audit under way: its evidence, its verdict and its next questions."""

import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewlabel.audit.boundary import allowed_errors
from fewlabel.audit.claim import Claim

HOPELESS = 2.0  # Standard deviations between a tier's likely final error count and its boundary.
_TO_CLEAR = 2  # The further answers that must agree with a frozen label, once one has not.
_IMAGINED_AGREEING = 20  # Rows that keep one early error from swelling a batch.


@dataclass(frozen=True)
class Verdict:
    """The largest tier whose bound holds for the rows still in it."""

    tier: int
    n_rows: int
    evidence: np.ndarray  #: The rows that it has read.
    erred: np.ndarray  #: Whether each counts as an error.
    most_errors: int  #: The bound on the errors among the rows still in it.


class Audit:
    """The answers that the test of one claim has read.

    Each tier reads its own rows in the frozen order, up to the first that has no answer. Tiers pass from the
    smallest up, so every false verdict has to pass the first tier that holds too many errors.

    With `second_look`, a row whose answer disagrees is read only once further answers have settled it: as right if two
    of them agree, and as an error at the first that does not.
    """

    def __init__(self, claim: Claim, second_look: bool = False) -> None:
        self.claim, self.second_look = claim, second_look
        self._unsettled: dict[int, int] = {}  # By row, the agreeing answers that it still needs.
        self._cleared: frozenset[int] = frozenset()  # The rows that got them.
        self.open = True  #: Whether further answers count. The guesses for its unread rows are hidden while they do.
        self._read = np.zeros(len(claim.order), dtype=bool)
        self._erred = np.zeros(len(claim.order), dtype=bool)
        self._left: dict[int, bool] = {}  # Rows answered or skipped since the freeze: is it a confirmed error?
        self._edited: frozenset[int] = frozenset()  # They are no longer the rows that were frozen.
        self._removed: frozenset[int] = frozenset()

    @cached_property
    def _sizes(self) -> np.ndarray:
        """The rows in each tier."""
        n_tiers = len(self.claim.allowed)
        return np.bincount(self.claim.tiers, minlength=n_tiers)[:n_tiers].cumsum()

    @cached_property
    def _place(self) -> dict[int, int]:
        """Each row's place in the order."""
        return {row: place for place, row in enumerate(self.claim.order.tolist())}

    @cached_property
    def _places(self) -> list[np.ndarray]:
        """For each tier, the places in the order that it reads."""
        tier_in_order = self.claim.tiers[self.claim.order]
        return [np.flatnonzero(tier_in_order <= tier)[: self.claim.length] for tier in range(len(self._sizes))]

    def holds(self, row: int) -> bool:
        """Say whether the row was in any tier at the freeze, and is still that row."""
        return row < len(self.claim.tiers) and self.claim.tiers[row] < len(self._sizes) and row not in self._edited

    def rows_up_to(self, tier: int) -> np.ndarray:
        """Return the rows of a tier, answered or not, less those that were edited or removed."""
        held = self.claim.tiers <= tier
        held[[*self._edited, *self._removed]] = False
        return np.flatnonzero(held)

    def change_rows(self, edited: list[int], removed: list[int], restored: list[int]) -> None:
        """Take edited rows out for good, and removed ones until they are restored. Those yet to be read are errors."""
        edited, removed = list(filter(self.holds, edited)), list(filter(self.holds, removed))
        self._edited, self._removed = self._edited.union(edited), self._removed.difference(restored).union(removed)
        if self.open:
            places = np.array([self._place[row] for row in edited + removed if row in self._place], dtype=np.int64)
            self._unsettled = {row: n for row, n in self._unsettled.items() if self._place[row] not in places}
            self._erred[places] |= ~self._read[places]
            self._read[places] = True
            self.__dict__.pop("_passed", None)

    def record(self, row: int, agrees: bool | None) -> None:
        """Take in an answer to a row that it holds; None is a skip.

        A correction can add an error to the test but never removes one, since whoever corrects may have seen a guess
        or a verdict. A closed audit reads no further rows: their guesses are no longer hidden.
        """
        place = self._place.get(row)
        counts = place is not None and (self.open or self._read[place])
        if not counts:  # One answer confirms no error where people are known to slip.
            self._left[row] = agrees is False and not self.second_look
        elif agrees and row in self._unsettled:
            self._left[row] = False
        elif self.second_look and agrees is False and self._is_new(row):
            self._left[row], self._unsettled[row] = False, _TO_CLEAR
        else:
            self._settle(row, agrees, confirms=not self.second_look or self._left.get(row, False))

    def record_look(self, row: int, agrees: bool | None) -> None:
        """Take in a blind answer to a row that it `awaits`."""
        self._unsettled[row] -= bool(agrees)
        if not agrees or not self._unsettled[row]:
            self._cleared |= {row} if agrees else set()
            self._settle(row, agrees, confirms=True)

    def forget_look(self, row: int) -> None:
        """Take back a row's last look. An error stays in the test, and a closed audit keeps its verdict."""
        if self.awaits(row):
            self._unsettled[row] = _TO_CLEAR
        elif row in self._cleared and self._could_ask(row):
            self._cleared -= {row}
            self._unsettled[row], self._read[self._place[row]] = 1, False
            self.__dict__.pop("_passed", None)

    def awaits(self, row: int) -> bool:
        """Say whether it needs another look at a row."""
        return row in self._unsettled and self._could_ask(row)

    def drew(self, row: int) -> bool:
        """Say whether a row is one of its random ones."""
        return row in self._place and self.holds(row)

    def _could_ask(self, row: int) -> bool:
        return self.open and self.drew(row) and row not in self._removed

    def _is_new(self, row: int) -> bool:
        return not (self._read[self._place[row]] or self._erred[self._place[row]] or row in self._unsettled)

    def _settle(self, row: int, agrees: bool | None, *, confirms: bool) -> None:
        self._left[row] = agrees is False and confirms
        self._unsettled.pop(row, None)
        self._read[self._place[row]] = True
        self._erred[self._place[row]] |= not agrees
        self.__dict__.pop("_passed", None)

    def forget(self, row: int) -> None:
        """Take back a row's answer. An error stays in the test."""
        if row in self._edited:
            return
        self._left.pop(row, None)
        if self._could_ask(row):
            self._read[self._place[row]] = False
        self.__dict__.pop("_passed", None)

    def copy(self) -> Audit:
        twin = copy.copy(self)
        twin._unsettled = dict(self._unsettled)
        twin._read, twin._erred, twin._left = self._read.copy(), self._erred.copy(), dict(self._left)
        return twin

    def random_rows(self) -> np.ndarray:
        """Return the rows that it has read."""
        return self.claim.order[self._read]

    def widest_sample(self, lowest: int = 0) -> tuple[int, np.ndarray]:
        """Return the largest tier, from the `lowest` on, that it has read a fair part of, and the rows read."""
        prefixes = {tier: self._prefix(tier) for tier in range(lowest, min(self._passed + 1, len(self._sizes)))}
        longest = max(map(len, prefixes.values()))
        tier = max(tier for tier, prefix in prefixes.items() if 2 * len(prefix) >= longest)
        return tier, self.claim.order[prefixes[tier]]

    def failure(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the rows read and whether each was an error, if it has stopped without passing any tier."""
        prefix = self._prefix(0)
        return (
            None if self._passed or self.running or not len(prefix) else (self.claim.order[prefix], self._erred[prefix])
        )

    @property
    def n_passed(self) -> int:
        """The number of tiers passed."""
        return self._passed

    def likely_reads(self) -> int:
        """Return a low forecast of its reads in all."""
        reads = int(self._read.sum())
        return reads if self.claim.event == "missed" else (self.claim.length + reads) // 2

    def unread_rows(self) -> np.ndarray:
        """Return the rows that it may yet ask about."""
        places = np.unique(np.concatenate([np.empty(0, np.int64), *self._places[self._passed :]]))
        return self.claim.order[places[~self._read[places]]]

    def verdict(self, withheld: np.ndarray | None = None) -> Verdict | None:
        """Return the largest passed tier, less any rows `withheld`.

        Where the bound is a share e of the tier's own rows, it also needs B − confirmed errors ≤ e · (rows left in it).
        """
        if not self._passed:
            return None
        hidden = [] if withheld is None else filter(self.holds, withheld.tolist())
        gone = dict.fromkeys([*hidden, *self._edited, *self._removed], False) | self._left
        if self.claim.event == "missed":  # See `fewlabel.audit.recall`.
            gone |= dict.fromkeys(filter(gone.__contains__, self._turned_up().tolist()), True)
        tiers = self.claim.tiers[np.fromiter(gone, np.int64, len(gone))]
        confirmed = np.fromiter(gone.values(), bool, len(gone))
        left = np.bincount(tiers, minlength=len(self._sizes)).cumsum()
        found = np.bincount(tiers[confirmed], minlength=len(self._sizes)).cumsum()
        allowed = self._shown_bounds()
        holds = found <= allowed  # More confirmed errors than the bound allows prove the bound false.
        if self.claim.goal in ("most", "each"):
            holds &= (allowed - found <= allowed_errors(self._sizes, self.claim.max_error, left)) & (left < self._sizes)
        if not len(tiers := np.flatnonzero(holds[: self._passed])):
            return None
        tier = int(tiers[-1])
        prefix, n_rows = self._prefix(tier), int(self._sizes[tier] - left[tier])
        most_errors = min(int(allowed[tier] - found[tier]), n_rows)
        return Verdict(tier, n_rows, self.claim.order[prefix], self._erred[prefix], most_errors)

    def _shown_bounds(self) -> np.ndarray:
        """Return the errors that each passed tier is shown to hold at most."""
        if self.claim.allowed_by_count is None:
            return self.claim.allowed
        return self.claim.allowed_by_count[[len(self._turned_up())]]

    def _turned_up(self) -> np.ndarray:
        """Return the rows that counted as errors when the first tier passed."""
        prefix = self._prefix(0)
        prefix = prefix[: np.argmax(self._passes(0, prefix)) + 1]
        return self.claim.order[prefix[self._erred[prefix]]]

    @property
    def running(self) -> bool:
        """Whether it has more to ask: the lowest tier not yet passed still has a real chance."""
        if not self.open or self._passed == len(self._sizes):
            return False
        reads, errors, last = self._standing()
        ahead = len(self._places[self._passed]) - reads
        rate = (errors + 1) / (reads + 2 / self.claim.max_error)
        spread = np.sqrt(ahead * rate * (1 + ahead / (reads + 1)))
        return bool(ahead > 0 and errors <= last and errors + ahead * rate - HOPELESS * spread <= last)

    def fewest_answers(self) -> int:
        """Return how many more answers, all agreeing, the next tier of a running audit needs."""
        reads, errors, _ = self._standing()
        needed = reads + 1 + int(np.argmax(self.claim.boundaries[self._passed, reads + 1 :] >= errors))
        return max(1, int(np.sum(~self._read[self._places[self._passed][:needed]])))

    def questions(self, count: int) -> np.ndarray:
        """Return the next rows of a running audit: those that it would ask one at a time if errors came as so far.

        The rows that wait for a second look are not among them, and are taken to turn out right.
        """
        known, rate = self._read.copy(), self._erred.sum() / (self._read.sum() + _IMAGINED_AGREEING)
        known[[self._place[row] for row in self._unsettled if row in self._left]] = True
        read = known.copy()
        asked: list[int] = []
        for tier in range(self._passed, len(self._sizes)):
            places = self._places[tier]
            errors = np.floor(np.where(known[places], self._erred[places], rate).cumsum())
            passes = errors <= self.claim.boundaries[tier, 1 : len(places) + 1]
            needed = places[: np.argmax(passes) + 1] if passes.any() else places
            asked += needed[~read[needed]].tolist()
            read[needed] = True
            if len(asked) >= count or not passes.any():
                break
        return self.claim.order[asked[:count]]

    @cached_property
    def _passed(self) -> int:
        """The number of tiers passed."""
        tiers = range(len(self._sizes))
        return next((tier for tier in tiers if not self._passes(tier, self._prefix(tier)).any()), len(tiers))

    def _prefix(self, tier: int) -> np.ndarray:
        places = self._places[tier]
        return places[np.logical_and.accumulate(self._read[places])]

    def _passes(self, tier: int, places: np.ndarray) -> np.ndarray:
        return self._erred[places].cumsum() <= self.claim.boundaries[tier, 1 : len(places) + 1]

    def _standing(self) -> tuple[int, int, int]:
        """Return the next tier's reads and errors so far, and the most errors with which it can still pass."""
        prefix = self._prefix(self._passed)
        ahead = self.claim.boundaries[self._passed, len(prefix) + 1 :]
        return len(prefix), int(self._erred[prefix].sum()), int(ahead.max(initial=-1))
