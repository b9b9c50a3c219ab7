"""Reading a request to OpenAI's chat API."""

import json
from functools import cached_property
from itertools import groupby
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from surestep.server.registry import RefusedError
from surestep.text.formatting import valid_unicode


def _text(content: Any) -> Any:
    if isinstance(content, list):
        texts = [p.get("text", p.get("refusal")) if isinstance(p, dict) else None for p in content]
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("only text is understood, so leave out images, audio and files")
        content = "\n".join(map(str, texts))
    return (
        valid_unicode(content) if isinstance(content, str) else "" if content is None else content
    )


class _Lenient(BaseModel):
    """Front ends send sampling settings and tools of their own. The agent has its own."""

    model_config = ConfigDict(strict=True, extra="ignore")


class _Message(_Lenient):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Annotated[str, BeforeValidator(_text)] = ""


class _StreamOptions(_Lenient):
    include_usage: bool | None = False


class ChatRequest(_Lenient):
    model: str
    messages: list[_Message] = Field(min_length=1)
    stream: bool | None = False
    stream_options: _StreamOptions | None = None
    n: Literal[1] | None = 1

    @classmethod
    def read(cls, body: bytes) -> Self:
        try:
            data = json.loads(body)
        except (ValueError, RecursionError):
            data = None
        if not isinstance(data, dict):
            raise _bad("the body is not a JSON object. Send one with model and messages.", None)
        try:
            request = cls.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            where = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"])[1:]
            cause = first["msg"].removeprefix("Value error, ").partition(" or instance of")[0]
            raise _bad(f"{where}: {cause}.", where) from None
        if not request.question.strip():
            raise _bad("there is no question. End messages with one from the user.", "messages")
        return request

    @property
    def question(self) -> str:
        talk = self._pairs
        return talk[-1][1] if talk and talk[-1][0] == "user" else ""

    @property
    def history(self) -> list[tuple[str, str]]:
        return self._pairs[:-1]

    @property
    def instructions(self) -> str:
        return "\n\n".join(m.content for m in self.messages if m.role in ("system", "developer"))

    @cached_property
    def _pairs(self) -> list[tuple[str, str]]:
        """Messages in a row from one side count as one, so that none of them is lost."""
        talk = (message for message in self.messages if message.role in ("user", "assistant"))
        sides = groupby(talk, lambda message: message.role)
        return [(role, "\n\n".join(m.content for m in run).strip()) for role, run in sides]


def _bad(message: str, param: str | None) -> RefusedError:
    return RefusedError(400, message, "invalid_request", param)
