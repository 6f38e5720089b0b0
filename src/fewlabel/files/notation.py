"""How people write a number, and a value that is missing. Python's `re` and Arrow both read these patterns."""

import re

import pyarrow as pa
import pyarrow.compute as pc

#: A number without its sign, with any marks between its digits. `number_with` tells whether they are rightly placed.
DIGITS = "(?i:(?:[0-9]+(?:[.,'’ \u00a0\u202f][0-9]+)*[.]?|[.,][0-9]+)(?:e[+-]?[0-9]+)?|infinity|inf)"
#: A cell that looks like a number, with either decimal mark.
NUMBER = re.compile(rf"[+-]?{DIGITS}")
#: What a spreadsheet's formats add to a number, other than points and commas.
NUMBER_DRESS = re.compile(r"[\s'’$€£¥₹%]")
#: What a spreadsheet shows for a formula that failed, in the most used languages. A hashtag is none of these.
ERROR_VALUE = re.compile(
    r"#(N/[ADB]|NV|Н/Д|SAKNAS!|GETTING_DATA|#{2,})|Err:\d{3}|"
    r"#[¡¿]?(DIV/0|VALUE|REF|NAME|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|ERROR|WERT|BEZUG|ZAHL|"
    r"VALEUR|NOM|NOMBRE|NUL|VALOR|NULO|NÚM|NOME|VALORE|RIF|WAARDE|VERW|NAAM|GETAL|DEEL/0|ЗНАЧ|ССЫЛКА|ИМЯ|ЧИСЛО|ДЕЛ/0)[!?]"
)
#: Among numbers or dates, these stand for no value. Elsewhere NA may be Namibia.
MISSING = re.compile(
    r"(?i)n/?a|n\.a\.|<na>|nan|nat|null|none|nil|missing|unknown|\\n|\?+|-+|–|—|\.+|#[a-zä/0]+[!?]?|"
    + ERROR_VALUE.pattern
)


def matches(text: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    """Say which cells match a pattern from start to end."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def thousands_marks(decimal: str) -> str:
    """Return the pattern of a character that groups thousands, where `decimal` starts a fraction."""
    return f"[{',' if decimal == '.' else '.'}'’ ]"


def number_with(decimal: str) -> str:
    """Return the pattern of a number that is rightly written with this decimal mark: ``1,234.5`` but not ``1,2.5``."""
    group = thousands_marks(decimal)
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
    return rf"(?i)-?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?|inf|infinity)"
