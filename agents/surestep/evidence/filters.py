"""Mending the filters that a small model fills in only because they are there, or gets wrong."""

from surestep.events import Checked
from surestep.evidence import codes, grounding
from surestep.evidence.gaps import Gap
from surestep.evidence.inquiry import Checking, Inquiry
from surestep.evidence.sources import Source
from surestep.protocols.language import affirmed, is_negated
from surestep.protocols.relevance import words
from surestep.protocols.steps import Retry
from surestep.protocols.tool_schema import with_nulls
from surestep.text.formatting import as_text, occurs, to_json
from surestep.types import Request

# With fewer optional parameters, a value with no source is more likely a synonym than padding.
_MANY = 4


def with_the_right_codes(inquiry: Inquiry, request: Request) -> Checking[Request]:
    """For a call that only reads. A write may be meant to change what the user names."""
    view, args = inquiry.view, dict(request.args)
    if not view.model.small or is_negated(view.question):
        return request
    for name, value in request.args.items():
        description = view.all_tools[request.tool].properties.get(name, {}).get("description", "")
        if occurs(as_text(value), view.question):
            continue
        said = words(view.question) - words(f"{request.tool} {name}")
        meaning = codes.meanings(description).get(as_text(value))
        if meaning and not meaning & said and (code := codes.named(description, said)):
            args[name] = code if isinstance(value, str) else int(code)
            reason = f"the message names {name}={code}, and not {value}"
            yield Checked(check="values", passed=False, reason=reason)
    return request.model_copy(update={"args": args})


def forgotten(inquiry: Inquiry, request: Request, beside: list[Request]) -> Checking[Retry | None]:
    """The message names one of the values that a filter lists. Without it, a total is of all."""
    view = inquiry.view
    tool = view.all_tools[request.tool]
    if not tool.read_only or "values" not in inquiry.thorough or inquiry.sent_back("unfiltered"):
        return None
    taken = words(as_text([call.args for call in (*view.calls, *beside, request)]))
    said = words(affirmed(view.question)) - words(tool.name)
    for name, field in tool.properties.items():
        listed = field.get("description", "").split(", ")
        named = [value for value in listed if words(value) and words(value) <= said]
        if len(listed) > 1 and len(named) == 1 and not words(f"{name} {named[0]}") & taken:
            told = {"parameter": name, "value": named[0]}
            return (
                yield from inquiry.send_back(
                    "values", "unfiltered", str(request), choices=[tool.name], **told
                )
            )
    return None


def _is_the_target(inquiry: Inquiry, request: Request, name: str) -> bool:
    """Whether a record that is to be moved is looked for where it is to go."""
    view, value = inquiry.view, request.args[name]
    tool, goal = view.all_tools[request.tool], view.all_tools.get(view.goal or "")
    if not goal or name in tool.required or "enum" not in goal.properties.get(name, {}):
        return False
    stopped = (step.said for step in view.steps if isinstance(step, Retry))
    return any(s.startswith(f"{goal.name}(") and f"{name}={to_json(value)}" in s for s in stopped)


def without_padding(inquiry: Inquiry, request: Request, thought: str) -> Checking[Request]:
    """For a call that only reads. A translated value is in the model's thought, so it stays."""
    view = inquiry.view
    tool = view.all_tools[request.tool]
    optional = tool.properties.keys() - set(tool.required)
    if not (view.model.small and optional):
        return request

    is_for_an_id = inquiry.sent_back("look_up") > 0 and not (yield from inquiry.judge.can("gives"))

    def is_padding(gap: Gap) -> bool:
        value, field = request.args[gap.parameter], tool.properties[gap.parameter]
        if gap.is_made_up_id:
            # With no other filter it finds everything, which helps only in looking for an id.
            return len(request.args) > len(gaps) or inquiry.just_sent_back("look_up")
        if "enum" in field:  # To find a record's id, what the user did say is enough.
            return is_for_an_id and len(request.args) > len(gaps)
        if len(optional) < _MANY:
            return False
        if isinstance(value, int | float):
            return not Source(thought, "user").has_number(value)
        text = as_text(value).lower()
        if text and f" {text}." in view.date_line:
            return "today" not in thought.lower()
        samples = f"{tool.description} {field.get('description', '')}".lower()
        return text in samples and not words(text) & words(thought)

    gaps = grounding.gaps(request, tool, view)
    padding = [gap.parameter for gap in gaps if gap.parameter in optional and is_padding(gap)]
    reason = f"nobody gave {', '.join(padding)}, so {request.tool} runs without"
    if targets := [name for name in request.args if _is_the_target(inquiry, request, name)]:
        padding += targets
        reason = f"{targets[0]} is what the write will set, so {request.tool} runs without"
    if not padding:
        return request
    yield Checked(check="values", passed=False, reason=reason)
    args = {name: value for name, value in request.args.items() if name not in padding}
    return request.model_copy(update={"args": with_nulls(args, tool.parameters)})
