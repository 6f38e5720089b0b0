"""What a column is to a model, told from its parsed values and its name."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.files.pictures import IMAGE_SUFFIXES, INLINE
from fewlabel.schema.cells import Cells
from fewlabel.schema.distinct import MOST
from fewlabel.schema.formats import Parsed
from fewlabel.schema.values import as_numbers, as_vector

#: The kinds that no features are made from.
LEFT_OUT = ("id", "constant", "empty", "ignore")
KINDS = ("number", "category", "date", "text", "image", "vector", *LEFT_OUT)

_SAMPLE = 2_000
_FEW_ROWS = 12  #: Below this, a measurement can look like a row number by chance.
_ID_NAME = re.compile(
    r"(^|_)(id|uuid|guid|hash|checksum|md5|sha\d*|crc\d*)$|^id_|"
    r"^(index|idx|key|no|nr|row_?(id|no|num|number)?|unnamed_0|)$"
)
_TIME_NAME = re.compile(r"(^|_)(date|day|datetime|time|timestamp|ts|epoch|utc|created|updated|modified)(_|$)|_(at|on)$")
_CODE = re.compile(r"(?=.*[\d@])[!-~]+|[A-Za-z]+[ #]+\d+")
#: A date, a time or an amount, though perhaps not in a form that can be parsed. No code is written so.
_MEASUREMENT = re.compile(
    r"\d{4}-(\d\d?|[QW]\d\d?)(-\d\d?)?|\d{1,4}[-/]\w{1,4}[-/]\d{1,4}([ T,].*)?|"
    r"\d\d?\.\w{1,4}\.\d{4}( .*)?|(.*\D)?\d\d?:\d\d(?![:\da-fA-F]).*|"
    r"[^\w\s#@]{0,2}\d+([.,]\d+)(\D{0,6}|-\d+[.,]\d+)|.{0,3}[$€£¥₹]\d.*|\d.*[%$€£°'\"]|\d+([a-z]{2,3}|/\d{1,4})"
)
_ADDRESS = re.compile(r"[a-zA-Z][a-zA-Z0-9+-]{1,9}://\S")
_PICTURE_ENDING = re.compile(rf"(?i)({'|'.join(map(re.escape, IMAGE_SUFFIXES))})([?#]\S*)?$")
_PICTURE_NAME = re.compile(r"(^|_)(image|img|photo|picture|thumbnail|avatar)s?(_|$)")
_CUT_SHORT = re.compile(r"(array\(|tensor\()?\[[\d\s.,e+\[-]+ \.\.\.,?\s[\d\s.,e+-]+\].*", re.DOTALL)


def detect_kind(cells: Cells, parsed: Parsed) -> str:
    """Return the kind that a column's values and name point to. Nothing is parsed again."""
    if parsed.format.type == "number":
        return _number_kind(cells.name, parsed.values)
    if parsed.format.type == "date":
        return _without_variety(parsed.values.nunique(), parsed.values.hasnans) or "date"
    texts = cells.text.drop_null()
    sample = _sample(texts)
    if sample and np.mean(list(map(_names_a_picture, sample))) > MOST:
        return "image"
    levels = pc.count_distinct(texts).as_py()
    return _without_variety(levels, cells.text.null_count > 0) or _words_kind(cells.name, sample, levels, len(texts))


def _names_a_picture(text: str) -> bool:
    return text.startswith(INLINE) or (text.lower().endswith(IMAGE_SUFFIXES) and "://" not in text)


def why_unusable(cells: Cells) -> str | None:
    """Say why a column of text cannot be learned from, if it stands for pictures or vectors that it does not hold."""
    sample = _sample(cells.text.drop_null())
    named_so = _PICTURE_NAME.search(_snake_case(cells.name))
    addresses = [_ADDRESS.match(text) and bool(named_so or _PICTURE_ENDING.search(text)) for text in sample]
    if sample and np.mean([bool(found) for found in addresses]) > 0.5:
        return (
            f"Column {cells.name!r} holds addresses of pictures, such as {sample[addresses.index(True)][:80]!r}, and "
            "pictures are not downloaded. Save them beside the data and put their paths in the column, or give "
            f"--kind {cells.name}=text to learn from the addresses themselves."
        )
    if sample and all(_CUT_SHORT.fullmatch(text) for text in sample):
        return (
            f"Column {cells.name!r} holds vectors that were cut short with '...' when they were printed. Write them "
            "out as lists or to Parquet, or give a .npy file of them as --embeddings."
        )
    return None


def _sample(texts: pa.ChunkedArray) -> list[str]:
    return texts.take(np.arange(0, len(texts), max(1, len(texts) // _SAMPLE))).to_pylist()


def holds_vectors(cells: Cells) -> bool:
    """Say whether a column's cells are lists of numbers, mostly of one length."""
    filled = cells.objects().dropna()
    sample = filled.iloc[:: max(1, len(filled) // _SAMPLE)].head(50)
    if sample.empty or as_vector(sample.iloc[0]) is None:
        return False
    lengths = [len(values) for cell in sample if (values := as_vector(cell)) is not None]
    return bool(np.mean(np.equal(lengths, lengths[0])) > MOST)


def is_marked_category(cells: Cells) -> bool:
    """Say whether the user has marked a column as categories, and its values do repeat."""
    return cells.categorical and 1 < pc.count_distinct(cells.text).as_py() <= pc.count(cells.text).as_py() / 2


def _without_variety(levels: int, has_gaps: bool) -> str | None:
    """Return the kind of a column with under two distinct values. One value and gaps make a tick box."""
    if levels > 1:
        return None
    return "empty" if levels == 0 else "category" if has_gaps else "constant"


def named_as_id(name: Hashable) -> bool:
    """Say whether a column has a name such as ``id``, ``customerId`` or ``index``."""
    return bool(_ID_NAME.search(_snake_case(name)))


def named_as_time(name: Hashable) -> bool:
    """Say whether a column has a name such as ``timestamp``, ``createdAt`` or ``order_date``."""
    return bool(_TIME_NAME.search(_snake_case(name))) and not named_as_id(name)


def named_as_date(name: Hashable) -> bool:
    """Say whether a column has a name such as ``day`` or ``order_date``, which no count or duration has."""
    return bool(re.search(r"(^|_)date(_|$)|^day$", _snake_case(name)))


def _snake_case(name: Hashable) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name))).strip("_").lower()


def _number_kind(name: Hashable, column: pd.Series) -> str:
    values = as_numbers(column)
    if np.isinf(values).any():  # The features refuse infinity, and name its row.
        return "number"
    values = values[~np.isnan(values)]
    if not values.size or values.min() == values.max():
        return "constant" if values.size else "empty"
    huge_floats = values.max() > 2**53 and pd.api.types.is_float_dtype(column)
    if column.dtype.kind == "m" or huge_floats or (values != np.round(values)).any():  # Durations are no ids.
        return "number"
    levels = len(pd.unique(values))
    if named_as_id(name):
        # A store's id, say, stands on many rows. Its size means nothing, but rows that share it may be alike.
        return "id" if levels > len(values) / 2 or _are_serial(values, levels) else "category"
    # Account numbers and the like. Floats are not meant: any measurement in a small enough unit is a whole number.
    alike_in_length = values.min() >= 1e8 and values.max() < 10 * values.min()
    hashed = np.median(np.abs(values)) > 2**53
    long = pd.api.types.is_integer_dtype(column) and (alike_in_length or hashed)
    return "id" if (long and levels == len(values) >= _FEW_ROWS) or _are_serial(values, levels) else "number"


def _are_serial(values: np.ndarray, levels: int) -> bool:
    """Tell whether whole numbers are serial numbers: in order, shuffled or restarting."""
    if len(values) < _FEW_ROWS:
        return False
    steps = np.diff(values)
    if np.mean(steps == 1) > MOST and levels > 2 * _FEW_ROWS:
        return True
    if levels < 0.98 * len(values):
        return False
    in_order = max(np.mean(steps > 0), np.mean(steps < 0)) > MOST
    # Measurements this crowded would repeat: about len / 10 pairs would be equal.
    crowded = levels == len(values) and np.ptp(values) < (5 if levels > 100 else 1) * levels
    return bool(in_order or crowded)


def _are_codes(sample: list[str]) -> bool:
    """Say whether strings are codes or hashes. Of random letters and digits, some hold no digit by chance."""
    if np.mean([bool(_MEASUREMENT.fullmatch(text[:100])) for text in sample]) > 0.5:
        return False
    coded = np.mean([bool(_CODE.fullmatch(text)) for text in sample])
    one_length = len(set(map(len, sample))) == 1 and not any(" " in text for text in sample)
    return bool(coded > (0.5 if one_length else MOST))


def _words_kind(name: Hashable, sample: list[str], levels: int, count: int) -> str:
    repeats = levels <= count / 2
    words = np.mean([len(text.split()) for text in sample])
    if not repeats and (named_as_id(name) or _are_codes(sample)):
        return "id"
    # Sentences are text even when they repeat, and so are phrases that come in many forms.
    if words >= 5 or (words >= 2 and levels > 100 and levels > count / 20):
        return "text"
    return "category" if repeats or (levels <= _FEW_ROWS and words < 3) else "text"
