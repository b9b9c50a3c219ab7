"""Text in Markdown, such that it cannot become a link, an image or HTML."""

import re

from surestep.text.formatting import printable
from surestep.text.secrets import redact


def literal(text: str) -> str:
    text = printable(redact(text)).replace("&", "&amp;").replace("<", "&lt;")
    text = re.sub(r"[\\`*_\[\]#>|~$]", r"\\\g<0>", text)
    # A list would lose a minus sign, and be numbered afresh.
    return re.sub(r"(?m)^( *)(?=[-+=])|^( *\d+)(?=[.)](?: |$))", r"\1\2\\", text)


def quote(text: str) -> str:
    return "\n".join(f"> {literal(line.strip())}  " for line in text.splitlines())
