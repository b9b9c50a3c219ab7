"""Choosing which of many tools the model is shown, so that the prompt stays bounded."""

from collections.abc import Generator
from dataclasses import replace

from surestep.protocols import prompts, relevance
from surestep.protocols.base import Ask, assistant, system, user
from surestep.protocols.labels import unwrap
from surestep.protocols.steps import StepInput
from surestep.types import Completion, Prompt

_FOR_SMALL_MODELS = 12
_FOR_OTHERS = 20
_LEADERS = 3


def shortlist(view: StepInput, limit: int | None) -> Generator[Ask, Completion, list[str]]:
    """The names of the tools to show for this turn, in their own order."""
    limit = limit or (_FOR_SMALL_MODELS if view.model.small else _FOR_OTHERS)
    if len(view.tools) <= limit:
        return list(view.tools)
    recent = [call.tool for past in view.history[-1:] for call in past.calls]
    scores = relevance.scores(view.question, view.tools)
    if not any(scores.values()):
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
    wanted = [
        *ranked[:_LEADERS],
        *(name for name in recent if name in view.tools),
        *feeders,
        *ranked,
    ]
    chosen = list(dict.fromkeys(wanted))[:limit]
    return [name for name in view.tools if name in chosen]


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
