"""Choosing which of many tools the model is shown, so that the prompt stays bounded."""

from collections.abc import Generator
from dataclasses import replace

from surestep import prompts
from surestep.language import relevance
from surestep.protocols.base import Ask, StepProtocol, assistant, system, user
from surestep.protocols.labels import unwrap
from surestep.protocols.steps import StepInput
from surestep.schemas.tool_schema import ToolSchema
from surestep.text.formatting import to_json
from surestep.text.tokens import estimate_tokens
from surestep.types import Completion, Prompt

_FOR_SMALL_MODELS = 12
_FOR_OTHERS = 20
_LEADERS = 3
# The rest is for the question, the results and the earlier turns.
_SHARE_OF_THE_ROOM = 0.55


def shortlist(
    view: StepInput, limit: int | None, protocol: StepProtocol
) -> Generator[Ask, Completion, list[str]]:
    """The names of the tools to show for this turn, in their own order."""
    limit = limit or (_FOR_SMALL_MODELS if view.model.small else _FOR_OTHERS)
    view = replace(view, tools=suitable(view))
    room = (view.model.context_window - view.model.max_output) * _SHARE_OF_THE_ROOM

    def cost(name: str) -> int:
        tool = view.tools[name]
        return estimate_tokens(to_json(tool.native) if protocol.native_calls else tool.line)

    if len(view.tools) <= limit and (len(view.tools) == 1 or sum(map(cost, view.tools)) <= room):
        return list(view.tools)
    recent = [call.tool for past in view.history[-1:] for call in past.calls]
    recent += [call.tool for example in view.examples for call in example.calls]
    scores = relevance.scores(view.question, view.tools)
    last = view.history[-1] if view.history else None
    before = [name for name in view.tools if last and name in last.shown]
    if not any(scores.values()):
        if last and before and last.answer.endswith(("?", "？")):  # This only replies to that.
            return before
        # The question is in another language than the tools, or in other words.
        keywords = unwrap((yield Ask(_keyword_prompt(view.question))).text)[1]
        scores = relevance.scores(keywords, view.tools)
    ranked = sorted(view.tools, key=lambda name: -scores[name])
    # A question often names only the end of a chain, so what feeds the best tools is shown too.
    feeders = [
        supplier
        for name in ranked[:_LEADERS]
        for parameter in view.tools[name].required
        for supplier in sorted(relevance.suppliers(parameter, view.tools), key=ranked.index)[:1]
    ]
    # Another list would have the server read it, and the whole conversation after it, again.
    best = [name for name in ranked[:_LEADERS] if scores[name] * 2 > scores[ranked[0]]]
    recent = [name for name in recent if name in view.tools]
    if best and {*best, *feeders, *recent} <= set(before) and len(before) <= limit:
        return before
    wanted = [
        *ranked[:_LEADERS],
        *recent,
        *feeders,
        *ranked,
    ]
    chosen: list[str] = []
    for name in list(dict.fromkeys(wanted))[: limit * 2]:
        if len(chosen) < limit and (cost(name) <= room or not chosen):
            chosen.append(name)
            room -= cost(name)
    return [name for name in view.tools if name in chosen]


def suitable(view: StepInput) -> dict[str, ToolSchema]:
    """A small model gets no advanced tool, unless it has been taught to use that one."""
    taught = {call.tool for example in view.examples for call in example.calls}
    tools = view.tools.items()
    return {n: t for n, t in tools if not (t.advanced and view.model.small) or n in taught}


def showing(view: StepInput, names: list[str]) -> StepInput:
    shown = {name: tool for name, tool in view.tools.items() if name in names}
    return replace(
        view, tools=shown, hidden={k: v for k, v in view.tools.items() if k not in shown}
    )


def _keyword_prompt(question: str) -> Prompt:
    words = prompts.load("shortlist")
    examples = [m for asked, found in words["examples"] for m in (user(asked), assistant(found))]
    return Prompt(
        messages=(system(words["system"]), *examples, user(question[:500])), max_tokens=40
    )
