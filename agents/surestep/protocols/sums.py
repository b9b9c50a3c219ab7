"""Taking a written-out sum one operation at a time, since small models ignore its order.

Nothing is worked out here. Each operation is put to the model, and its result comes from a tool.
"""

import ast
import re
import unicodedata
from collections.abc import Iterator

from surestep.protocols.steps import StepInput
from surestep.schemas.tool_schema import ToolSchema
from surestep.text.formatting import as_text, leaves
from surestep.types import Request

_CANDIDATE = re.compile(r"(?<![A-Za-z\d.:/-])[\d(][\d. ()+*/-]{2,200}")
# A bare - or / between digits is more often a date, a range or a fraction.
_CLEARLY_A_SUM = re.compile(r"[+*]| [-/] |\) ?[-/]|[-/] ?\(")
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}


class _PendingError(Exception):
    """Carries the first operation that has no result yet."""


def is_arithmetic(tool: ToolSchema) -> bool:
    """Whether it takes just two numbers, with names too short to stand for anything."""
    numbers = [n for n, f in tool.properties.items() if f.get("type") in ("integer", "number")]
    return len(numbers) == len(tool.properties) == 2 and all(len(name) < 7 for name in numbers)


def is_a_calculator(tool: ToolSchema) -> bool:
    return is_arithmetic(tool) or list(tool.properties) == ["expression"]


def has_one(view: StepInput) -> bool:
    """Whether the question has a written-out sum."""
    return any(_sums(view.question))


def next_operation(view: StepInput) -> str | None:
    """Such as "6*13", if the question holds a sum and a tool does one operation at a time."""
    if not any(map(is_arithmetic, view.tools.values())) or any(c.error for c in view.calls):
        return None
    if not all(c.tool in view.tools and is_arithmetic(view.tools[c.tool]) for c in view.calls):
        return None
    sums = list(_sums(view.question))
    if len(view.calls) >= sum(isinstance(n, ast.BinOp) for tree in sums for n in ast.walk(tree)):
        return None
    try:
        for tree in sums:
            _result(tree, view)
    except _PendingError as pending:
        return str(pending)
    return None


def is_done_again(request: Request, view: StepInput) -> bool:
    """Whether the last operation is put to its own result, with a number that is used up."""
    last = view.calls[-1] if view.calls else None
    if not (last and last.tool == request.tool and is_arithmetic(view.all_tools[last.tool])):
        return False
    before, now = ({*map(as_text, leaves(call.args))} for call in (last, request))
    spent = [as_text(leaf) for call in view.calls for leaf in leaves(call.args)]
    written = re.findall(r"\d+(?:\.\d+)?", view.question)
    is_sum = any(_sums(view.question)) and last.observation in now
    return is_sum and any(0 < written.count(n) <= spent.count(n) for n in before & now)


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


def _result(node: ast.expr, view: StepInput) -> str:
    if not isinstance(node, ast.BinOp):
        return as_text(getattr(node, "value", None))
    left, right = _result(node.left, view), _result(node.right, view)
    for call in view.calls:
        if set(map(as_text, leaves(call.args))) == {left, right}:
            return call.observation
    raise _PendingError(f"{left}{_SIGNS[type(node.op)]}{right}")
