"""Text in Markdown, such that it cannot become a link, an image or HTML."""

import re

from surestep.core.secrets import redact
from surestep.core.text import printable


def literal(text: str) -> str:
    text = printable(redact(text)).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"[\\`*_\[\]#>|~$]", r"\\\g<0>", text)


def quote(text: str) -> str:
    return "\n".join(f"> {literal(line.strip())}  " for line in text.splitlines())
