"""The date or time that the user gave, where a write has another."""

import re

from surestep.evidence.sources import Source, source_of
from surestep.evidence.values import spelt_numbers, values_in
from surestep.protocols import prompts
from surestep.protocols.language import clauses, is_negated
from surestep.protocols.steps import StepInput
from surestep.text.formatting import as_text, to_json
from surestep.types import Request

# Twelve is left out, as it can be noon or midnight.
_CHINESE_HOUR = re.compile(
    r"(上午|早上|下午|晚上) ?([一二两三四五六七八九]|十一?|1[01]|\d)点(半?)(?![\d一二三四五零])"
)


def meant(view: StepInput, request: Request, parameter: str) -> str | None:
    """The only one of its kind that the message sets, if neither a result nor the call has it.

    A time is given on the 24-hour clock, since working that out is where a small model errs.
    """
    kinds = {value.kind for value in values_in(as_text(request.args[parameter]))} & {"date", "time"}
    taken = [Source(call.observation, "tool") for call in view.recent_calls]
    taken.append(Source(to_json(request.args), "tool"))
    parts = clauses(_CHINESE_HOUR.sub(_on_the_clock, view.question))
    found = ((part, value) for part in parts for value in values_in(part) if value.kind in kinds)
    spare = [(part, value) for part, value in found if not source_of(value, part, taken)]
    if len(spare) != 1:
        return None
    part, value = spare[0]
    if is_negated(part) or re.search(prompts.load("language")["only_a_bound"], part):
        return None
    if value.kind == "date":
        return part[value.start : value.end]
    return " or ".join(str(reading).zfill(len("00:00")) for reading in value.readings)


def _on_the_clock(found: re.Match[str]) -> str:
    part, hour, half = found.groups()
    number = hour if hour.isdecimal() else next(spelt_numbers(hour), 0)
    return f" {number}:{'30' if half else '00'} {'am' if part in ('上午', '早上') else 'pm'} "
