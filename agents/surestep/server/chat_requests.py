"""Reading a request to OpenAI's chat API."""

import json
import re
from functools import cached_property
from itertools import groupby
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from surestep.agent.output_schema import output_class
from surestep.agent.scope import Scope
from surestep.errors import UsageError
from surestep.prompts import say
from surestep.server.registry import RefusedError
from surestep.text.formatting import valid_unicode

M = TypeVar("M", bound=BaseModel)
# Open WebUI quotes the chat like this when it asks for a title, tags or follow-ups.
_ABOUT_THE_CHAT = re.compile(r"(?m)^<chat_history>\s*$")
# A call needs room, however short the answer has to be.
_ROOM_FOR_A_STEP = 256


def _part_text(part: Any) -> str | None:
    text = part.get("text", part.get("refusal")) if isinstance(part, dict) else None
    return text if isinstance(text, str) else None


def _text(content: Any) -> Any:
    if isinstance(content, list):
        texts = map(_part_text, content)
        content = "\n".join(say("unseen_file") if text is None else text for text in texts)
    return (
        valid_unicode(content) if isinstance(content, str) else "" if content is None else content
    )


class Lenient(BaseModel):
    """Clients always send sampling settings, which a checked step has no use for."""

    model_config = ConfigDict(strict=True, extra="ignore")


class ChatMessage(Lenient):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Annotated[str, BeforeValidator(_text)] = ""


class _StreamOptions(Lenient):
    include_usage: bool | None = False


class _Format(Lenient):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: dict[str, Any] | None = None


class ChatRequest(Lenient):
    model: str
    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = False
    stream_options: _StreamOptions | None = None
    n: Literal[1] | None = 1
    tool_choice: str | dict[str, Any] | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    max_completion_tokens: int | None = Field(default=None, ge=1)
    stop: str | list[str] | None = None
    response_format: _Format | None = None

    @classmethod
    def read(cls, data: dict[str, Any]) -> Self:
        request = validated(cls, data)
        last = data["messages"][-1].get("content")
        if isinstance(last, list) and None in map(_part_text, last):
            where = f"messages[{len(request.messages) - 1}].content"
            raise bad_request(
                f"{where}: only text is understood, so leave out images and files.", where
            )
        request.check()
        request.output_cls  # noqa: B018  A wrong schema is refused before any model call.
        return request

    def check(self) -> None:
        if not self.question.strip():
            raise bad_request(
                "there is no question. End messages with one from the user.", "messages"
            )
        if self.tool_choice not in (None, "auto", "none"):
            raise bad_request(
                "tool_choice: an agent runs its own tools, and gives no calls. "
                "Use `surestep proxy` for tools of yours.",
                "tool_choice",
            )

    @property
    def cap(self) -> int | None:
        return self.max_completion_tokens or self.max_tokens

    @property
    def longest_reply(self) -> int | None:
        return self.cap and self.cap + _ROOM_FOR_A_STEP

    @property
    def stops(self) -> list[str]:
        return [
            stop
            for stop in ([self.stop] if isinstance(self.stop, str) else self.stop or ())
            if stop
        ]

    @cached_property
    def output_cls(self) -> type[BaseModel] | None:
        wanted = self.response_format
        if wanted is None or wanted.type == "text":
            return None
        anything = {"type": "object"} if wanted.type == "json_object" else None
        try:
            return output_class(anything or (wanted.json_schema or {}).get("schema"))
        except UsageError as error:
            raise bad_request(f"response_format: {error}", "response_format") from None

    def scope(self) -> Scope:
        return Scope(
            instructions=self.instructions,
            without_tools=self.tool_choice == "none" or bool(_ABOUT_THE_CHAT.search(self.question)),
            longest_reply=self.longest_reply,
            output_cls=self.output_cls,
        )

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


def json_object(body: bytes) -> dict[str, Any]:
    try:
        text = json.dumps(json.loads(body), ensure_ascii=False, allow_nan=False)
        data = json.loads(valid_unicode(text))
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise bad_request("the body is not a JSON object. Send one with model and messages.", None)
    return data


def validated(kind: type[M], data: dict[str, Any]) -> M:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        places = (place for place in first["loc"] if place != "str")  # Not a union's branch.
        where = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in places)[1:]
        cause = first["msg"].removeprefix("Value error, ").partition(" or instance of")[0]
        raise bad_request(f"{where}: {cause}.", where) from None


def bad_request(message: str, param: str | None) -> RefusedError:
    return RefusedError(400, message, "invalid_request", param)
