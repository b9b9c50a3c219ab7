"""A calculator for whole expressions. They are parsed, and never run as Python."""

import ast
import math
import operator
import re
import unicodedata
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from surestep_tools.common.errors import ToolError
from surestep_tools.common.making import marked

__all__ = ["calculate"]

Number = Fraction | float

_LONGEST = 1000
_MOST_DIGITS = 1000
_SIGNS = str.maketrans(
    {"×": "*", "÷": "/", "−": "-", "^": "**", "π": "pi", "$": "", "€": "", "¥": ""}
)
_CONSTANTS = {"pi": math.pi, "e": math.e}


def _power(base: Number, exponent: Number) -> Number:
    if not (isinstance(base, Fraction) and isinstance(exponent, Fraction)) or exponent % 1:
        return math.pow(base, exponent)
    size = math.log10(max(abs(base.numerator), base.denominator))
    if size and abs(exponent) > _MOST_DIGITS / size:
        return math.pow(base, exponent)  # Such as 1.0001 ** 3650, which is long but not large.
    return (
        base ** int(exponent)
        if size
        else base ** int(exponent % 2 + 2 * (exponent > 0) - 2 * (exponent < 0))
    )


def _factorial(number: Number) -> int:
    if number > _MOST_DIGITS:
        raise OverflowError
    if number % 1:
        raise ValueError("factorial takes a whole number")
    return math.factorial(int(number))


def _round(number: Number, digits: Number = 0) -> Fraction:
    """Halves go away from zero, as they do on paper."""
    scale = Fraction(10) ** max(min(int(digits), 50), -50)
    size = math.floor(abs(Fraction(number)) * scale + Fraction(1, 2)) / scale
    return -size if number < 0 else size


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FROM_MATH = "sqrt exp log log2 log10 sin cos tan asin acos atan radians degrees floor ceil"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in _FROM_MATH.split()},
    "ln": math.log,
    "abs": abs,
    "min": min,
    "max": max,
    "round": _round,
    "pow": _power,
    "factorial": _factorial,
}


def _value(node: ast.expr) -> Number:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            result = Fraction(repr(number)) if math.isfinite(number) else math.inf
        case ast.Name(id=name) if name in _CONSTANTS:
            result = _CONSTANTS[name]
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_value(operand))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_value(left), _value(right))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS:
            result = _FUNCTIONS[name](*map(_value, args))
        case _:
            raise ToolError(
                f'"{ast.unparse(node)[:40]}" is not arithmetic. Use numbers and + - * /.'
            )
    if isinstance(result, float):
        if not math.isfinite(result):
            raise OverflowError
        return result
    exact = Fraction(result)
    if max(abs(exact.numerator), exact.denominator).bit_length() > _MOST_DIGITS * 3.33:
        return float(exact)
    return exact


def _tidied(expression: str) -> str:
    text = re.sub("[⁰¹²³⁴-⁹]+", r"^\g<0>", expression)
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS).lower().strip(" =?\n")
    thousands = r"(?<=\d),(?=\d{3}(?!\d))"
    if re.search(thousands, text) and re.search(r"(?:min|max|pow|round|log) ?\(", text):
        raise ToolError("a comma is unclear. Write 1200 for 1,200, and a space after other commas.")
    text = re.sub(r"\bmath\.|(?<![\w.])0+(?=\d)", "", re.sub(thousands, "", text))
    text = re.sub(r"(?<=[\d)])(?<!\b0) ?x ?(?=[\d(])", "*", text)
    # A % is a percentage if it touches its number and no other number follows.
    return re.sub(r"([\d.]+)%(?! *[\d(])", r"(\1/100)", re.sub(r" ?% ?of\b", "%*", text))


@marked(read_only=True)
def calculate(expression: str) -> int | float:
    """Calculate an arithmetic expression, such as (3+4)*2 or sqrt(2)."""
    if len(expression) > _LONGEST:
        raise ToolError(f"the expression is over {_LONGEST:,} characters. Split it up.")
    try:
        result = _value(ast.parse(_tidied(expression), mode="eval").body)
        whole = result % 1 == 0 and (isinstance(result, Fraction) or abs(result) < 2**53)
        return int(result) if whole else float(f"{float(result):.15g}")
    except ZeroDivisionError:
        raise ToolError("it divides by zero.") from None
    except OverflowError:
        raise ToolError("the result is too large.") from None
    except (SyntaxError, RecursionError, MemoryError):
        raise ToolError("that is not an expression. Write one such as (3+4)*2.") from None
    except (ValueError, TypeError) as error:
        raise ToolError(f"it cannot be worked out: {error}.") from None
