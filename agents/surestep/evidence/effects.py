"""Whether a tool writes: as declared, or as the model judges it."""

import typing
from statistics import fmean

from surestep.evidence.judging import Judge, Judging, Verdict, verdict_of, wording
from surestep.protocols.relevance import spellings
from surestep.protocols.tool_schema import ToolSchema
from surestep.text.formatting import one_line

# A judgement that leans less than this is asked again in other words, and the two are averaged.
_CLEAR_FROM = 0.1
# How far a name that begins as programmers begin a reader's leans it. A plain write stays one.
_NAME_WEIGHT = 0.25


def effect_of(tool: ToolSchema, judge: Judge) -> Judging[Verdict | None]:
    """Whether the tool writes. A declaration wins, and None means that nobody can tell."""
    if tool.read_only is not None:
        return "no" if tool.read_only else "yes"
    if tool.delegates:
        return None
    line = f"{tool.name}({', '.join(tool.properties)}): {one_line(tool.description, 300)}"
    line = line.removesuffix(": ")
    if (first := (yield from judge.lean("writes", line, keep=True))) is None:
        return None
    if (signs := _signs_of_a_reader(tool)) and verdict_of(first - signs * _NAME_WEIGHT) == "no":
        return "no"
    second = (yield from judge.lean("posts", line, keep=True)) if abs(first) < _CLEAR_FROM else None
    return verdict_of(first if second is None else fmean([first, second]))


def _signs_of_a_reader(tool: ToolSchema) -> int:
    """None if it goes on to a second job, as `find_and_replace` does."""
    parts = [word.lower() for word in spellings(tool.name.rpartition(".")[2])]
    verbs = wording("writes")["reading_verbs"].split()
    if not parts or {"and", "or"} & set(parts):
        return 0
    # The verb can come last, but `clear_list` is not described as listing.
    verb, *rest = tool.description.lower().split() or [""]
    if verb in verbs and verb == parts[-1] and not {"is", "are", "to"} & set(rest):
        return 1 if tool.required else 2
    return int(parts[0] in verbs)


def known_effect(tool: ToolSchema, judge: Judge) -> Verdict | None:
    """The same, if it takes no model call to say."""
    try:
        next(effect_of(tool, judge))
    except StopIteration as stop:
        return typing.cast("Verdict | None", stop.value)
    return None
