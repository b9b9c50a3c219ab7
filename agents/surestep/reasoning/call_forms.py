"""The ways in which models write a tool call."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from surestep.reasoning.arguments import find_tool, from_text
from surestep.reasoning.labels import INPUT_LABEL, next_label
from surestep.reasoning.schema import ToolSchema
from surestep.reasoning.values import (
    Arguments,
    CutShortError,
    Scanner,
    UnreadableError,
    WrittenCall,
    read_value,
)

Tools = Mapping[str, ToolSchema]

CALL_TAG = re.compile(
    r"(?<![`\"'])(?:<(?:tool_calls?|function_calls?|tool_use)>|\[TOOL_CALLS\]|<\|python_tag\|>"
    r"|(?=<function=))",
    re.IGNORECASE,
)
_NAME_KEYS = ("name", "tool", "tool_name", "action", "function", "function_name")
_ARGUMENT_KEYS = (
    *("arguments", "parameters", "args", "params", "kwargs"),
    *("action_input", "tool_input", "input"),
)
_LEAD = re.compile(r"\s*(?:(?:```|~~~)(?:[\w-]*[ \t]*\n|json)?\s*|`|\*\*|[-*][ \t]+)?")
_NAME = re.compile(r"[^\n(（{]*")
_NEXT_CALL = re.compile(r"[ \t`]*(?:[,;]|and\b)?\s*(?:[-*][ \t]+)?`?(?=([\w.]+)\()")
_CLOSING = re.compile(r"[\s`~;.]*(?:</\w+>\s*)*")
_XML_FUNCTION = re.compile(r"\s*<function=([^>\n]+)>")
_XML_PARAMETER = re.compile(r"\s*<parameter=([^>\n]+)>\n?(.*?)\n?</parameter>", re.DOTALL)


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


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
    if name is None or len(given) > 1 or set(fields) - {"id", "type", "thought", "reasoning"}:
        return []
    return [WrittenCall(name, Arguments(given))]


def read_action(text: str, at: int, tools: Tools) -> tuple[list[WrittenCall], int]:
    """The calls after an Action label, and where they end."""
    at = _skip(_LEAD, text, at)
    if tag := CALL_TAG.match(text, at):
        return read_tagged(text, tag.end())
    if text.startswith(("{", "["), at):
        scanner = Scanner(text, at)
        if calls := calls_in_value(scanner.value()):
            return calls, scanner.at

    end = _skip(_NAME, text, at)
    label = INPUT_LABEL.search(text[:end], at + 1)
    if label and text[label.start()] not in "_-" and not label[0][0].isalpha():
        end = label.start()
    name = text[at:end].strip(" \t`*\"'[]<>.:：。")
    line_end = text.find("\n", end) % (len(text) + 1)
    # "add (to get the total)" followed by an input line has a remark in brackets, not arguments.
    if label := INPUT_LABEL.match(text, end) or INPUT_LABEL.match(text, line_end):
        arguments, end = _read_input(text, label.end(), find_tool(name, tools))
        return [WrittenCall(name, arguments)], end
    scanner = Scanner(text, _skip(_LEAD, text, end))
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
    scanner = Scanner(text, _skip(_LEAD, text, at))
    if text.startswith(("{", "｛", "(", "["), scanner.at) and scanner.at < limit:
        is_list = text[scanner.at] == "["
        arguments = scanner.arguments()
        if _skip(_LEAD, text, scanner.at) < limit and text[scanner.at :].lstrip(", \n")[:1] == "{":
            raise UnreadableError("one action has several inputs")
        return Arguments([arguments.positional]) if is_list else arguments, scanner.at

    loose = text[scanner.at : limit].split("\n\n")[0].strip().strip("`").strip()
    if loose.lower() in ("", "none", "null", "n/a", "无"):
        return Arguments(), limit
    takes_text = tool is None or (len(tool.required) <= 1 and _first_type(tool) == "string")
    with suppress(UnreadableError):
        arguments = Scanner(f"({loose}\n)").arguments()
        if arguments.named and (tool is None or set(arguments.named) & set(tool.properties)):
            return arguments, limit
        if not takes_text or loose[0] in "\"'“":
            return Arguments([from_text(v) for v in arguments.positional], arguments.named), limit
    if not takes_text or loose[0] in "\"'“":
        raise UnreadableError("it is not JSON")
    return Arguments([loose if tool is None else loose.partition("\n")[0]]), limit


def _first_type(tool: ToolSchema) -> str:
    return str(next(iter(tool.properties.values()), {}).get("type", "string"))


def read_tagged(text: str, at: int) -> tuple[list[WrittenCall], int]:
    """The calls after a tag such as `<tool_call>`, and where they end."""
    if function := _XML_FUNCTION.match(text, at):
        end = text.find("</function>", at)
        if end < 0:
            raise CutShortError("it ends too soon")
        body = text[function.end() : end].strip()
        named = {found[1]: found[2] for found in _XML_PARAMETER.finditer(body)}
        arguments = Arguments(named=named) if named or not body else Arguments([read_value(body)])
        return [WrittenCall(function[1], arguments)], _skip(_CLOSING, text, end)
    calls, end = _read_values(text, at)
    if not calls:
        raise UnreadableError("it does not name a tool and its arguments")
    return calls, end


def _read_values(text: str, at: int) -> tuple[list[WrittenCall], int]:
    """One value that spells calls, and any more that follow straight after it."""
    scanner = Scanner(text, _skip(_LEAD, text, at))
    calls = calls_in_value(scanner.value())
    while calls and (more := re.compile(r"[\s,;]*(?=\{|[\w.]+\()").match(text, scanner.at)):
        end, scanner.at = scanner.at, more.end()
        if not (following := calls_in_value(scanner.value())):
            scanner.at = end
            break
        calls += following
    return calls, _skip(_CLOSING, text, scanner.at)


def read_unlabelled(text: str, tools: Tools) -> tuple[list[WrittenCall], int]:
    """Calls that have no label or tag, and where they start. JSON that is only data is none."""
    for line in re.finditer(r"^[ \t]*(?:```\w*\s*|`)?(?=[{\[]|[\w.]+\()", text, re.MULTILINE):
        start = line.start()
        try:
            calls, end = _read_values(text, line.end())
        except UnreadableError:
            keys = "|".join(_NAME_KEYS)
            opening = rf"[\[\s]*(?:\{{\s*[\"']?(?:{keys})[\"']?\s*:\s*[\"']([^\"']+)|([\w.]+)\()"
            named = re.compile(opening).match(text, line.end())
            if named and find_tool(named[1] or named[2], tools):
                raise
            return [], 0
        is_json = text[line.end()] in "{["
        known = bool(calls) and all(find_tool(call.name, tools) for call in calls)
        shaped = is_json and bool(calls) and all(call.arguments.positional for call in calls)
        rest = text[end:].strip()
        ends_here = not rest or bool(next_label(rest, 0, inline=False))
        if (known and ends_here) or (start == 0 and shaped and (known or ends_here)):
            return calls, start
        return [], 0
    return [], 0
