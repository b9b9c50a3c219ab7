"""Ways to start a step again for a weak model whose draft cannot be right."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from surestep.core.reply import Request
from surestep.core.text import as_text, call_text
from surestep.reasoning import grounding, prompts, relevance
from surestep.reasoning.protocols.guided import effects, need, sums
from surestep.reasoning.protocols.guided.prompt import THOUGHT, phrase
from surestep.reasoning.schema import Schema, ToolSchema
from surestep.reasoning.steps import View
from surestep.reasoning.values import WrittenCall

_ITEM = r"(?<![A-Za-z\d.-])[A-Za-z-]*\d[A-Za-z\d-]*(?:\.\d+)?"
_LISTED = re.compile(rf"(?=({_ITEM})(?:, and |, (?=[^.?!]* and )| and | ?[和与、] ?)({_ITEM}))")
_RUNNER_UP = 0.1
_TORN = 0.5
_CERTAIN = 0.97
# Ollama turns a schema into a grammar, and fails the request on these.
_NOT_IN_GRAMMARS = (
    "pattern",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "description",
    "default",
)


@dataclass(frozen=True)
class Redo:
    """Have the model write the step again, from this start."""

    lead: str
    schema: Schema | None = None
    missing: str = ""
    """The argument that has no source, if that is the fault."""


def calling(thought: str, tool: ToolSchema, missing: str = "") -> Redo:
    """Name the tool, and its first argument if that must be given."""
    first = next(iter(tool.properties), "")
    opening = f"({first}" if first in tool.required else ""
    return Redo(f"{THOUGHT} {thought}\nAction: {tool.name}{opening}", missing=missing)


def by_schema(thought: str, tool: ToolSchema) -> Redo:
    """Name the tool, and let the model write only arguments that fit it."""
    return Redo(
        f"{THOUGHT} {thought}\nAction: {tool.name}\nAction Input: ", _grammar(tool.parameters)
    )


def _grammar(schema: Schema) -> Schema:
    kept: dict[str, Any] = {k: v for k, v in schema.items() if k not in _NOT_IN_GRAMMARS}
    if "properties" in kept:
        kept["properties"] = {name: _grammar(field) for name, field in kept["properties"].items()}
    if "items" in kept:
        kept["items"] = _grammar(kept["items"])
    if "anyOf" in kept:
        kept["anyOf"] = [_grammar(option) for option in kept["anyOf"]]
    if not kept.keys() & {"type", "enum", "anyOf"}:
        kept["type"] = ["string", "number", "boolean", "array", "object"]
    return kept


def _unused(view: View, names: Iterable[str]) -> list[str]:
    return [name for name in names if all(call.tool != name for call in view.calls)]


def best_match(view: View, text: str, among: Iterable[str], floor: float = 0) -> ToolSchema | None:
    """The best of those that may be picked for the model. Every pick comes through here."""
    scores = relevance.scores(text, view.tools)
    allowed = (n for n in among if effects.may_pick(view.tools[n], view.question))
    name = max((n for n in allowed if scores[n] >= floor), key=scores.__getitem__, default=None)
    return view.tools[name] if name else None


def _fillable(view: View) -> list[str]:
    """The tools not yet called, less those that need a number when nobody has given one."""
    has_numbers = bool(grounding.numbers(grounding.known_text(view)))
    return [
        name
        for name in _unused(view, view.tools)
        if has_numbers or not {"integer", "number"} & set(view.tools[name].required_types)
    ]


def named_tool(view: View, thought: str) -> ToolSchema | None:
    """A tool whose name is at least half among the question's open words."""
    text = need.topic(view, thought)
    left = need.open_words(view) if view.calls else relevance.words(text)
    named = (
        name
        for name in _fillable(view)
        if 2 * len(relevance.words(name) & left) >= max(len(relevance.words(name)), 1)
    )
    return best_match(view, text, named)


def meant_tool(view: View, call: WrittenCall, thought: str) -> ToolSchema | None:
    """For a name that no tool has: the best match, among tools with such arguments if any have."""
    written = set(call.arguments.named)
    alike = [
        name for name, tool in view.tools.items() if written and written <= set(tool.properties)
    ]
    text = f"{need.topic(view)} {thought} {call.name}"
    return best_match(view, text, alike, 0.1) or best_match(view, text, view.tools, 0.1)


def better_tool(view: View, chosen: ToolSchema, thought: str, odds: need.Odds) -> ToolSchema | None:
    """For a first call: a tool that the words point to, and that the model's choice ignores."""
    starts = tuple(token.strip() for token, p in odds.items() if p >= _RUNNER_UP and token.strip())
    runners_up = [name for name in view.tools if name.startswith(starts)]
    text = need.topic(view, thought)
    torn = max(odds.values(), default=1) < _TORN
    for words in [thought, text] if torn else [thought]:
        floor = relevance.scores(words, view.tools)[chosen.name] + 1
        if runner_up := best_match(view, words, runners_up, floor):
            return runner_up
    unsure = max(odds.values(), default=1) < _CERTAIN
    unrelated = unsure and not relevance.scores(text, view.tools)[chosen.name]
    return best_match(view, text, _fillable(view), 1.25) if unrelated else None


def code_as_word(view: View, request: Request) -> Redo | None:
    """Start again if the call searches for a code as a word, though other tools take codes."""
    worded = (
        str(request.args.get(p)) for p in grounding.takes(view.tools[request.tool], "wording")
    )
    code = next((value for value in worded if value.lower() in grounding.codes(value)), None)
    if code and any(grounding.takes(tool, "identifier") for tool in view.tools.values()):
        return Redo(f"{THOUGHT} {phrase('have_code', what=code)}")
    return None


def _may_press(view: View) -> bool:
    """Whether what the model left undone can be taken as forgotten, and not as meant."""
    question = view.question.lower()
    called = [view.all_tools[call.tool] for call in view.calls if call.tool in view.all_tools]
    listing = re.search(r"\band\b|[和与、]", question) or all(map(effects.is_harmless, called))
    return bool(listing) and not re.search(prompts.load("language")["negations"], question)


def go_on(view: View, thought: str, answer: str) -> Redo | None:
    """Say what is left, if the model stops with a value unused or one worked out in its head."""
    if not _may_press(view):
        return None
    taken = " ".join(value for call in view.calls for value in grounding.values_of(call))
    last = view.calls[-1].observation
    spare = [n for n in grounding.numbers(view.question) if not grounding.has_number(n, taken)]
    can_combine = any(effects.is_arithmetic(view.tools[name]) for name in _unused(view, view.tools))
    if spare and can_combine and grounding.numbers(last) and len(last) < 20:
        return Redo(f"{THOUGHT} {phrase('combine', result=last, value=as_text(spare[0]))}\nAction:")
    if tool := named_tool(view, thought):
        wanted = need.open_words(view) & relevance.words(tool.name)
        word = next(w for w in relevance.spellings(view.question) if relevance.words(w) & wanted)
        return Redo(f"{THOUGHT} {phrase('still_need')} the {word.lower()}")
    known = grounding.known_text(view)
    made_up = any(not grounding.has_number(number, known) for number in grounding.numbers(answer))
    if made_up or spare or grounding.codes(view.question) - grounding.codes(taken):
        return Redo(f"{THOUGHT} {phrase('still_need')}")
    return None


def supplier(view: View, parameters: Iterable[str], besides: str) -> Redo | None:
    """Go first to a tool that gives what one of these parameters holds."""
    for parameter in parameters:
        others = [name for name in relevance.suppliers(parameter, view.tools) if name != besides]
        if tool := best_match(view, need.topic(view), _unused(view, others)):
            return calling(
                phrase("need_first", what=f"the {parameter.replace('_', ' ')}"), tool, parameter
            )
    return None


def _next_in_list(view: View) -> str | None:
    """After a call on A1 of "A1 and B2", the B2."""
    taken = {value for call in view.calls for value in grounding.values_of(call)}
    last = grounding.values_of(view.calls[-1]) if view.calls else set()
    for first, second in _LISTED.findall(view.question):
        alike = first[0].isdigit() == second[0].isdigit()
        if alike and first.lower() in last and second.lower() not in taken:
            return str(second)
    return None


def opening(view: View) -> Redo | None:
    """A start for a step's first draft, where it is plain what has to come next."""
    if operation := sums.next_operation(view):
        return Redo(f"{THOUGHT} {phrase('operation', what=operation)}\nAction:")
    if _may_press(view) and (other := _next_in_list(view)):
        return Redo(f"{THOUGHT} {phrase('same_for', what=other)}\nAction:")
    if not (view.calls and (error := view.calls[-1].error)):
        return None
    # A tool that names a value as unknown was probably given the wrong kind of thing.
    last = view.calls[-1]
    blamed = [name for name, value in last.args.items() if str(value).lower() in error.lower()]
    return supplier(view, blamed, last.tool)


def forgotten_option(view: View, request: Request, thought: str) -> Redo | None:
    """Go on to an optional argument that the question speaks of and the call leaves out."""
    tool = view.tools[request.tool]
    taken = " ".join(grounding.values_of(request))
    left = relevance.words(view.question) - relevance.words(f"{tool.name} {taken}")
    left -= relevance.words(" ".join(request.args))
    listed = " ".join(second for _, second in _LISTED.findall(view.question))
    spare = set(grounding.numbers(view.question)) - set(grounding.numbers(f"{taken} {listed}"))
    for name, field in tool.properties.items():
        if name in request.args or not request.args:
            continue
        options = relevance.words(" ".join(map(str, field.get("enum", ()))))
        if field.get("type") in ("integer", "number"):
            spoken_of = len(spare) == 1 or bool(spare and relevance.words(name) & left)
        else:
            named = field.get("type") == "boolean" and relevance.words(name) & left
            spoken_of = bool(named or options & left)
        if spoken_of:
            return Redo(
                f"{THOUGHT} {thought}\nAction: {call_text(tool.name, request.args)[:-1]}, {name}"
            )
    return None
