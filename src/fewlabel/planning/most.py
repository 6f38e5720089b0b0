"""The choice between learning, auditing and stopping, for the goal of certifying as many rows as possible."""

from dataclasses import dataclass, replace

from fewlabel.planning import forecast
from fewlabel.planning.forecast import Option, Outlook

#: Without a budget, the further rows that an answer has to certify to be worth asking for. Learning has a lower bar,
#: since it also improves the rows that stay guesses.
WORTH_LEARNING, WORTH_AUDITING = 1.0, 2.0
#: Within a budget: what an answer costs when options are compared, and the rows that each audit answer must certify.
WORTH_IN_BUDGET, LEAST_IN_BUDGET = 0.1, 0.25
#: Having a certificate at all is worth this many rows for two audits. For the first, which takes most of α, it is
#: worth this share of the pool as well. That rules out short gambles.
FIRST_ROWS, FIRST_SHARE = 600, 0.5
#: An audit's part of the α that is left. A budget leaves little for a second audit, so the first takes more.
ALPHA_PART, ALPHA_PART_IN_BUDGET = 0.7, 0.95
#: The answers, in all and for each class, before an audit starts by itself, and before a job gives up on one.
BEFORE_AUDIT, BEFORE_AUDIT_PER_CLASS = 20, 6
BEFORE_GIVING_UP, BEFORE_GIVING_UP_PER_CLASS = 200, 20


def next_alpha(alpha_left: float, budgeted: bool) -> float:
    """Return what the next audit gets of the α that is left."""
    return alpha_left * (ALPHA_PART_IN_BUDGET if budgeted else ALPHA_PART)


@dataclass(frozen=True)
class Choice:
    """What to do next."""

    learn: int  #: The answers to learn from first.
    audit: Option | None  #: The audit after them. It starts now if `learn` is 0.
    certified: float  #: The rows expected to be certified in the end.
    reachable_error: float | None  #: An error level within reach, where the job's own leaves many rows uncertified.


@dataclass(frozen=True)
class Planner:
    """Chooses for one moment of a job."""

    outlook: Outlook
    max_error: float
    alpha_left: float  #: What earlier audits have left of 1 − confidence_level.
    earlier_audits: int
    n_classes: int
    unanswered: int  #: Rows neither answered nor skipped.
    left: int  #: How many more rows may be answered.
    out: int  #: How many of those are out as questions already.
    budgeted: bool
    learns: bool  #: Whether answers can change the labels.

    @property
    def alpha(self) -> float:
        """What the next audit gets of α."""
        return next_alpha(self.alpha_left, self.budgeted)

    def choose(self, *, audit_is_due: bool) -> Choice:
        """Return the best way on. Where an `audit_is_due`, the last plan has been carried out up to it."""
        learning = self.learns and not audit_is_due
        options = self._options(self.outlook, learning)
        if (best := self._best(options)) is None:
            learn = self._learning_without_audit()
            # Without any audit, too little is known of the error to give up.
            if not learn and not self.earlier_audits and (at_once := [one for one in options if not one.learn]):
                return self._choice(0, _likeliest(at_once))
            return self._choice(learn, None)
        # A model that has seen little cannot know what it has missed.
        missing = max(BEFORE_AUDIT, BEFORE_AUDIT_PER_CLASS * self.n_classes) - self.outlook.known
        return self._choice(max(best.learn, min(missing, self.left // 3) if learning else 0), best)

    def audit_now(self) -> Choice | None:
        """Return the best audit to start at once, however poor its outlook. None if no labels could pass one."""
        # Where the model sees no chance, it may be better than it believes.
        hopeful = replace(self.outlook, risk=self.outlook.risk * self.max_error / 2, skipping=0.0)
        for outlook in (self.outlook, hopeful):
            if options := self._options(outlook, learning=False):
                return self._choice(0, self._best(options) or _likeliest(options))
        return None

    def _options(self, outlook: Outlook, learning: bool) -> list[Option]:
        return forecast.options(outlook, self.max_error, self.alpha, max(0, self.left - self.out), learning=learning)

    def _best(self, options: list[Option]) -> Option | None:
        return max(filter(self._pays, options), key=self._value, default=None)

    def _pays(self, option: Option) -> bool:
        if self.budgeted:
            return option.certified - self.outlook.certified >= LEAST_IN_BUDGET * option.answers
        return self._value(option) > 0

    def _value(self, option: Option) -> float:
        """Return the rows that an option is expected to add, less the worth of its answers."""
        outlook, audits = self.outlook, self.earlier_audits
        if self.budgeted:
            return option.certified - WORTH_IN_BUDGET * (option.learn + option.answers)
        prize = 0 if outlook.certified else FIRST_ROWS * (audits < 2) + FIRST_SHARE * outlook.n_rows * (audits < 1)
        cost = WORTH_LEARNING * option.learn + WORTH_AUDITING * option.answers
        return option.certified - outlook.certified + prize * option.chance - cost

    def _learning_without_audit(self) -> int:
        """Return how many answers to learn from, where no audit is in sight."""
        certified = self.outlook.certified
        faultless = forecast.faultless_options(self.unanswered, self.max_error, self.alpha, self.left)
        too_small = not any(option.certified >= option.answers for option in faultless)
        if certified == self.unanswered:
            return 0
        if too_small and not certified:
            return self.left
        if not self.learns:
            return 0
        if self.budgeted:  # The outlook may yet improve, so keep half for an audit while one is possible.
            return min(self.left if too_small else (self.left + 1) // 2, self.unanswered - certified)
        # Early forecasts are too rough to give up on.
        enough = max(BEFORE_GIVING_UP, BEFORE_GIVING_UP_PER_CLASS * self.n_classes)
        return 0 if certified else max(0, enough - self.outlook.known)

    def _choice(self, learn: int, audit: Option | None) -> Choice:
        certified, answers = (audit.certified, audit.answers) if audit else (self.outlook.certified, 0)
        reachable = None
        if certified < forecast.MOST_ROWS * (self.outlook.n_rows - learn - answers):
            alpha_then = (self.alpha_left - self.alpha * (answers > 0)) * ALPHA_PART
            reachable = forecast.reachable_error(self.outlook, self.max_error, alpha_then)
        return Choice(learn, audit, certified, reachable)


def _likeliest(options: list[Option]) -> Option:
    return max(options, key=lambda option: option.chance)
