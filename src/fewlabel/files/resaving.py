"""What a spreadsheet does to the cells of a CSV file that is opened, formatted and saved."""

import re
import unicodedata
from datetime import date
from decimal import Decimal, InvalidOperation

from fewlabel.files.notation import NUMBER_DRESS

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = re.compile(rf"\b({'|'.join(_MONTHS)})[a-z]*")
_DATE = re.compile(r"(\d{1,4})[-/., ]+(\d\d?)(?:[-/., ]+(\d{1,4}))?(?:$|[ t]\d\d?:)")
_DAY_ZERO = date(1899, 12, 30)


def same_cell(original: str, saved: str) -> bool:
    """Say whether a spreadsheet could have made `saved` of `original`.

    This forgives far more than a row's hash does: numbers rounded or dressed for display, long ids as `1.23457E+15`,
    dates in the local form, letter case and punctuation, and characters lost to the wrong encoding. So it can
    confirm the row that something else names, but cannot find one.
    """
    if saved in (original.encode("cp1252", "replace").decode("cp1252"), original.encode().decode("cp1252", "replace")):
        return True
    before, after = (unicodedata.normalize("NFKC", cell).casefold().strip() for cell in (original, saved))
    if numbers := _readings(before):
        return any(_shows(exact, shown) for exact in numbers for shown in _readings(after))
    if (parts := _date_parts(before)) and (parts == _date_parts(after) or _is_serial_of(before, after)):
        return True
    letters = re.findall(r"\w+", before)
    return letters == re.findall(r"\w+", after) if letters else before.lstrip("'") == after.lstrip("'")


def _readings(text: str) -> list[Decimal]:
    """Return what a cell says as a number with a decimal point, and with a decimal comma."""
    bare, readings = NUMBER_DRESS.sub("", text), []
    for thousands in ",.":
        try:
            number = Decimal(re.sub(rf"[{thousands}](?=\d{{3}}\b)", "", bare).replace(",", "."))
        except InvalidOperation:
            continue
        if number.is_finite() and abs(number.adjusted()) < 400:
            readings.append(number.scaleb(-2) if "%" in text else number)
    return readings


def _shows(exact: Decimal, shown: Decimal) -> bool:
    digits, last = len(shown.as_tuple().digits), int(shown.as_tuple().exponent)
    # A whole number keeps all its digits, up to the 15 that a spreadsheet has.
    rounded = (last > 0 or (last < 0 and digits > 1)) and abs(exact - shown) <= Decimal(5).scaleb(last - 1)
    return rounded or abs(exact - shown) <= abs(exact) * Decimal("1e-14")


def _date_parts(text: str) -> list[int]:
    """Return the day, the month and any year's last two digits, in no particular order."""
    found = _DATE.match(_MONTH.sub(lambda month: str(_MONTHS.index(month[1]) + 1), text))
    return sorted(int(part) % 100 for part in found.groups() if part) if found else []


def _is_serial_of(text: str, serial: str) -> bool:
    found = re.fullmatch(r"(\d{1,5})([.,]\d+)?", serial)
    day = found and date.fromordinal(_DAY_ZERO.toordinal() + int(found[1]))
    return _date_parts(text) == _date_parts(str(day))
