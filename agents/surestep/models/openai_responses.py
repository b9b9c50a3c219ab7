"""Native calls through OpenAI's Responses API, for the models that make them nowhere else."""

from collections.abc import AsyncGenerator, Iterator
from typing import Any

import openai
from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.llms import ChatMessage, ChatResponse, TextBlock

from surestep.errors import ServiceError
from surestep.models import failures
from surestep.text.formatting import one_line, to_json
from surestep.types import Message, Prompt

_ITEMS = "response_items"


def _picture(block: Any) -> dict[str, str]:
    data = block.resolve_image(as_base64=True).read().decode()
    return {"type": "input_image", "image_url": f"data:{block.image_mimetype};base64,{data}"}


def _items(message: Message) -> Iterator[dict[str, Any]]:
    """The model's own items hold its reasoning, which it wants back within a turn."""
    if message.original and (own := message.original.additional_kwargs.get(_ITEMS)):
        yield from own
    elif message.role == "tool":
        result = {"call_id": message.calls[0].id, "output": message.content}
        yield {"type": "function_call_output", **result}
    elif message.pictures:
        text = {"type": "input_text", "text": message.content}
        yield {"role": message.role, "content": [text, *map(_picture, message.pictures)]}
    else:
        yield from [{"role": message.role, "content": message.content}] * bool(message.content)
        for call in message.calls:
            made = {"call_id": call.id, "name": call.tool, "arguments": to_json(call.args)}
            yield {"type": "function_call", **made}


def _whole(response: Any, model: str, *, delta: str) -> ChatResponse:
    reason = response.incomplete_details and response.incomplete_details.reason
    parts = (part for item in response.output for part in getattr(item, "content", None) or ())
    if reason == "content_filter" or any(part.type == "refusal" for part in parts):
        raise failures.refusal(model)
    if response.error:
        raise ServiceError(f"{model} failed: {one_line(response.error.message)}\nTry again.")
    blocks: list[Any] = [TextBlock(text=response.output_text)] * bool(response.output_text)
    blocks += [
        ToolCallBlock(tool_call_id=item.call_id, tool_name=item.name, tool_kwargs=item.arguments)
        for item in response.output
        if item.type == "function_call"
    ]
    items = {_ITEMS: [item.to_dict() for item in response.output]}
    counts = {
        "prompt_tokens": response.usage and response.usage.input_tokens,
        "completion_tokens": response.usage and response.usage.output_tokens,
        "finish_reason": "length" if reason else "stop",
    }
    message = ChatMessage(role="assistant", blocks=blocks, additional_kwargs=items)
    return ChatResponse(message=message, delta=delta, additional_kwargs=counts)


async def respond(
    client: openai.AsyncOpenAI, model: str, prompt: Prompt, *, stream: bool, **options: Any
) -> AsyncGenerator[ChatResponse, None]:
    """Nothing is stored with OpenAI, so the reasoning comes back encrypted."""
    request: dict[str, Any] = {
        "model": model,
        "input": [item for message in prompt.messages for item in _items(message)],
        "tools": [{"type": "function", "strict": False, **tool} for tool in prompt.tools],
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    if not stream:
        yield _whole(await client.responses.create(**request, **options), model, delta="")
        return
    async with await client.responses.create(stream=True, **request, **options) as happening:
        async for event in happening:
            if event.type == "response.output_text.delta":
                yield ChatResponse(message=ChatMessage(role="assistant"), delta=event.delta)
            elif event.type in ("response.completed", "response.incomplete", "response.failed"):
                yield _whole(event.response, model, delta="")
