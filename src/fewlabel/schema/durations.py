"""Lengths of time, and times of day, as seconds."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fewlabel.schema.distinct import Distinct, as_mask

#: The `Format.unit` of a column of durations.
DURATION = "duration"

_CLOCK = r"(\d+ days?,? \+?)?\d+:[0-5]\d(:[0-5]\d)?(\.\d+)?( ?[ap]m)?"
_ISO = r"p(\d+[wd])*(t([\d.]+[hms])+|\d+[wd])"
_IN_UNITS = r"(\d+(\.\d+)? ?(w|weeks?|d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?|ms),? ?)+"
_ANY = rf"(?i)^-?({_CLOCK}|{_ISO}|{_IN_UNITS})$"
#: Spellings that pandas refuses, each with the one that it takes.
_RESPELLED = {
    r"^12(:.*[ap]m)$": r"0\1",
    r"^(\d+:\d\d) ?([ap]m)$": r"\1:00\2",
    r"^(-?)(\d+:[\d.]+)$": r"\10:\2",  # Minutes and seconds. Were they hours and minutes, no feature would differ.
    r" ?[ap]m$": "",
    r"(hr|min|sec)s": r"\1",
    r"([\d ])w(eeks?)?": r"\1W",
    r"([\d ])d(ays?)?": r"\1D",
}
_NOON = 12 * 3600


def look_like_durations(distinct: Distinct) -> bool:
    """Say whether a column mostly holds values such as ``1:02:03``, ``PT4M13S`` or ``1h 30m``."""
    return distinct.may_mostly_match(_ANY) and distinct.mostly(as_mask(pc.match_substring_regex(distinct.values, _ANY)))


def parse_durations(distinct: Distinct) -> np.ndarray:
    """Return each value in seconds, or NaN if it is no duration."""
    written = pc.utf8_lower(pc.if_else(pc.match_substring_regex(distinct.values, _ANY), distinct.values, None))
    text = written
    for pattern, replacement in _RESPELLED.items():
        text = pc.replace_substring_regex(text, pattern, replacement)
    text = pc.if_else(pc.match_substring_regex(written, "^-?p"), pc.utf8_upper(written), text)
    seconds = pd.to_timedelta(text.to_pandas(), errors="coerce").dt.total_seconds().to_numpy()
    return seconds + _NOON * as_mask(pc.ends_with(written, "pm"))
