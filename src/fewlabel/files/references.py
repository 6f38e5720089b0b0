"""Literature exports: RIS, and the tagged text of Web of Science and PubMed."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import rispy

from fewlabel.errors import FewlabelError
from fewlabel.files.decoding import Text
from fewlabel.files.options import ReadOptions
from fewlabel.files.records import table_of_columns
from fewlabel.files.table import Table

#: Tools differ in their tags for these. EndNote's "label" is a citation key, and must not pass for an answer.
_NAMES = {"TI": "title", "T1": "title", "AB": "abstract", "N2": "abstract", "A1": "authors", "LB": "citation_label"}
_LISTS = re.compile(r".*(authors?|keywords|urls|notes|issn|address|references)|MH|OT|FAU|PT")


class _PubMedParser(rispy.RisParser):
    """PubMed's tags have up to four letters, and a blank line ends a record."""

    START_TAG = "PMID"

    def parse_line(self, line: str) -> Any:
        if not line.strip():
            return self.END_TAG, ""
        return (line[:4].strip(), line[6:].strip()) if line[4:6] == "- " and line[0] != " " else (None, line.strip())


def read_references(path: Path, text: Text, options: ReadOptions) -> Table:
    """Read a row for each reference, with its title and abstract first."""
    content = "\n".join(map(bytes.decode, text.utf8.splitlines())).replace("\ufeff", "")
    parser: type[rispy.RisParser]
    if content.lstrip().startswith("PMID- "):
        parser, known = _PubMedParser, {"AU": "authors", "DP": "date", "JT": "journal_name", "PMID": "id"}
    elif content.startswith("FN "):
        parser, known = rispy.WokParser, rispy.WokParser.DEFAULT_MAPPING
    else:
        parser, known = rispy.RisParser, rispy.TAG_KEY_MAPPING
        # Some tools space the tags in their own way, or leave out the end of a record.
        content = re.sub(r"(?m)^([A-Z][A-Z0-9])[ \xa0]{1,3}[-–](?:[ \xa0]|$)", r"\1  - ", content)
        content = re.sub(r"(?m)^ER *$|^(?=TY  -)|\Z", "\nER  - \n", content)
    # With every tag as a list, rispy drops no line of a value and no repeated tag.
    tags = {tag: tag for tag in re.findall(r"(?m)^[A-Z][A-Z0-9]{1,3}\b", content)}
    settings = {"mapping": tags, "list_tags": list(tags), "delimiter_tags_mapping": {}, "skip_unknown_tags": True}
    references = parser(**settings).parse(content + "\n")
    if not references:
        raise FewlabelError(f"{path.name} holds no reference: no line of it starts with {parser.START_TAG}.")
    columns: dict[str, list[Any]] = defaultdict(lambda: [None] * len(references))
    for row, reference in enumerate(references):
        for tag, lines in reference.items():
            name = _NAMES.get(tag) or known.get(tag, tag)
            if not isinstance(lines, str):
                lines = ("; " if _LISTS.fullmatch(name) else " ").join(filter(None, lines))
            columns[name][row] = columns[name][row] or lines or None
    cells = {name: columns[name] for name in sorted(columns, key=lambda name: (name != "title", name != "abstract"))}
    return table_of_columns(path, cells, options, notes=text.notes, encoding=text.encoding)
