"""Whether a call failed or found nothing, since many tools say so in their result."""

import json
import re
from collections.abc import Sequence
from typing import Any

from surestep.errors import SurestepError
from surestep.language.relevance import words
from surestep.language.sentences import Language
from surestep.prompts import say
from surestep.text.formatting import as_text, leaves, one_line
from surestep.text.secrets import redact
from surestep.types import Call, Change, Outcome, Request, changes_in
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
    r"(?i)(sorry|can(no|')t|could(n'| no)t|unable|insufficient|no such)\b"
    r"|(invalid|unknown)\b(?!.*ed\b)"
    r"|(\w+ ){0,2}(declined|denied|refused|rejected|failed)([:：]|\W*$)|\w{0,6}失败"
    r"|no \w+ (with|called|named|found)\b"
    rf"|无法|不能|未找到|找不到|查无|{_CLAUSE}(?:\b(?:not found|does(?:n't| not) exist)\b|不存在)"
)
_NO_REPLY = re.compile(r"(?i)(?<!connect)time[d ]*out|超时")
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
    has_bad_code = not re.fullmatch(r"(?i)0+|2\d\d|ok|success", str(fields.get("code", 0)))
    message = fields.get("msg", fields.get("message")) if has_bad_code else ""
    states = [fields.get(key) for key in ("status", "result", "状态", "结果")]
    # A tool that sets a status may have been asked for that very one.
    said = any(
        _FAILURE.match(str(s)) or _refuses(str(s), call)
        for s in states
        if s not in call.args.values()
    )
    for text in call.args.values():  # A result may repeat a title that is itself a complaint.
        if isinstance(data, str) and isinstance(text, str) and " " in text:
            data = data.replace(text, "X")
    refused = _refuses(data, call) or _FAILURE.search(str(message))
    return failed(call) or data is False or said or bool(refused)


def _refuses(data: Any, call: Call) -> bool:
    """From a tool that is there to reject something, "rejected" is a success."""
    own = words(f"{call.tool} {as_text(call.args)}") & words("decline deny refuse reject fail")
    return _says(_REFUSAL, data) and not own & words(str(data))


def change_of(call: Call, *, cut_off: bool = False, assumed: bool = False) -> Change:
    """How a write went. One that was `cut_off` may have taken effect, or may yet."""
    cut_off |= write_failed(call) and bool(_NO_REPLY.search(call.observation[:_LONGEST_READ]))
    outcome: Outcome = "unknown" if cut_off else "failed" if write_failed(call) else "done"
    return Change(tool=call.tool, args=call.args, id=call.id, outcome=outcome, assumed=assumed)


def stopped(request: Request, changes: Sequence[Change]) -> Call:
    """A call that was under way when its turn broke off."""
    told = say("cut_off", error=say("stopped"))
    return Call(**dict(request), error=say("stopped"), observation=told, changes=tuple(changes))


def _says(wording: re.Pattern[str], data: Any) -> bool:
    is_a_line = isinstance(data, str) and len(data) <= _LONGEST_LINE and "\n" not in data
    return is_a_line and bool(wording.match(data))


def found_nothing(call: Call) -> bool:
    data = _data(call)
    if call.working and isinstance(data, dict):
        return data.get("rows") == []
    if isinstance(data, dict) and [] in data.values():  # As in {"total": 0, "results": []}.
        return not any(leaf and leaf is not True for leaf in leaves(data))
    blank = data in (None, [], {}, "", say("empty_result"), NOTHING_FOUND)
    return failed(call) or blank or _says(_NOTHING, data)


def has_written(calls: Sequence[Call]) -> bool:
    """A call that was stopped counts only if its tool is known to write."""
    return any(not (c.assumed and c.outcome == "unknown") for c in changes_in(calls))


def account(language: Language, calls: Sequence[Call]) -> str:
    """What these calls changed, in fixed sentences."""
    errors = {call.id: one_line(call.error or call.observation) for call in calls}
    return " ".join(
        language.say(
            change.outcome, call=one_line(change.text, 300), error=errors.get(change.id, "")
        )
        for change in changes_in(calls)
    )


def with_calls(error: SurestepError, calls: Sequence[Call], language: Language) -> SurestepError:
    """An error that ends a turn names the writes that were made before it."""
    error.calls, error.changes = tuple(calls), tuple(changes_in(calls))
    if deeds := account(language, calls):
        error.args = (f"{error}\n{redact(say('before_the_error', deeds=deeds))}",)
    return error
