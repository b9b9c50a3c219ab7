"""The readable text of an HTML page."""

from surestep_tools.common.errors import needing_extra
from surestep_tools.common.layout import labelled

_NOT_CONTENT = ["script", "style", "noscript", "template", "svg", "nav", "footer", "aside"]
_BLOCKS = ["p", "div", "br", "li", "tr", "title", "pre", "section", "h1", "h2", "h3", "h4"]
_BLOCKS += ["h5", "h6", "dt", "dd", "blockquote", "article", "header", "option", "caption"]


def page_text(markup: str | bytes, charset: str | None, extra: str) -> str:
    """`extra` is the one to install if the parser is missing."""
    with needing_extra(extra):
        from bs4 import BeautifulSoup

    page = BeautifulSoup(markup, "html.parser", from_encoding=charset)
    for tag in page(_NOT_CONTENT):
        tag.extract()
    for table in page("table"):
        if table.th and not table.table and len(table.th.parent("th")) > 1:  # type: ignore[misc]
            rows = [[cell.get_text(" ") for cell in row(["th", "td"])] for row in table("tr")]
            title = table.caption.get_text() if table.caption else ""
            table.replace_with(f"\n{title}\n{labelled(rows)}\n")
    for tag in page([*_BLOCKS, "td", "th"]):
        tag.append("\n" if tag.name in _BLOCKS else " ")
    lines = (" ".join(line.split()) for line in (page.main or page).get_text().splitlines())
    return "\n".join(filter(None, lines))
