"""Saying which tools write, and how that is known."""

from collections import defaultdict
from collections.abc import Sequence
from typing import cast

from surestep.checks.effects import effect_of
from surestep.checks.judge import Judge, Opinion
from surestep.checks.options import profile_for
from surestep.evals.setup_checks import Finding
from surestep.models.base import Model
from surestep.schemas.tool_schema import ToolSchema

_DECLARE = "Say which with @tool(read_only=True) or False."


async def _judged(tool: ToolSchema, model: Model) -> Opinion | None:
    facts = await model.facts()
    judge = Judge(facts, profile_for("auto", facts).calibrated, await model.judgements(), {})
    judging = effect_of(tool, judge)
    try:
        ask = next(judging)
        while True:
            ask = judging.send(await model.complete(ask.prompt, lambda _: None))
    except StopIteration as stop:
        return cast("Opinion | None", stop.value)


async def effect_findings(tools: Sequence[ToolSchema], model: Model | None) -> list[Finding]:
    """What the model judges here is kept, so that no turn has to ask it again."""
    names: dict[Opinion | None, list[str]] = defaultdict(list)
    for tool in tools:
        if tool.read_only is not None:
            names["no" if tool.read_only else "yes"].append(tool.name)
        elif not tool.delegates:
            verdict = await _judged(tool, model) if model else None
            names[verdict].append(tool.name + " (judged)" * (verdict in ("yes", "no")))
    sure = {"writes": names["yes"], "reads": names["no"]}
    findings = [Finding(topic=topic, text=", ".join(of)) for topic, of in sure.items() if of]
    doubts: dict[Opinion | None, str] = {
        "unsure": "may write, so they are treated as if they did",
        None: "will be judged once there is a model",
    }
    return findings + [
        Finding(topic="writes", level="warning", text=f"{', '.join(names[v])} {text}. {_DECLARE}")
        for v, text in doubts.items()
        if names[v]
    ]
