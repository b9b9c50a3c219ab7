"""The ways in which models write a tool call."""

import re
from collections.abc import Mapping
from typing import Any

from surestep.protocols.arguments import find_tool, from_text
from surestep.protocols.labels import INPUT_LABEL, first_label, next_label
from surestep.protocols.literals import (
    Arguments,
    Scanner,
    UnreadableError,
    WrittenCall,
)
from surestep.protocols.markup import CALL_TAG, CLOSING, read_form, skip
from surestep.schemas.tool_schema import ToolSchema

Tools = Mapping[str, ToolSchema]

_NAME_KEYS = ("name", "tool", "tool_name", "action", "function", "function_name")
_ARGUMENT_KEYS = (
    *("arguments", "parameters", "args", "params", "kwargs"),
    *("action_input", "tool_input", "input"),
)
_OTHER_KEYS = {
    "id",
    "type",
    "index",
    "thought",
    "reason",
    "reasoning",
    "explanation",
    "tool_call_id",
}
_FENCED = re.compile(r"\s*```[\w+-]*[ \t]*\n(.*?)\n[ \t]*```", re.DOTALL)
_LEAD = re.compile(r"\s*(?:(?:```|~~~)(?:[\w-]*[ \t]*\n|json)?\s*|`|\*\*|[-*][ \t]+)?")
_NAME = re.compile(r"[^\n(（{]*")
_NEXT_CALL = re.compile(r"[ \t`]*(?:[,;]|and\b)?\s*(?:[-*][ \t]+)?`?(?=([\w.]+)\()")
_UNLABELLED = re.compile(r"^[ \t]*+(?:```\w*\s*|`)?(?=[{\[]|[\w.]+\()", re.MULTILINE)


def calls_in_value(value: Any) -> list[WrittenCall]:
    """The calls that a JSON or Python value spells, or none if it is only data."""
    if isinstance(value, WrittenCall):
        return [value]
    if isinstance(value, list):
        found = [calls_in_value(item) for item in value]
        return [call for calls in found for call in calls] if all(found) else []
    if not isinstance(value, dict):
        return []
    fields = {key.lower().replace(" ", "_"): item for key, item in value.items()}
    for key in ("tool_calls", "tool_call", "function_call", "function"):
        if isinstance(fields.get(key), dict | list):
            return calls_in_value(fields[key])
    name = next((fields.pop(k) for k in _NAME_KEYS if isinstance(fields.get(k), str)), None)
    given = [from_text(fields.pop(key)) for key in _ARGUMENT_KEYS if key in fields]
    if name is None or len(given) > 1 or set(fields) - _OTHER_KEYS:
        return []
    return [WrittenCall(name, Arguments(given))]


def read_action(text: str, at: int, tools: Tools) -> tuple[list[WrittenCall], int]:
    """The calls after an Action label, and where they end."""
    at = skip(_LEAD, text, at)
    if tag := CALL_TAG.match(text, at):
        return read_tagged(text, tag.end())
    if text.startswith(("{", "["), at):
        scanner = Scanner(text, at)
        if calls := calls_in_value(scanner.value()):
            return calls, scanner.at

    end = skip(_NAME, text, at)
    label = INPUT_LABEL.search(text[:end], at + 1)
    if label and text[label.start()] not in "_-" and not label[0][0].isalpha():
        end = label.start()
    name = text[at:end].strip(" \t`*\"'[]<>.:：。")
    line_end = text.find("\n", end) % (len(text) + 1)
    # "add (to get the total)" followed by an input line has a remark in brackets, not arguments.
    if label := INPUT_LABEL.match(text, end) or INPUT_LABEL.match(text, line_end):
        arguments, end = _read_input(text, label.end(), find_tool(name, tools))
        return [WrittenCall(name, arguments)], end
    scanner = Scanner(text, skip(_LEAD, text, end))
    if not text.startswith(("(", "（", "{"), scanner.at) or _is_remark(text, end, scanner.at):
        return [WrittenCall(name, Arguments())], end
    calls = [WrittenCall(name, scanner.arguments())]
    while (more := _NEXT_CALL.match(text, scanner.at)) and find_tool(more[1], tools):
        scanner.at = more.end()
        calls.append(scanner.value())
    return calls, scanner.at


def _is_remark(text: str, name_end: int, bracket: int) -> bool:
    return text[bracket] != "{" and "\n" in text[name_end:bracket]


def _read_input(text: str, at: int, tool: ToolSchema | None) -> tuple[Arguments, int]:
    label = next_label(text, at, inline=False)
    limit = label.start() if label else len(text)
    takes_text = tool is None or (len(tool.required) <= 1 and _first_type(tool) == "string")
    scanner = Scanner(text, skip(_LEAD, text, at))
    opener = text[scanner.at : min(scanner.at + 1, limit)]
    if opener and opener in "{｛([":
        arguments = scanner.arguments()
        rest = text[scanner.at : max(limit, scanner.at)]
        if re.match(r"[\s,]*\{|[ \t,]*[\"']?\w+[\"']?\s*=|[ \t]*,\s*\S", rest):
            raise UnreadableError("more arguments follow its end")
        # In "[urgent] tickets" the bracket is only the start of some text.
        if opener in "{｛" or not (takes_text and rest.partition("\n")[0].strip(" `")):
            return Arguments([arguments.positional]) if opener == "[" else arguments, scanner.at
    if takes_text and (fenced := _FENCED.match(text, at)):
        return Arguments([fenced[1]]), fenced.end()

    loose = text[at:limit].strip().split("\n\n")[0].rstrip().strip("`~").strip()
    if loose.lower() in ("", "none", "null", "n/a", "无"):
        return Arguments(), limit
    end = text.index(loose, at) + len(loose)
    if tool is None:
        return Arguments(), end  # The name is the fault to report.
    if (
        not takes_text
        or re.match(rf"[\"'“]|{re.escape(tool.name)}\(|[\w-]+ ?=", loose)
        or (loose.partition(":")[0] in tool.properties)
    ):
        arguments = Scanner(f"({loose}\n)").arguments()
        return Arguments([from_text(v) for v in arguments.positional], arguments.named), end
    line, _, more = loose.partition("\n")
    if "{" in loose or more[:1] not in ("", "(") or text.startswith("\n", at):
        raise UnreadableError("it is not JSON")
    return Arguments([re.sub(r"^\*\*(.+)\*\*$", r"\1", line)]), end


def _first_type(tool: ToolSchema) -> str:
    return str(next(iter(tool.properties.values()), {}).get("type", "string"))


def read_tagged(text: str, at: int) -> tuple[list[WrittenCall], int]:
    """The calls after a tag such as `<tool_call>`, and where they end."""
    if found := read_form(text, at):
        return [found[0]], found[1]
    calls, end = _read_values(text, at)
    if not calls:
        raise UnreadableError("it does not name a tool and its arguments")
    return calls, end


def _read_values(text: str, at: int) -> tuple[list[WrittenCall], int]:
    """One value that spells calls, and any more that follow straight after it."""
    scanner = Scanner(text, skip(_LEAD, text, at))
    calls = calls_in_value(scanner.value())
    while calls and (more := re.compile(r"[\s,;]*(?=\{|[\w.]+\()").match(text, scanner.at)):
        end, scanner.at = scanner.at, more.end()
        if not (following := calls_in_value(scanner.value())):
            scanner.at = end
            break
        calls += following
    return calls, skip(CLOSING, text, scanner.at)


def names_a_tool(text: str, tools: Tools) -> bool:
    """Whether the text holds the start of a JSON call to one of the tools."""
    keys = "|".join(_NAME_KEYS)
    names = re.findall(rf"(?<!`)\{{\s*[\"']?(?:{keys})[\"']?\s*:\s*[\"']([^\"']+)", text)
    return any(name in tools for name in names)


def read_unlabelled(text: str, tools: Tools) -> tuple[list[WrittenCall], int]:
    """Calls that have no label or tag, and where they start. JSON that is only data is none."""
    line = _UNLABELLED.search(text)
    if line is None:
        return [], 0
    is_json, after_prose = text[line.end()] in "{[", line.start() > 0 and not first_label(text)
    if after_prose and not is_json:
        return [], 0  # Code that an answer shows.
    try:
        calls, end = _read_values(text, line.end())
    except UnreadableError:
        named = re.compile(r"\[?([\w.]+)\(").match(text, line.end())
        if names_a_tool(text[line.end() :], tools) or (named and find_tool(named[1], tools)):
            raise
        return [], 0
    rest = text[end:].strip()
    ends_here = not rest or bool(next_label(rest, 0, inline=False))
    with_arguments = all(call.arguments.positional for call in calls)
    known = all(
        call.name in tools or (with_arguments and find_tool(call.name, tools)) for call in calls
    )
    if is_json and with_arguments and not after_prose:
        return (calls if known or ends_here else []), line.start()
    return (calls if known and ends_here else []), line.start()
