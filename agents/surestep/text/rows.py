"""The rows of a table's result, as a page or a notebook shows them."""

import json
from contextlib import suppress
from typing import Any

_ASIDES = ("notes", "why", "rows not shown", "cut")


def rows_in(observation: str) -> tuple[list[dict[str, Any]], int]:
    """Those that the model was shown, and how many more there are. Lone figures are one row."""
    with suppress(ValueError, AttributeError):
        data = json.loads(observation)
        own = {key: value for key, value in data.items() if key not in _ASIDES}
        return data.get("rows", [own]), data.get("rows not shown", 0)
    return [], 0
