"""Events as OpenInference span attributes."""

import json
from collections.abc import Sequence
from typing import Any

from openinference.semconv.trace import MessageAttributes as InMessage
from openinference.semconv.trace import SpanAttributes as Names
from openinference.semconv.trace import ToolAttributes, ToolCallAttributes

from surestep import events
from surestep.text.formatting import to_json
from surestep.types import Call, Completion, Message, Reply, Request

Attributes = dict[str, Any]

_KIND = Names.OPENINFERENCE_SPAN_KIND
_MOST_MESSAGES = 200


def labelled(details: Attributes, labels: Attributes) -> Attributes:
    """With the labels that the user's program has set. Its metadata is kept beside ours."""
    if Names.METADATA not in labels:
        return labels | details
    both = json.loads(labels[Names.METADATA]) | json.loads(details.get(Names.METADATA, "{}"))
    return labels | details | {Names.METADATA: to_json(both)}


GROUP: Attributes = {_KIND: "CHAIN"}


def turn_started(event: events.TurnStarted, name: str) -> Attributes:
    return {_KIND: "AGENT", Names.AGENT_NAME: name, Names.INPUT_VALUE: event.question}


def turn_finished(reply: Reply) -> Attributes:
    receipts = list(dict.fromkeys(map(str, reply.receipts)))
    details: dict[str, object] = {
        "status": reply.status,
        "receipts": receipts,
        "unsupported": reply.unsupported,
    }
    details |= {"fallback": reply.fallback} if reply.fallback else {}
    return {
        Names.OUTPUT_VALUE: reply.text,
        Names.METADATA: to_json(details),
        "surestep.status": reply.status,
        "surestep.unsupported_count": len(reply.unsupported),
    }


def model_called(event: events.ModelCalled) -> Attributes:
    prompt = event.prompt
    settings = prompt.model_dump(
        include={"stop", "max_tokens", "json_schema"}, exclude_defaults=True
    )
    messages = prompt.messages
    if len(messages) > _MOST_MESSAGES:
        gap = Message(role="system", content=f"[cut: {len(messages) - _MOST_MESSAGES} messages]")
        messages = (messages[0], gap, *messages[1 - _MOST_MESSAGES :])
    judged = {"judges": event.judges} if event.judges else {}
    found: Attributes = {
        _KIND: "LLM",
        Names.LLM_MODEL_NAME: event.model,
        Names.LLM_PROVIDER: {"gemini": "google"}.get(event.provider, event.provider),
        Names.LLM_INVOCATION_PARAMETERS: to_json(settings),
        Names.METADATA: to_json({"protocol": event.protocol} | judged),
        Names.INPUT_VALUE: messages[-1].content,
    }
    for index, message in enumerate(messages):
        calls = [(c.id, c.tool, c.args) for c in message.calls if message.role == "assistant"]
        found |= _message(
            f"{Names.LLM_INPUT_MESSAGES}.{index}", message.role, message.content, calls
        )
    for index, tool in enumerate(prompt.tools):
        found[f"{Names.LLM_TOOLS}.{index}.{ToolAttributes.TOOL_JSON_SCHEMA}"] = to_json(
            {"type": "function", "function": tool}
        )
    return found


def model_replied(completion: Completion) -> Attributes:
    thinking = f"<think>{completion.thinking}</think>\n" if completion.thinking else ""
    text = thinking + completion.text
    found = _message(f"{Names.LLM_OUTPUT_MESSAGES}.0", "assistant", text, completion.calls)
    if completion.cached_tokens is not None:
        found[Names.LLM_TOKEN_COUNT_PROMPT_DETAILS_CACHE_READ] = completion.cached_tokens
    return found | {
        Names.OUTPUT_VALUE: text,
        Names.LLM_FINISH_REASON: "length" if completion.truncated else "stop",
        Names.LLM_TOKEN_COUNT_PROMPT: completion.prompt_tokens,
        Names.LLM_TOKEN_COUNT_COMPLETION: completion.completion_tokens,
        Names.LLM_TOKEN_COUNT_TOTAL: completion.prompt_tokens + completion.completion_tokens,
    }


def _message(at: str, role: str, text: str, calls: Sequence[tuple[str, str, Any]]) -> Attributes:
    found = {f"{at}.{InMessage.MESSAGE_ROLE}": role, f"{at}.{InMessage.MESSAGE_CONTENT}": text}
    for index, (id_, name, args) in enumerate(calls):
        call = f"{at}.{InMessage.MESSAGE_TOOL_CALLS}.{index}"
        found[f"{call}.{ToolCallAttributes.TOOL_CALL_ID}"] = id_
        found[f"{call}.{ToolCallAttributes.TOOL_CALL_FUNCTION_NAME}"] = name
        written = args if isinstance(args, str) else to_json(args)
        found[f"{call}.{ToolCallAttributes.TOOL_CALL_FUNCTION_ARGUMENTS_JSON}"] = written
    return found


def tool_started(request: Request) -> Attributes:
    return {
        _KIND: "TOOL",
        Names.TOOL_NAME: request.tool,
        Names.TOOL_ID: request.id,
        Names.INPUT_VALUE: to_json(request.args),
        Names.INPUT_MIME_TYPE: "application/json",
    }


def tool_finished(call: Call) -> Attributes:
    return {Names.OUTPUT_VALUE: call.observation}
