"""HTML as the text that a reader would see."""

import re
from html.parser import HTMLParser
from typing import Any

_UNSEEN = {"script", "style", "template", "title"}
_BLOCKS = {
    *("article", "blockquote", "body", "br", "dd", "div", "dl", "dt", "footer", "header", "hr", "html", "li", "ol"),
    *("p", "pre", "section", "table", "tr", "ul", "h1", "h2", "h3", "h4", "h5", "h6"),
}
_CELLS = {"td", "th"}
_INLINE = {"a", "b", "code", "em", "font", "i", "span", "strong", "sub", "sup", "u"}
# An opening tag alone proves nothing: it may be an address, a placeholder, or a question about HTML.
_TAGS = "|".join(sorted(_UNSEEN | _BLOCKS | _CELLS | _INLINE))
_SIGN_OF_HTML = re.compile(
    rf"</({_TAGS})\s*>|<br\s*/?>|<!doctype html|^\s*<(html|p|div)[\s>]",
    re.IGNORECASE,
)


def readable_text(cell: Any) -> Any:
    r"""Return an HTML cell as plain text, and any other cell as it is.

    Parameters
    ----------
    cell : object

    Returns
    -------
    object
        For HTML, its text with a line for each block, without tags, styles and scripts. It is not escaped.

    Examples
    --------
    >>> readable_text("<style>p {margin: 0}</style><p>Fish &amp; <b>chips</b></p><p>Twice</p>")
    'Fish & chips\nTwice'
    >>> readable_text("Write to <ann@example.org> if a < b")
    'Write to <ann@example.org> if a < b'
    """
    if not isinstance(cell, str) or "<" not in cell or not _SIGN_OF_HTML.search(cell):
        return cell
    reader = _Reader()
    # Outlook writes <![if ...]>, and Python's parser fails on such sections unless it knows their keyword.
    reader.feed(cell.replace("<![", "<!"))
    reader.close()
    lines = (" ".join(line.split()) for line in "".join(reader.pieces).split("\n"))
    return "\n".join(filter(None, lines))


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._open: set[str] = set()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._open.add(tag)
        self._separate(tag)

    def handle_endtag(self, tag: str) -> None:
        self._open.discard(tag)
        self._separate(tag)

    def handle_data(self, data: str) -> None:
        if not self._open & _UNSEEN:
            self.pieces.append(data if "pre" in self._open else data.replace("\n", " "))

    def _separate(self, tag: str) -> None:
        self.pieces.append("\n" if tag in _BLOCKS else " " if tag in _CELLS else "")
