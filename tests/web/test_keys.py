"""Which key answers with which class."""

import numpy as np
import pytest

from fewlabel.loop.events import Answered, Asked, ClassAdded, ClassRemoved, ClassRenamed
from fewlabel.web.keys import KeyAssigner

BEGIN = Asked([0], ["learning"], "page:1#", None, 0.0)


def keys_of(events):
    return KeyAssigner().keys_after(events)


@pytest.mark.parametrize(
    ("names", "keys", "for_suggestions"),
    [
        (list("7301"), {digit: digit for digit in "0137"}, None),
        (["B", "A", "other"], {"A": "a", "B": "b", "other": "1"}, None),
        (["fraud", "3d secure", "late"], {"fraud": "1", "3d secure": "2", "late": "4"}, None),
        (["a", "A", "ant"], {"a": "1", "A": "2", "ant": "3"}, None),
        (list("abcdefghijkl"), {letter: letter for letter in "abcdefghijkl"}, None),
    ],
)
def test_first_keys(names, keys, for_suggestions):
    found = keys_of([*map(ClassAdded, names), BEGIN])
    assert (list(found.by_class.items()), found.for_suggestions) == (list(keys.items()), for_suggestions)


def test_letters_are_keys_only_where_no_name_has_one():
    numbers = [ClassAdded(number) for number in range(43)]
    assert keys_of(numbers).for_suggestions.startswith("qwertyuio")
    assert keys_of([*numbers, ClassAdded("other")]).for_suggestions == ""


@pytest.mark.parametrize("seed", range(20))
def test_a_class_keeps_its_key_until_another_name_starts_with_it(seed):
    rng = np.random.default_rng(seed)
    pool = ["C", "C++", "2", "2fa", "3d", "7", "a", "ant", *(f"kind {number}" for number in range(12))]
    events, names, following = [BEGIN], [], KeyAssigner()
    for step in range(60):
        before, name = keys_of(events).by_class, str(rng.choice(pool))
        if name not in names:
            events.append(ClassAdded(name) if step % 2 else Answered(step, name))
            names.append(name)
        elif rng.random() < 0.5:
            events.append(ClassRemoved(name))
            names.remove(name)
        elif (other := str(rng.choice(names))) != name:
            events += [ClassRenamed(name, other)]
            names.remove(name)
            pool.remove(name)  # Its former name now leads to the other class.
        after = keys_of(events).by_class
        assert following.keys_after(events[following.seen :]).by_class == after
        assert len(set(after.values())) == len(after)
        assert after.keys() <= set(names)
        for name in names:
            initials = {other[0].lower() for other in names if other != name}
            assert after.get(name) not in initials
            assert name not in before or before[name] in initials or after[name] == before[name]
