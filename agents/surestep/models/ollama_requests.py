"""Chat requests to Ollama with what LlamaIndex and Ollama's client leave out of them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx
import ollama

from surestep.models.base import LIKELIEST
from surestep.prompts import say
from surestep.schemas.tool_schema import Schema
from surestep.text.formatting import to_json
from surestep.types import Prompt
from surestep_tools.common.http import certificates

_LOADING_SECONDS = 600
# The server keeps only these of a parameter, so the rest is put in its description.
_KEPT = ("type", "description", "enum", "items", "anyOf", "properties", "required")
_TOLD = re.compile("default|format|pattern|multipleOf|(exclusive)?m(in|ax).*", re.IGNORECASE)


@dataclass(frozen=True)
class Rendering:
    """What a model's template or built-in renderer makes of a conversation."""

    continues: bool
    """It leaves a last assistant message open."""
    keeps_system: bool = True
    keeps_tools: bool = True
    """It shows the tools after a result too. Llama 3's does so only if the user spoke last."""
    opens_thinking: bool = False
    """It starts each reply inside `<think>`, whatever is asked."""


def guessed_rendering(template: str) -> Rendering:
    """A template that loops over `.Messages` has to look for the last one to leave it open."""
    return Rendering(".Messages" not in template or bool(re.search(r"\bslice\b|\$last", template)))


def seen_rendering(
    url: str, headers: Mapping[str, str] | None, request: dict[str, Any], *, has_tools: bool
) -> Rendering | None:
    """Have the server render prompts without running them. It loads the model to do so."""
    start = [{"role": "system", "content": "@S@"}, {"role": "user", "content": "@U@"}]
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "t", "arguments": {}}}]}
    tool = _tool({"name": "t", "description": "@T@", "parameters": {"properties": {}}})
    with (
        suppress(httpx.HTTPError, LookupError, ValueError),
        httpx.Client(headers=headers, timeout=_LOADING_SECONDS, verify=certificates()) as client,
    ):

        def render(*later: dict[str, Any], **more: Any) -> str:
            body = {"messages": [*start, *later], "stream": False, "_debug_render_only": True}
            reply = client.post(f"{url.rstrip('/')}/api/chat", json=request | body | more).json()
            return str(reply["_debug_info"]["rendered_template"]).rstrip()

        fresh, result = render(), {"role": "tool", "content": "1", "tool_name": "t"}
        return Rendering(
            continues=render({"role": "assistant", "content": "@A@"}).endswith("@A@"),
            keeps_system="@S@" in fresh,
            keeps_tools=not has_tools or "@T@" in render(call, result, tools=[tool]),
            opens_thinking=fresh.endswith("<think>"),
        )
    return None


@dataclass(frozen=True)
class Offers:
    schemas: bool
    token_probs: bool


def seen_offers(
    url: str, headers: Mapping[str, str] | None, request: dict[str, Any]
) -> Offers | None:
    """A server may take a field and ignore it, so each counts only if its effect is seen."""
    asked = {"messages": [{"role": "user", "content": "Count from 1 to 9."}], "stream": False}
    wishes = {"format": {"enum": ["zebra"]}, "logprobs": True, "top_logprobs": 1}
    body = request | asked | wishes | {"options": request["options"] | {"num_predict": 4}}
    with (
        suppress(httpx.HTTPError, LookupError, ValueError),
        httpx.Client(headers=headers, timeout=_LOADING_SECONDS, verify=certificates()) as client,
    ):
        reply = client.post(f"{url.rstrip('/')}/api/chat", json=body).json()
        return Offers('"z' in reply["message"]["content"], bool(reply.get("logprobs")))
    return None


def _field(schema: Schema) -> Schema:
    kept = {key: schema[key] for key in _KEPT if key in schema}
    told = [f"{key}: {to_json(value)}" for key, value in schema.items() if _TOLD.fullmatch(key)]
    if told:
        kept["description"] = f"{kept.get('description', '')} ({', '.join(told)})".lstrip()
    if "anyOf" in kept:
        kept["anyOf"] = [_field(option) for option in kept["anyOf"]]
        # Most templates show only `type`, and Qwen's parser converts a value by it.
        if all(kinds := [option.get("type") for option in kept["anyOf"]]):
            kept["type"] = list(dict.fromkeys(kinds))
    if "properties" in kept:
        kept["properties"] = {name: _field(field) for name, field in kept["properties"].items()}
    return kept


def _tool(tool: Schema) -> Schema:
    parameters = {"type": "object", "properties": {}} | _field(tool["parameters"])
    return {"type": "function", "function": tool | {"parameters": parameters}}


@dataclass(frozen=True)
class Sender:
    """Stands in for Ollama's client in a LlamaIndex `Ollama`, for one prompt."""

    client: ollama.AsyncClient
    prompt: Prompt
    rendering: Rendering
    wants_tokens: bool

    async def chat(self, **request: Any) -> Any:
        request["messages"] = [*self._messages(request["messages"])]
        request["tools"] = [_tool(tool) for tool in self.prompt.tools]
        if self.prompt.odds_after is not None:
            request |= {"logprobs": True, "top_logprobs": LIKELIEST}
        elif self.wants_tokens:
            request["logprobs"] = True
        body = {name: value for name, value in request.items() if value is not None}
        return await self.client._request(
            ollama.ChatResponse, "POST", "/api/chat", json=body, stream=request["stream"]
        )

    def _messages(self, converted: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        unsaid = ""
        for message, ours in zip(converted, self.prompt.messages, strict=True):
            if ours.role == "system" and not self.rendering.keeps_system:
                unsaid += f"{ours.content}\n\n"
            elif ours.role == "user":
                yield message | {"content": unsaid + message["content"]}
                unsaid = ""
            elif ours.role == "tool":
                yield message | {"tool_name": ours.calls[0].tool}
            else:  # Qwen3's template shows a message's text or its calls, and not both.
                yield message | ({"content": ""} if ours.calls else {})
        if self.prompt.messages[-1].role == "tool" and not self.rendering.keeps_tools:
            yield {"role": "user", "content": say("go_on")}
