"""The text of a Word file, with each cell of a table beside its heading."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring

from surestep_tools.common.layout import labelled

_PARTS = re.compile(r"word/(?:document|header\d*|footer\d*|footnotes|endnotes)\.xml")
_LARGEST_PART = 200 * 2**20
_SPACES = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Text that was moved away, and a second copy of a text box for older programs.
_UNSEEN = ("moveFrom", "Fallback", "pPr")


def _name(node: Element) -> str:
    return node.tag.rpartition("}")[2]


def _setting(node: Element, path: str) -> str | None:
    found = node.find(path)
    return None if found is None else next(iter(found.attrib.values()), "")


def _children(node: Element, name: str) -> Iterator[Element]:
    """A content control may stand round a row or a cell."""
    for child in node:
        yield from [child] if _name(child) == name else _children(child, name)


def _rows(table: Element) -> list[list[str]]:
    """A merged cell's text is in every place that it covers."""
    rows: list[list[str]] = []
    for row in _children(table, "tr"):
        cells = [""] * min(int(_setting(row, "{*}trPr/{*}gridBefore") or 0), 64)
        for cell in _children(row, "tc"):
            goes_on = _setting(cell, "{*}tcPr/{*}vMerge") in ("", "continue")
            above = rows[-1][len(cells) : len(cells) + 1] if rows and goes_on else []
            span = min(int(_setting(cell, "{*}tcPr/{*}gridSpan") or 1), 64)
            cells += (above or [_text(cell).strip()]) * span
        is_title = len(cells) > 1 and len(set(cells)) == 1 and not rows
        rows.append(cells[:1] if is_title else cells)
    return rows


def _text(node: Element) -> str:
    name = _name(node)
    if name == "tbl":
        return f"\n\n{labelled(_rows(node))}\n\n"
    if name == "t" or name in _UNSEEN:
        return (node.text or "") * (name == "t")
    return _SPACES.get(name, "") + "".join(map(_text, node)) + "\n\n" * (name == "p")


def read(path: Path) -> str:
    with zipfile.ZipFile(path) as file:
        parts = [file.getinfo(name) for name in sorted(filter(_PARTS.fullmatch, file.namelist()))]
        if not parts or sum(part.file_size for part in parts) > _LARGEST_PART:
            raise ValueError("it is not a Word file, or is too large")
        text = "".join(_text(fromstring(file.read(part))) for part in parts)
    return re.sub(r"\n{3,}", "\n\n", text).strip()
