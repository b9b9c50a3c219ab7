"""Events as OpenInference span attributes."""

from collections.abc import Mapping, Sequence
from typing import Any

from surestep.core import events
from surestep.core.prompt import Completion, Message
from surestep.core.reply import Call, Reply, Request
from surestep.core.secrets import redact
from surestep.core.text import clip, to_json

Attributes = dict[str, Any]

_KIND = "openinference.span.kind"
_NO_CONTENT = (
    *(_KIND, "session.id", "agent.name", "tool.name", "tool.id", "surestep."),
    *("llm.model_name", "llm.provider", "llm.finish_reason", "llm.token_count."),
)
_LONGEST_VALUE = 32_000
_LARGEST_SPAN = 128_000
_MOST_MESSAGES = 200


def capped(attributes: Mapping[str, Any]) -> Attributes:
    """With keys hidden, and the longest texts cut until the whole is within the size cap."""
    sizes = [len(value) for value in attributes.values() if isinstance(value, str)]
    limit = _LONGEST_VALUE
    while limit > 100 and sum(min(size, limit) for size in sizes) > _LARGEST_SPAN:
        limit //= 2
    return {k: clip(redact(v), limit) if isinstance(v, str) else v for k, v in attributes.items()}


def without_content(attributes: Mapping[str, Any]) -> Attributes:
    """Only names, ids and counts. What is allowed is listed, so that a new attribute is hidden."""
    return {name: value for name, value in attributes.items() if name.startswith(_NO_CONTENT)}


def turn_started(event: events.TurnStarted) -> Attributes:
    return {_KIND: "AGENT", "agent.name": event.agent, "input.value": event.question}


def turn_finished(reply: Reply) -> Attributes:
    receipts = list(dict.fromkeys(map(str, reply.receipts)))
    details: dict[str, object] = {
        "status": reply.status,
        "receipts": receipts,
        "unsupported": reply.unsupported,
    }
    details |= {"fallback": reply.fallback} if reply.fallback else {}
    return {
        "output.value": reply.text,
        "metadata": to_json(details),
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
        "llm.model_name": event.model,
        "llm.provider": event.provider,
        "llm.invocation_parameters": to_json(settings),
        "metadata": to_json({"protocol": event.protocol} | judged),
        "input.value": messages[-1].content,
    }
    for index, message in enumerate(messages):
        calls = [(c.id, c.tool, c.args) for c in message.calls if message.role == "assistant"]
        found |= _message(f"llm.input_messages.{index}", message.role, message.content, calls)
    for index, tool in enumerate(prompt.tools):
        found[f"llm.tools.{index}.tool.json_schema"] = to_json(
            {"type": "function", "function": tool}
        )
    return found


def model_replied(completion: Completion) -> Attributes:
    thinking = f"<think>{completion.thinking}</think>\n" if completion.thinking else ""
    text = thinking + completion.text
    return _message("llm.output_messages.0", "assistant", text, completion.calls) | {
        "output.value": text,
        "llm.finish_reason": "length" if completion.truncated else "stop",
        "llm.token_count.prompt": completion.prompt_tokens,
        "llm.token_count.completion": completion.completion_tokens,
        "llm.token_count.total": completion.prompt_tokens + completion.completion_tokens,
    }


def _message(at: str, role: str, text: str, calls: Sequence[tuple[str, str, Any]]) -> Attributes:
    found = {f"{at}.message.role": role, f"{at}.message.content": text}
    for index, (id_, name, args) in enumerate(calls):
        call = f"{at}.message.tool_calls.{index}.tool_call"
        found[f"{call}.id"] = id_
        found[f"{call}.function.name"] = name
        found[f"{call}.function.arguments"] = args if isinstance(args, str) else to_json(args)
    return found


def tool_started(request: Request) -> Attributes:
    return {
        _KIND: "TOOL",
        "tool.name": request.tool,
        "tool.id": request.id,
        "input.value": to_json(request.args),
        "input.mime_type": "application/json",
    }


def tool_finished(call: Call) -> Attributes:
    return {"output.value": call.observation}
