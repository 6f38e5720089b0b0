"""Which key answers with which class. The keys follow from the log, so they are the same in every tab and run."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from string import ascii_lowercase, digits

from fewlabel.loop.classes import as_text
from fewlabel.loop.events import Answered, Asked, ClassAdded, ClassRemoved, ClassRenamed, Event
from fewlabel.loop.state import State

FEW_CLASSES = 10  #: Up to this many classes have a digit each. With more, the digits go to each row's suggestions.
_DIGITS = "1234567890"
_LETTERS = "qwertyuiopasdfghjklzxcvbnm"
_OWN_KEYS = frozenset(digits + ascii_lowercase)


@dataclass(frozen=True)
class Keys:
    """The keys of a job. None is the first character of another class, so typing a class's name never answers."""

    by_class: dict[str, str]  #: In the order of the keyboard.
    for_suggestions: str | None  #: None unless the classes are too many for a key each.
    last_new_class: int | None  #: The answers until a class last came up in mid-job, if one has.


class KeyAssigner:
    """Follows a job's events. A class keeps its key until another class's name starts with it.

    Parameters
    ----------
    alphabetical : bool
        Whether classes get their first keys by name, and not in their order of appearance.
    """

    def __init__(self, *, alphabetical: bool = False) -> None:
        self.seen = 0  #: The number of events taken in.
        self._alphabetical = alphabetical
        self._state = State()  # It gets only the events that change the classes.
        self._by_number: dict[int, str] | None = None  # The classes before the first question get keys together.
        self._answered: set[int] = set()
        self._last_new_class: int | None = None

    def keys_after(self, events: Iterable[Event]) -> Keys:
        """Take in the next events, and return the keys."""
        for event in events:
            self._apply(event)
        names = self._names()
        by_class = {names[number]: key for number, key in _reassign(self._by_number or {}, names).items()}
        many = sum(by_class.get(name) != name.lower() for name in names.values()) > FEW_CLASSES
        return Keys(by_class, _usable(list(names.values())) if many else None, self._last_new_class)

    def _apply(self, event: Event) -> None:
        self.seen += 1
        if isinstance(event, Asked) and self._by_number is None:
            self._by_number = _reassign({}, self._names())
        if isinstance(event, Answered):
            if not event.given:
                self._answered.add(event.row)
            if event.label is not None and event.label not in self._state.classes:
                event = ClassAdded(event.label)
        if isinstance(event, ClassAdded | ClassRenamed | ClassRemoved):
            self._state.apply(event)
            if self._by_number is not None:
                self._by_number = _reassign(self._by_number, self._names())
                if isinstance(event, ClassAdded):
                    self._last_new_class = len(self._answered)

    def _names(self) -> dict[int, str]:
        classes = self._state.classes
        named = [(classes.number(name), as_text(name)) for name in classes.names]
        return dict(sorted(named, key=lambda pair: pair[1]) if self._alphabetical else named)


def _reassign(before: dict[int, str], names: dict[int, str]) -> dict[int, str]:
    """Return the key of each class number. Those that had a key keep it if they can."""
    initials = Counter(name[0].lower() for name in names.values())
    own = {number: key for number, name in names.items() if (key := name.lower()) in _OWN_KEYS and initials[key] == 1}
    keys = own | {number: key for number, key in before.items() if number in names and key not in initials}
    free = [key for key in _usable(list(names.values())) if key not in keys.values()]
    room = max(0, FEW_CLASSES - sum(own.get(number) != key for number, key in keys.items()))
    keys |= dict(zip([number for number in names if number not in keys][:room], free, strict=False))

    def place(pair: tuple[int, str]) -> tuple[int, str]:
        number, key = pair
        return (-1, key) if own.get(number) == key else ((_DIGITS + _LETTERS).index(key), key)

    return dict(sorted(keys.items(), key=place))


def _usable(names: list[str]) -> str:
    """Return the keys that start no name. Letters are for typing, unless all names are numbers or signs."""
    initials = {name[0].lower() for name in names}
    keys = _DIGITS if any(character.isalpha() for name in names for character in name) else _DIGITS + _LETTERS
    return "".join(key for key in keys if key not in initials)
