"""After a write has failed: what a second try may change, and when one is worth asking for."""

import re
from collections.abc import Iterable
from typing import Any

from surestep.evidence.inquiry import Checking, Inquiry, Objection
from surestep.evidence.lookups import lookups
from surestep.evidence.outcomes import write_failed
from surestep.evidence.parameters import is_id
from surestep.evidence.records import records_in
from surestep.evidence.sources import Source
from surestep.evidence.values import values_in
from surestep.protocols.steps import Answer, Retry
from surestep.protocols.tool_schema import ToolSchema
from surestep.text.formatting import as_text, occurs, to_json
from surestep.types import Call, Request

_SENTENCE_END = re.compile(r"[\n;。；]|\. |(?<=\)), ")


def swapped(inquiry: Inquiry, request: Request) -> str | None:
    """The parameter in which a second try at a failed write gives up what the user said."""
    said, tool = Source(inquiry.request.lower(), "user"), inquiry.view.all_tools[request.tool]
    for call in inquiry.view.calls:
        if call.tool != request.tool or not write_failed(call):
            continue
        for name, before in call.args.items():
            old, new = as_text(before).lower(), as_text(request.args.get(name, before)).lower()
            schema = tool.properties.get(name, {})
            if "enum" in schema and occurs(old, said.text) and not occurs(new, said.text):
                return name
            was_name = inquiry.sent_back("refused") and name == _refused_name(call, tool, said.text)
            if was_name and new != old and not _is_id_of(old, new, inquiry.view.calls):
                return name
            now: Any = request.args.get(name, before)
            amounts = type(before) in (int, float) and type(now) in (int, float)
            given_up = amounts and said.has_number(before) and not said.has_number(now)
            if given_up and not is_id(name, now):
                return name
    return None


def refuse(inquiry: Inquiry, request: Request, parameter: str) -> Checking[Objection]:
    if inquiry.sent_back("swapped"):
        return (yield from inquiry.confirm(request, "values"))
    return (
        yield from inquiry.send_back(
            "values",
            "swapped",
            str(request),
            choices=[],
            start="failed",
            tool=request.tool,
            parameter=parameter,
            value=to_json(request.args[parameter]),
        )
    )


def with_its_id(inquiry: Inquiry, answer: Answer) -> Checking[Retry | None]:
    """The turn began with a write that failed on a name. It may work with that name's id."""
    write, *since = inquiry.view.calls
    tool = inquiry.view.all_tools.get(write.tool)
    if not (tool and (parameter := _refused_name(write, tool, inquiry.request))):
        return None
    value = write.args[parameter]
    if not since:
        fault, choices = "refused", (yield from lookups(inquiry, write, parameter))
    else:
        found = occurs(value.lower(), since[-1].observation.lower())
        once = inquiry.sent_back("refused") and all(call.tool != write.tool for call in since)
        fault, choices = "has_id", [write.tool] if found and once else []
    if not choices or inquiry.sent_back(fault):
        return None
    words = {"tool": write.tool, "parameter": parameter, "value": value}
    return (yield from inquiry.send_back("persist", fault, answer.text, choices=choices, **words))


def _refused_name(call: Call, tool: ToolSchema, message: str) -> str | None:
    """The parameter of a failed write whose value is the first name that its error repeats."""
    error = call.observation.lower()
    given = sorted(call.args.items(), key=lambda each: error.find(as_text(each[1]).lower()))
    for parameter, value in given if write_failed(call) else ():
        if isinstance(value, str) and not re.search(r"\d", value):
            said = all(occurs(value.lower(), text.lower()) for text in (message, error))
            if said and not occurs(value.lower(), tool.line.lower()):
                return parameter
    return None


def _is_id_of(name: str, value: str, calls: Iterable[Call]) -> bool:
    """Whether one record of a result has both, or a sentence that has no other id."""
    parts: list[str] = []
    for result in (call.observation for call in calls if not write_failed(call)):
        if records := records_in(result):
            parts += [
                " ".join(str(v) for v in r.values() if not isinstance(v, list | dict))
                for r in records
            ]
        else:
            sentences = _SENTENCE_END.split(result)
            parts += [s for s in sentences if sum(v.kind == "identifier" for v in values_in(s)) < 2]
    return any(occurs(name, part.lower()) and occurs(value, part.lower()) for part in parts)
