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


def keys_of(events: Iterable[Event], *, alphabetical: bool = False) -> Keys:
    """Return the keys after these events. A class keeps its key until another class's name starts with it.

    Parameters
    ----------
    events : iterable of Event
    alphabetical : bool
        Whether classes get their first keys by name, and not in their order of appearance.
    """
    state = State()  # It gets only the events that change the classes.
    by_number: dict[int, str] = {}
    begun, answered, last_new_class = False, set(), None

    def names() -> dict[int, str]:
        named = [(state.classes.number(name), as_text(name)) for name in state.classes.names]
        return dict(sorted(named, key=lambda pair: pair[1]) if alphabetical else named)

    for event in events:
        if isinstance(event, Asked) and not begun:  # The classes that a job starts with get their keys together.
            begun, by_number = True, _reassign({}, names())
        if isinstance(event, Answered):
            if not event.given:
                answered.add(event.row)
            if event.label is not None and event.label not in state.classes:
                event = ClassAdded(event.label)
        if isinstance(event, ClassAdded | ClassRenamed | ClassRemoved):
            state.apply(event)
            if begun:
                by_number = _reassign(by_number, names())
                last_new_class = len(answered) if isinstance(event, ClassAdded) else last_new_class
    present = names()
    by_class = {present[number]: key for number, key in _reassign(by_number, present).items()}
    many = sum(by_class.get(name) != name.lower() for name in present.values()) > FEW_CLASSES
    return Keys(by_class, _usable(list(present.values())) if many else None, last_new_class)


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
