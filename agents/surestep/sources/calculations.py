"""Telling a call that only does arithmetic, whose result is no better than its numbers."""

import math
import re
from decimal import Decimal

from surestep.text.formatting import as_text
from surestep.types import Call

_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?")
_SUM = re.compile(r"(?:[\d\s.,()%+*/^×÷-]|[a-z]{2,6}\()+")
# A bare - or / between digits is more often a date or a code.
_SIGN = re.compile(r"[+*^×÷]| [-/] ")


def operands(call: Call) -> list[Decimal]:
    """None if it is no calculation."""
    if len(call.args) > 2 or not _NUMBER.fullmatch(call.observation):
        return []
    match [as_text(value) for value in call.args.values()]:
        case [text] if len(text) < 500 and _SUM.fullmatch(text) and _SIGN.search(text):
            plain = re.sub(r",(?=\d{3}\b)|\*\* ?\d|\^ ?\d", "", text)
            return [abs(Decimal(number)) for number in _NUMBER.findall(plain)]
        case [left, right] if _NUMBER.fullmatch(left) and _NUMBER.fullmatch(right):
            a, b = float(left), float(right)
            results = (a + b, a - b, a * b, a / (b or math.nan))
            is_a_sum = any(math.isclose(float(call.observation), r, rel_tol=1e-6) for r in results)
            return [Decimal(left), Decimal(right)] if is_a_sum else []
    return []
