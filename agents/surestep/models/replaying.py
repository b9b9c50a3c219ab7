"""Giving one model the steps that any model took."""

import re
import zlib
from dataclasses import dataclass

from llama_index.core.llms import ChatMessage

from surestep.types import Message, Prompt

_ANY_PROVIDER_TAKES = re.compile(r"[A-Za-z0-9_-]{1,40}")


@dataclass(frozen=True)
class Original:
    """A reply in its provider's own form, whose signatures only the same model can read."""

    owner: str
    """Empty for a saved step that does not say."""
    message: ChatMessage


def for_model(prompt: Prompt, owner: str) -> Prompt:
    """Its own replies stay as they came. The rest are rebuilt, each call with an id of its own."""
    messages: list[Message] = []
    seen, renamed = set[str](), dict[str, str]()
    for at, message in enumerate(prompt.messages):
        own = message.original
        own = own.message if isinstance(own, Original) and own.owner in (owner, "") else None
        if message.role == "assistant":
            ids = [call.id for call in message.calls]
            unfit = (i for i in ids if i in seen or not _ANY_PROVIDER_TAKES.fullmatch(i))
            renamed = (
                {}
                if own
                else {i: f"call_x{at % 4096:03x}{zlib.crc32(i.encode()):08x}" for i in unfit}
            )
            seen.update(ids)
        calls = tuple(c.model_copy(update={"id": renamed.get(c.id, c.id)}) for c in message.calls)
        messages.append(
            message.model_copy(update={"calls": calls, "original": own}) if calls else message
        )
    return prompt.model_copy(update={"messages": tuple(messages)})
