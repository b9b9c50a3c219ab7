"""Putting a tool's own question to the person at the terminal."""

import sys
from typing import Any

from surestep.system.console import note, stderr, styled
from surestep.types import Question

_YES = ("y", "yes", "true", "是", "好")


def _typed(prompt: str) -> str:
    stderr.print(styled(prompt), end="", soft_wrap=True)
    return sys.stdin.readline().strip()


def fill_in(question: Question) -> dict[str, Any] | bool:
    """The values as they were typed, or False for a no."""
    note(f"  ? {question.tool} asks: {question.message}", "bold yellow")
    if _typed("    Go on? y = yes, n = no: ").lower() not in _YES:
        return False
    values: dict[str, Any] = {}
    for name, field in question.form.get("properties", {}).items():
        kinds = "yes or no" if field.get("type") == "boolean" else field.get("type", "")
        hint = ", ".join(map(str, field.get("enum", ()))) or kinds
        if text := _typed(
            f"    {field.get('description') or field.get('title') or name} ({hint}): "
        ):
            is_a_switch = field.get("type") == "boolean"
            values[name] = text.lower() in _YES if is_a_switch else text
    return values
