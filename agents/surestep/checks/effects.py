"""Whether a tool writes: as declared, or as the model judges it."""

import re
import typing
from statistics import fmean

from surestep.checks.judge import Judge, Judging, Opinion, opinion_of, wording
from surestep.language.relevance import spellings
from surestep.schemas.tool_schema import ToolSchema
from surestep.text.formatting import leaves, one_line
from surestep.types import Request

# A judgement that leans less than this is asked again in other words, and the two are averaged.
_CLEAR_FROM = 0.1
# How far a name that begins as programmers begin a reader's leans it. A plain write stays one.
_NAME_WEIGHT = 0.25
_CHANGING_SQL = re.compile(
    r"(?i)(?:^|[;()]|\*/)\s{0,40}(?:(?:drop|alter|create|truncate)\s+(?:table|database|view|index|schema)"
    r"|delete\s+from|(?:insert|replace|merge)\s+into|update\s+\S+\s+set)\b"
)


def effect_of(tool: ToolSchema, judge: Judge) -> Judging[Opinion]:
    """Whether the tool writes. A declaration wins, and a specialist has checks of its own."""
    if tool.read_only is not None or tool.delegates:
        return "yes" if tool.read_only is False else "no"
    line = f"{tool.name}({', '.join(tool.properties)}): {one_line(tool.description, 300)}"
    line = line.removesuffix(": ")
    if not judge.calibrated:
        return opinion_of(-((yield from judge.lean("reads", line, keep=True)) or 0))
    if (first := (yield from judge.lean("writes", line, keep=True))) is None:
        return "unsure"
    if _is_named_as_a_reader(tool) and opinion_of(first - _NAME_WEIGHT) == "no":
        return "no"
    second = (yield from judge.lean("posts", line, keep=True)) if abs(first) < _CLEAR_FROM else None
    return opinion_of(first if second is None else fmean([first, second]))


def _is_named_as_a_reader(tool: ToolSchema) -> bool:
    """Not if it goes on to a second job, as `find_and_replace` does."""
    parts = [word.lower() for word in spellings(tool.name.rpartition(".")[2])] or [""]
    # The verb can come last, but `clear_list` is not described as listing.
    verb = parts[-1] if tool.description.lower().startswith(f"{parts[-1]} ") else parts[0]
    return verb in wording("writes")["reading_verbs"].split() and not {"and", "or"} & set(parts)


def known_effect(tool: ToolSchema, judge: Judge) -> Opinion | None:
    """The same, if it takes no model call to say."""
    try:
        next(effect_of(tool, judge))
    except StopIteration as stop:
        return typing.cast("Opinion", stop.value)
    return None


def changes_by_sql(request: Request, tool: ToolSchema) -> bool:
    """A tool that takes SQL reads or writes according to what it is given."""
    texts = (leaf for leaf in leaves(request.args) if isinstance(leaf, str))
    return not (tool.read_only or tool.delegates) and any(map(_CHANGING_SQL.search, texts))
