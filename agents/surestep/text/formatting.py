"""Turning values into text for a model, a terminal or JSON."""

import json
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from pydantic_core import to_jsonable_python

from surestep.text.secrets import hide_keys
from surestep_tools.common.errors import suggest as suggest

_LONGEST_KEY = 400
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CHINESE = re.compile("[\u3400-\u9fff]")


def valid_unicode(text: str) -> str:
    """Replace the lone surrogates that undecodable input leaves, which no encoder accepts."""
    return _SURROGATE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Spell out control characters, so that text cannot drive the terminal that shows it."""
    text = valid_unicode(text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def is_chinese(text: str) -> bool:
    """Whether it is written in Chinese, and does not just quote some, and is not Japanese."""
    characters, words = len(_CHINESE.findall(text)), len(re.findall("[A-Za-z]{2,}", text))
    return characters >= max(words, 1) and not re.search("[\u3040-\u30ff]", text)


def clip(text: str, limit: int) -> str:
    """Keep the first `limit` characters, and say how many were cut."""
    if len(text) <= limit:
        return text
    # Keys are hidden before any cut, since half a key would no longer be recognised.
    kept = hide_keys(text[: limit + _LONGEST_KEY])[:limit]
    return f"{kept}… [cut: {len(text) - limit:,} more characters]"


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else hide_keys(line)[: limit - 1] + "…"


def plain(value: Any) -> Any:
    """A value as JSON data. What JSON cannot hold becomes its `str`."""
    try:
        return _tidy(to_jsonable_python(value, fallback=str, inf_nan_mode="strings"))
    except (ValueError, RecursionError):
        return valid_unicode(str(value))


def _tidy(value: Any) -> Any:
    if isinstance(value, float):
        # 8.0 and 0.30000000000000004 cost tokens, and small models copy them into answers.
        whole = value.is_integer() and abs(value) < 1e16
        return int(value) if whole else float(f"{value:.15g}")
    if isinstance(value, int) and value.bit_length() > 14_000:
        return f"{Decimal(value):f}"  # Python refuses to print an int of over 4,300 digits.
    if isinstance(value, dict):
        return {key: _tidy(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_tidy(item) for item in value]
    return valid_unicode(value) if isinstance(value, str) else value


def to_json(value: Any) -> str:
    return json.dumps(plain(value), ensure_ascii=False)


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    data = plain(value)
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def call_text(tool: str, args: Mapping[str, Any]) -> str:
    """A call as `tool(name=value, ...)`."""
    return f"{tool}({', '.join(f'{name}={to_json(value)}' for name, value in args.items())})"


def leaves(value: Any) -> Iterator[Any]:
    """Each single value in nested lists and dicts."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def occurs(value: str, text: str) -> bool:
    """Whether `value` is in `text`, and not just as part of a longer word or number."""
    pattern = rf"(?<![a-z\d.]){re.escape(value)}(?![a-z\d]|\.\d)"
    return bool(value and re.search(pattern, text))
