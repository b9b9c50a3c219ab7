"""Writing results to stdout, and errors to stderr. It imports little, so as to start fast."""

import json
import re

from surestep.errors import SurestepError
from surestep.text.formatting import printable
from surestep.text.secrets import hide_keys


def say(text: str) -> None:
    print(printable(hide_keys(text)), flush=True)


def json_text(value: object, indent: int | None = 2) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    # JSON leaves these raw, though a terminal acts on them.
    return re.sub("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda m: f"\\u{ord(m[0]):04x}", text)


def show_json(value: object) -> None:
    say(json_text(value))


def show_error(error: SurestepError) -> None:
    from surestep.system.console import note

    note(f"error: {error}", "red")
