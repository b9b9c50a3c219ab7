"""Taking a written-out sum one operation at a time, since weak models ignore its order.

Nothing is worked out here. Each operation is put to the model, and its result comes from a tool.
"""

import ast
import re
import unicodedata
from collections.abc import Iterator

from surestep.core.text import as_text
from surestep.reasoning import grounding
from surestep.reasoning.protocols.guided.effects import is_arithmetic
from surestep.reasoning.steps import View

_CANDIDATE = re.compile(r"(?<![A-Za-z\d.:/-])[\d(][\d. ()+*/-]{2,200}")
# A bare - or / between digits is more often a date, a range or a fraction.
_CLEARLY_A_SUM = re.compile(r"[+*]| [-/] |\) ?[-/]|[-/] ?\(")
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}


class _PendingError(Exception):
    """Carries the first operation that has no result yet."""


def next_operation(view: View) -> str | None:
    """Such as "6*13", if the question holds a sum and a tool does one operation at a time."""
    in_pairs = any(map(is_arithmetic, view.tools.values()))
    calculator = any("expression" in tool.line.lower() for tool in view.tools.values())
    if not in_pairs or calculator or any(call.error for call in view.calls):
        return None
    sums = list(_sums(view.question))
    operations = sum(isinstance(node, ast.BinOp) for tree in sums for node in ast.walk(tree))
    if len(view.calls) >= operations:
        return None
    try:
        for tree in sums:
            _result(tree, view)
    except _PendingError as pending:
        return str(pending)
    return None


def _sums(question: str) -> Iterator[ast.expr]:
    text = unicodedata.normalize("NFKC", question).replace("×", "*").replace("÷", " / ")
    for candidate in _CANDIDATE.findall(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)):
        try:
            tree = ast.parse(candidate.strip(" ."), mode="eval").body
        except (SyntaxError, RecursionError):
            continue
        allowed = (ast.BinOp, ast.Constant, *_SIGNS)
        if _CLEARLY_A_SUM.search(candidate) and all(isinstance(n, allowed) for n in ast.walk(tree)):
            yield tree


def _result(node: ast.expr, view: View) -> str:
    if not isinstance(node, ast.BinOp):
        return as_text(getattr(node, "value", None))
    left, right = _result(node.left, view), _result(node.right, view)
    for call in view.calls:
        if grounding.values_of(call) == {left, right}:
            return call.observation
    raise _PendingError(f"{left}{_SIGNS[type(node.op)]}{right}")
