"""The date or time that the user gave, where a write has another."""

import re

from surestep.evidence.sources import Source, source_of
from surestep.evidence.values import spelt_numbers, values_in
from surestep.protocols.language import affirmed
from surestep.protocols.steps import StepInput
from surestep.text.formatting import as_text, to_json
from surestep.types import Request

_CHINESE_HOUR = re.compile(
    r"(上午|早上|下午|晚上) ?([一二两三四五六七八九十]{1,2}|1?\d)点(半?)(?![\d一二三四五零])"
)
_AFTERNOON = re.compile(r"(?i)\d ?p\.?m\b")


def meant(view: StepInput, request: Request, parameter: str) -> str | None:
    """The last one of its kind in the message, if neither a result nor the call has it.

    A time is given on the 24-hour clock, since working that out is where a small model errs.
    """
    kinds = {value.kind for value in values_in(as_text(request.args[parameter]))} & {"date", "time"}
    taken = [Source(call.observation, "tool") for call in view.recent_calls]
    taken.append(Source(to_json(request.args), "tool"))
    message = _CHINESE_HOUR.sub(_on_the_clock, affirmed(view.question))
    spare = [v for v in values_in(message) if v.kind in kinds and not source_of(v, message, taken)]
    if not spare:
        return None
    last = spare[-1]
    if last.kind == "date":
        return message[last.start : last.end]
    readings = last.readings[-1:] if _AFTERNOON.search(message) else last.readings
    return " or ".join(str(reading).zfill(len("00:00")) for reading in readings)


def _on_the_clock(found: re.Match[str]) -> str:
    part, hour, half = found.groups()
    number = hour if hour.isdecimal() else next(spelt_numbers(hour), 0)
    return f" {number}:{'30' if half else '00'} {'am' if part in ('上午', '早上') else 'pm'} "
