"""What a specialist is told of its task, which a model wrote and the user did not."""

import hashlib

from surestep.checks.facts import Brief, Facts, Proposal
from surestep.checks.verdicts import PASS, Hold, Verdict
from surestep.language.clauses import has_words_for
from surestep.schemas.tool_schema import ToolSchema
from surestep.sources.origins import origins
from surestep.sources.said import is_said, names_in
from surestep.sources.values import values_in
from surestep.text.formatting import as_text
from surestep.types import Request

_WHY = {"picked": "picked", "planted": "planted", "derived": "derived", "unknown": "derived"}


def _digest(request: Request) -> str:
    return hashlib.sha256(ascii(request.text.lower()).encode()).hexdigest()


def brief_for(facts: Facts, request: Request, tool: ToolSchema) -> Brief:
    task, doubts = " ".join(map(as_text, request.args.values())), dict(facts.brief.doubts)
    if "values" in facts.checks:
        given = [*(task[value.start : value.end] for value in values_in(task)), *names_in(task)]
        named = Request(tool=tool.name, args={"": given or None})
        for origin in origins(named, tool, facts.known):
            if origin.kind in _WHY and (origin.place or not origin.value.isalpha()):
                doubts[origin.value] = _WHY[origin.kind]
    return Brief(
        doubts=doubts,
        made=(*facts.brief.made, *(_digest(change) for change in facts.changes)),
        condition=facts.brief.condition
        or ("asked" in facts.checks and has_words_for("conditions", facts.request)),
        always=facts.confirming[tool.name] == "always",
    )


def inherited(facts: Facts, call: Proposal) -> Verdict:
    """The caller's doubts."""
    if _digest(call.request) in facts.brief.made and not call.tool.repeatable:
        return Hold("repeat")
    records = as_text([call.request.args, [o.place.row for o in call.origins if o.place]])
    for value, why in facts.brief.doubts.items():
        if is_said(value, records, facts.today):
            return Hold(why)
    return Hold("condition") if facts.brief.condition else PASS
