"""Telling the arguments that have a source from those that the model made up."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from surestep.evidence import codes, figures, ids, picks
from surestep.evidence.gaps import Fault, Gap
from surestep.evidence.parameters import is_free_text, is_id
from surestep.evidence.sources import Source, sources_of
from surestep.evidence.values import values_in
from surestep.protocols.language import affirmed
from surestep.protocols.relevance import words
from surestep.protocols.steps import StepInput
from surestep.protocols.tool_schema import Schema, ToolSchema
from surestep.text.formatting import as_text, occurs, one_line
from surestep.types import Request

_PLACEHOLDER = re.compile(r"(?i)[<\[{](.+)[>\]}]|(?:\w+ )?(?:new[ _]|新的?)(.+)")
_SHORT_WORD = re.compile(r"(?<![\w-])[a-z]{4}(?![\w-])")


def gaps(request: Request, tool: ToolSchema, view: StepInput) -> list[Gap]:
    # An error may name a limit or another record, and nobody asked for those.
    everything = sources_of(view.message, view.calls, view.history, view.instructions)
    sources = [source for source in everything if not source.failed]
    sets_nothing = figures.sets_what_is_there(request, view)
    found = []
    for parameter, given in request.args.items():
        field = tool.properties.get(parameter, {})
        if "default" in field and given == field["default"]:
            continue
        for name, value, schema in _fields(parameter, given, field):
            if ids.is_in_a_taught_form(name, as_text(value), view):
                continue
            giving = _users(sources) if sets_nothing and not is_id(name, value) else sources
            if fault := _fault(name, value, schema, request, giving):
                found.append(Gap(parameter, fault, is_id(name, value)))
                break
            if _is_a_copy(parameter, value, request, view):
                found.append(Gap(parameter, "reworded"))
                break
            if not is_id(name, value):
                if gap := _text_gap(parameter, value, schema, request, view, sources):
                    found.append(gap)
                    break
                continue
            if ids.is_a_count(name, request, view):
                found.append(Gap(parameter, "made_up", True))
                break
            if gap := picks.wrong_pick(parameter, value, request, view, sources):
                found.append(gap)
                break
            if picks.has_it_already(name, value, request, view):
                found.append(Gap(parameter, "as_it_is", True))
                break
    return found


def _is_a_copy(name: str, value: Any, request: Request, view: StepInput) -> bool:
    """Whether a text is little but another argument's id, which the user gave once."""
    if view.goal != request.tool or is_id(name, "") or is_free_text(name):
        return False
    if not isinstance(value, str) or len(words(value)) > 1:
        return False
    others = (as_text(v) for key, v in request.args.items() if key != name and is_id(key, v))
    return any(
        occurs(other, value)
        and view.question.count(other) == 1
        and not any(occurs(other, call.observation) for call in view.recent_calls)
        for other in others
    )


def _text_gap(
    name: str, value: Any, schema: Schema, request: Request, view: StepInput, sources: list[Source]
) -> Gap | None:
    """A text that has a source may still be that of a record which nobody named."""
    if not isinstance(value, str) or "enum" in schema or is_free_text(name):
        return None
    if view.goal != request.tool or _is_said(value, frozenset(), _users(sources)):
        return None
    gap = picks.wrong_pick(name, value, request, view, sources)
    if not gap or gap.fault not in ("unnamed", "other_record"):
        return None
    record = gap.record if gap.fault == "unnamed" else one_line(as_text({name: value}), 160)
    return Gap(name, "unnamed", False, record)


def _users(sources: Sequence[Source]) -> list[Source]:
    return [source for source in sources if source.origin != "tool"]


def _fields(name: str, value: Any, schema: Schema) -> Iterator[tuple[str, Any, Schema]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(key, item, schema.get("properties", {}).get(key, {}))
    elif isinstance(value, list):
        for item in value:
            yield from _fields(name, item, schema.get("items", {}))
    elif not (value is None or isinstance(value, bool)):
        yield name, value, schema


def _fault(
    name: str, value: Any, schema: Schema, request: Request, sources: Sequence[Source]
) -> Fault | None:
    text = as_text(value)
    if text in codes.meanings(description := schema.get("description", "")):
        recent = ".".join(s.text for s in sources if s.origin == "user" and s.turns_ago < 2)
        wanted = words(affirmed(recent))
        if codes.named(description, wanted - words(f"{request.tool} {name}")) == text:
            return None
    if "enum" in schema:
        said = _is_said(text, frozenset(), sources) or _is_cut_short(text, schema["enum"], sources)
        return None if said else "reworded"
    if is_id(name, value):
        return ids.fault(name, text, request, sources)
    if not isinstance(value, str):
        return None if figures.is_given(name, value, schema, request, sources) else "reworded"
    if _is_a_placeholder(name, text, schema, sources):
        return "reworded"
    rest = text
    for part in reversed(list(values_in(text))):
        if not (
            figures.is_whole(part, text, sources) or figures.is_spelt_out(part, request, sources)
        ):
            return "made_up" if part.kind in ("identifier", "url") else "reworded"
        rest = rest[: part.start] + rest[part.end :]
    if rest != text and not words(rest):
        return None
    # "Add a comment" does not give "comment" as the comment's text.
    return None if _is_said(rest, words(f"{request.tool} {name}"), sources) else "reworded"


def _is_a_placeholder(name: str, text: str, schema: Schema, sources: Sequence[Source]) -> bool:
    """Whether it says what belongs there, as "new phone number" does in the user's own words."""
    if not text.islower() and any(text in source.text for source in sources):
        return False  # As New York is, or 新产品.
    found = _PLACEHOLDER.fullmatch(text)
    own = words(found[1] or found[2]) if found else frozenset()
    return 2 * len(own & words(f"{name} {schema.get('description', '')}")) >= len(own) > 0


def _is_cut_short(option: str, options: Sequence[Any], sources: Sequence[Source]) -> bool:
    """Whether the message has the start of this option and of no other, as "prod" is."""
    said = " ".join(s.text for s in sources if s.origin == "user" and not s.turns_ago)
    starts = (word for word in _SHORT_WORD.findall(said) if words(word))
    names = [as_text(other).lower() for other in options]
    return any(
        len(option) > 2 * len(start)
        and [n for n in names if n.startswith(start)] == [option.lower()]
        for start in starts
    )


def _is_said(text: str, empty_words: frozenset[str], sources: Sequence[Source]) -> bool:
    """Whether most of its words are in the sources."""
    own = words(text)
    if not own:
        return any(occurs(text.strip().lower(), source.text.lower()) for source in sources)
    own -= empty_words
    said = {word for source in sources for word in own & words(source.text)}
    return 2 * len(said) > len(own)
