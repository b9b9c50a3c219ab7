"""The two tools that a turn serves itself: reading on in a result, and finding a hidden tool."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from surestep.agent import budget
from surestep.agent.turn_state import TurnState
from surestep.language import relevance
from surestep.prompts import say
from surestep.protocols.steps import StepInput
from surestep.schemas.tool_schema import Schema, ToolSchema
from surestep.text.formatting import left_after_cut, valid_unicode
from surestep.text.secrets import hide_keys
from surestep.text.tokens import cut_to
from surestep.tools.results import as_output
from surestep.tools.shortlist import suitable
from surestep.tools.wrapping import CheckedTool
from surestep.types import Call, ModelFacts, Request
from surestep_tools.common.text import Cut

_READ_MORE, _FIND_TOOLS = "read_more", "find_tools"
_FOUND = 4


def _schema(name: str, parameter: str, kind: Schema, *, is_needed: bool) -> ToolSchema:
    fields = {parameter: kind | {"description": say(f"{name}_{parameter}")}}
    parameters = {"type": "object", "properties": fields, "required": [parameter] * is_needed}
    return ToolSchema(name, say(name), parameters, dict, repeatable=not is_needed, read_only=True)


SCHEMAS = {
    _READ_MORE: _schema(_READ_MORE, "left", {"type": "integer"}, is_needed=False),
    _FIND_TOOLS: _schema(_FIND_TOOLS, "need", {"type": "string"}, is_needed=True),
}


def offering(view: StepInput, whole: StepInput) -> StepInput:
    """With each of them that could be of use, unless a tool of the user's has its name."""
    is_wanted = {
        _READ_MORE: any(left_after_cut(c.observation) for c in view.calls if c.result is not None),
        _FIND_TOOLS: bool(suitable(whole).keys() - view.tools.keys()),
    }
    own = {n: tool for n, tool in SCHEMAS.items() if is_wanted[n] and n not in whole.tools}
    return replace(view, tools={**view.tools, **own})


def run(state: TurnState, tools: Mapping[str, CheckedTool], model: ModelFacts) -> None:
    """Give each pending call to one of them its outcome."""
    allowance = budget.result_allowance(model)
    for request in (r for r in state.to_run if r.tool in SCHEMAS and r.tool not in tools):
        if request.tool == _FIND_TOOLS:
            text = _found(request, state, tools)
        elif not (text := _rest(state.calls, request.args.get("left"))):
            told = say("tool_failed", error=say("nothing_more"))
            state.denied.append(Call(**dict(request), error=say("nothing_more"), observation=told))
            continue
        state.denied.append(Call(**dict(request), observation=cut_to(text, allowance)))


def _rest(calls: Sequence[Call], wanted: object) -> str:
    """Each cut is known by how much it leaves."""
    texts: dict[int, str] = {}
    latest = 0
    for call in (call for call in calls if not call.error):
        if call.tool == _READ_MORE and call.result is None:
            text = texts.get(_number(call.args.get("left")) or latest, "")
        elif left_after_cut(call.observation):
            whole = call.result.whole if isinstance(call.result, Cut) else call.result
            text = hide_keys(valid_unicode(as_output(call.tool, whole).content))
        else:
            continue
        latest = left_after_cut(call.observation)
        texts[latest] = text[call.observation.rfind("… [cut: ") :] if latest else ""
    return texts.get(_number(wanted) or latest, "")


def _number(given: object) -> int:
    digits = str(given).replace(",", "")
    return int(digits) if digits.isdecimal() and len(digits) < 15 else 0


def _found(request: Request, state: TurnState, tools: Mapping[str, CheckedTool]) -> str:
    shown = state.shown or []
    hidden = {name: tool.schema for name, tool in tools.items() if name not in shown}
    scores = relevance.scores(str(request.args.get("need")), hidden)
    if not (best := sorted(filter(scores.get, hidden), key=lambda name: -scores[name])[:_FOUND]):
        return say("other_tools", tools=", ".join(hidden))
    state.shown = [*shown, *best]
    return say("found_tools", tools="\n".join(f"- {hidden[name].line}" for name in best))
