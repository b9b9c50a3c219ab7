"""Turning values into text for a model, a terminal or JSON."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from decimal import Decimal
from typing import Any

from pydantic import BaseModel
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


def is_clipped(text: str) -> bool:
    return "… [cut: " in text[-200:]


def left_after_cut(text: str) -> int:
    """How many characters `clip` took from it."""
    mark = re.search(r"… \[cut: ([\d,]{1,15}) more characters\]$", text[-200:])
    return int(mark[1].replace(",", "") or 0) if mark else 0


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else hide_keys(line)[: limit - 1] + "…"


def plain(value: Any) -> Any:
    """A value as JSON data. What JSON cannot hold becomes its `str`."""
    for has_bytes in (False, True):
        with suppress(ValueError, TypeError, RecursionError):
            ready = _without_bytes(value) if has_bytes else value
            return _tidy(to_jsonable_python(ready, fallback=_data, inf_nan_mode="strings"))
    return valid_unicode(str(value))


def _data(value: Any) -> Any:
    """Printed, a data frame or an array loses its middle, and a NumPy number is no number."""
    library = type(value).__module__.partition(".")[0]
    if library == "numpy" and hasattr(value, "dtype"):
        if value.dtype.kind in "mM":
            return value.astype(str).tolist()
        # A 32-bit 0.1 is 0.10000000149 as a Python float.
        return (value.astype(str).astype(float) if value.dtype.kind == "f" else value).tolist()
    if hasattr(value, "to_json") and hasattr(value, "iloc"):
        return _pandas_data(value)
    methods = ("to_dicts", "to_pylist", "to_list", "as_py")
    found = (getattr(value, name) for name in methods if hasattr(value, name))
    method = next(found, None) if library in ("pandas", "polars", "pyarrow") else None
    return method() if method else str(value)


def _pandas_data(table: Any) -> Any:
    if table.index.names != [None] or table.index.dtype.kind not in "iu":
        table = table.reset_index(allow_duplicates=True)  # Its labels say what each row is.
    options = {"date_format": "iso", "date_unit": "s", "double_precision": 15}
    rows = json.loads(table.to_json(orient="values", default_handler=str, **options))
    if table.ndim == 1:
        return rows
    names = [" ".join(map(str, c)).strip() if type(c) is tuple else str(c) for c in table.columns]
    if len(set(names)) < len(names):
        return [names, *rows]
    return [dict(zip(names, row, strict=True)) for row in rows]


def _without_bytes(value: Any) -> Any:
    """So that the text beside them is not lost."""
    if isinstance(value, bytes | bytearray):
        with suppress(UnicodeDecodeError):
            return value.decode()
        return f"({len(value):,} bytes that are not text)"
    if isinstance(value, BaseModel) or (is_dataclass(value) and hasattr(value, "__dict__")):
        value = vars(value)
    if isinstance(value, Mapping):
        return {as_text(key): _without_bytes(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_without_bytes(item) for item in value]
    return valid_unicode(value) if isinstance(value, str) else value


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
