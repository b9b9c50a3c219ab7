"""Whether a call failed or found nothing, since many tools say so in their result."""

import json
import re
from collections.abc import Sequence
from typing import Any

from surestep.protocols.prompts import say
from surestep.protocols.relevance import words
from surestep.text.formatting import as_text, leaves
from surestep.types import Call
from surestep_tools.common.text import NOTHING_FOUND

_LONGEST_READ = 2000
# How programmers begin such a result, or fill in its status.
_FAILURE = re.compile(r"(?i)(error|fail(ed|ure)|错误|失败)(\W*$|[ \d]*[:：-]| to )")
# How they word a line that says that there is nothing, or that the job was refused.
_CLAUSE = r"(?:[^,;:.，；：。]|\.\w)*"
_NOTHING = re.compile(
    rf"(?i)no such |(?:(?:there (?:is|are) )?no(?:thing)? (?!more|longer|problem|error)"
    rf"|没有(?!问题)|未找到|找不到|查无"
    rf"|{_CLAUSE}(?:\b(?:not found|does(?:n't| not) exist)\b|不存在)){_CLAUSE}[.。]?$"
)
_REFUSAL = re.compile(
    r"(?i)(sorry|can(no|')t|could(n'| no)t|unable|(invalid|unknown)(?!.*ed\b))\b|无法|不能"
)
_LONGEST_LINE = 120
# For a result that is too long to be read whole.
_LEADING_ERROR = re.compile(r'\{"error": (?:"[^"]|\{")')


def _data(call: Call) -> Any:
    try:
        short = len(call.observation) <= _LONGEST_READ
        return json.loads(call.observation) if short else call.observation
    except (ValueError, RecursionError):
        return call.observation


def failed(call: Call) -> bool:
    if call.error or _LEADING_ERROR.match(call.observation):
        return True
    if isinstance(data := _data(call), dict):
        flags = (data.get(name) for name in ("ok", "success"))
        if data.get("error") or any(flag is False for flag in flags):
            return True
    return isinstance(data, str) and bool(_FAILURE.match(data))


def write_failed(call: Call) -> bool:
    """From a tool that reads, `False` or a status of "failed" is an answer like any other."""
    data = _data(call)
    fields = data if isinstance(data, dict) else {}
    message = fields.get("msg", fields.get("message")) if _has_bad_code(fields) else ""
    states = [fields.get(key) for key in ("status", "result", "状态", "结果")]
    # A tool that sets a status may have been asked for that very one.
    said = any(_FAILURE.match(str(s)) for s in states if s not in call.args.values())
    own = _without_echoes(data, call) if isinstance(data, str) else data
    refused = _says(_REFUSAL, own) or _says(_NOTHING, own) or _FAILURE.search(str(message))
    return failed(call) or data is False or said or bool(refused)


def _without_echoes(result: str, call: Call) -> str:
    """A result may repeat a title that is itself a complaint."""
    for text in call.args.values():
        if isinstance(text, str) and " " in text:
            result = result.replace(text, "X")
    return result


def _says(wording: re.Pattern[str], data: Any) -> bool:
    is_a_line = isinstance(data, str) and len(data) <= _LONGEST_LINE and "\n" not in data
    return is_a_line and bool(wording.match(data))


def _has_bad_code(fields: dict[str, Any]) -> bool:
    return not re.fullmatch(r"(?i)0+|2\d\d|ok|success", str(fields.get("code", 0)))


def found_nothing(call: Call) -> bool:
    data = _data(call)
    if isinstance(data, dict) and [] in data.values():  # As in {"total": 0, "results": []}.
        return not any(leaf and leaf is not True for leaf in leaves(data))
    blank = data in (None, [], {}, "", say("empty_result"), NOTHING_FOUND)
    return failed(call) or blank or _says(_NOTHING, data)


def came_back_empty(call: Call) -> bool:
    return found_nothing(call) and not failed(call)


def never_found(calls: Sequence[Call], message: str) -> str:
    """What the first search was for. Whatever is found next would be taken for it."""
    results = " ".join(call.observation for call in calls if not failed(call))
    found = words(results)
    for term in map(as_text, calls[0].args.values() if calls and found_nothing(calls[0]) else ()):
        sought = words(term)
        if sought and sought <= words(message) and not sought & found:
            return term
        has_no_words = not sought and term and term in message
        if has_no_words and term not in results + as_text([call.args for call in calls[1:]]):
            return term
    return ""
