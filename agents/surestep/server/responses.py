"""A turn's events as a response of OpenAI's Responses API, whole or streamed."""

import json
import time
import uuid
from collections.abc import AsyncGenerator, Iterator
from itertools import count
from typing import Any

from openai.types import responses as api
from pydantic import BaseModel
from starlette import responses as http
from starlette.types import Send

from surestep import events
from surestep.agent.base import reply_of
from surestep.errors import SurestepError
from surestep.events import Event
from surestep.server.chat_requests import ChatRequest
from surestep.server.completions import Handover, rest_of
from surestep.server.event_stream import EventStream, data, refusal
from surestep.server.held_answer import HeldAnswer, content_of
from surestep.server.registry import RefusedError
from surestep.server.response_requests import KeptResponses, ResponseRequest
from surestep.types import Reply, Usage


def _json(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)


def _usage(usage: Usage) -> api.ResponseUsage:
    counts = {"input_tokens": usage.prompt_tokens, "output_tokens": usage.completion_tokens}
    details = {
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    return api.ResponseUsage.model_validate({**counts, **details, "total_tokens": usage.tokens})


def _part(text: str) -> api.ResponseOutputText:
    return api.ResponseOutputText(type="output_text", text=text, annotations=[])


class Responding(EventStream):
    """One request's response."""

    def __init__(self, request: ResponseRequest, kept: KeptResponses) -> None:
        self._request, self._kept, self._said = request, kept, request.said()
        self.chat = request.as_chat([*kept.messages(request.previous_response_id), *self._said])
        self._id, self._created, self._numbers = uuid.uuid4().hex, int(time.time()), count()
        self._place = {"item_id": f"msg_{self._id}", "output_index": 0, "content_index": 0}
        self._streamed: str | None = None

    async def respond(
        self,
        send: Send,
        turn: AsyncGenerator[Event, None],
        asked: ChatRequest,
        model: str,
        held: HeldAnswer,
    ) -> http.Response | None:
        self._asked, self._model, self._held = asked, model, held
        if self._request.stream:
            await self.play(turn, send)
            return None
        try:
            whole = json.dumps(_json(self._finished(await reply_of(turn))))
            return http.Response(whole, media_type="application/json")
        except SurestepError as error:
            raise refusal(error) from None

    def _response(self, status: str, **fields: Any) -> api.Response:
        echoed = ("instructions", "previous_response_id", "metadata", "max_output_tokens")
        own: dict[str, Any] = {
            "id": f"resp_{self._id}",
            "object": "response",
            "created_at": self._created,
            "model": self._model,
            "status": status,
            "output": [],
            "tools": self._request.tools or [],
            "tool_choice": self._request.tool_choice or "auto",
            "parallel_tool_calls": self._request.parallel_tool_calls is not False,
        }
        # What a client sent is given back as it is, and so is not validated again.
        return api.Response.model_construct(
            **own | self._request.model_dump(include=set(echoed)) | fields
        )

    def _message(self, text: str | None) -> api.ResponseOutputMessage:
        return api.ResponseOutputMessage(
            id=f"msg_{self._id}",
            type="message",
            role="assistant",
            status="in_progress" if text is None else "completed",
            content=[] if text is None else [_part(text)],
        )

    def _finished(self, reply: Reply) -> api.Response:
        text, reason = content_of(reply, self._asked)
        said: dict[str, Any] = {"role": "assistant", "content": text}
        output: list[Any] = [self._message(text)]
        if isinstance(reply, Handover):
            said, reason = {"role": "assistant", "tool_calls": reply.tool_calls}, "stop"
            output = [self._message(self._streamed)] if self._streamed else []
            output += [
                api.ResponseFunctionToolCall(
                    type="function_call",
                    id=f"fc_{call['id']}",
                    call_id=call["id"],
                    status="completed",
                    **call["function"],
                )
                for call in reply.tool_calls
            ]
        if self._request.store is not False:
            before = self._request.previous_response_id
            self._kept.keep(f"resp_{self._id}", before, [*self._said, said])
        cut = {"incomplete_details": {"reason": "max_output_tokens"}} if reason == "length" else {}
        fields = {"output": output, "usage": _usage(reply.usage), **cut, **rest_of(reply)}
        return self._response("incomplete" if cut else "completed", **fields)

    def _event(self, kind: type[BaseModel], **fields: Any) -> str:
        [name] = kind.model_fields["type"].annotation.__args__  # type: ignore[union-attr]
        event = kind.model_construct(type=name, sequence_number=next(self._numbers), **fields)
        return f"event: {name}\n{data(_json(event))}"

    def opening(self) -> str:
        kinds = (api.ResponseCreatedEvent, api.ResponseInProgressEvent)
        return "".join(self._event(kind, response=self._response("in_progress")) for kind in kinds)

    def failure(self, refused: RefusedError) -> str:
        error = {"code": "server_error", "message": refused.body["error"]["message"]}
        failed = self._event(
            api.ResponseFailedEvent, response=self._response("failed", error=error)
        )
        # The official client raises only on an event that has an error at its top.
        return f"{failed}event: error\n{data({'type': 'error', **error, **refused.body})}"

    def show(self, event: Event) -> Iterator[str]:
        reply = event.reply if isinstance(event, events.TurnFinished) else None
        is_a_call = isinstance(reply, Handover)
        text = "" if is_a_call else self._held.add(event)
        if self._streamed is None and (text or (reply and not is_a_call)):
            self._streamed, opened = "", self._message(None)
            yield self._event(api.ResponseOutputItemAddedEvent, output_index=0, item=opened)
            yield self._event(api.ResponseContentPartAddedEvent, **self._place, part=_part(""))
        if text:
            self._streamed = f"{self._streamed}{text}"
            yield self._event(api.ResponseTextDeltaEvent, **self._place, delta=text, logprobs=[])
        if reply:
            response = self._finished(reply)
            for at, item in enumerate(response.output):
                yield from self._closed(at, item)
            is_whole = response.status == "completed"
            kind = api.ResponseCompletedEvent if is_whole else api.ResponseIncompleteEvent
            yield self._event(kind, response=response)

    def _closed(self, at: int, item: Any) -> Iterator[str]:
        if item.type == "message":
            [part] = item.content
            yield self._event(api.ResponseTextDoneEvent, **self._place, text=part.text, logprobs=[])
            yield self._event(api.ResponseContentPartDoneEvent, **self._place, part=part)
        else:
            place, whole = {"item_id": item.id, "output_index": at}, item.arguments
            empty = item.model_copy(update={"arguments": "", "status": "in_progress"})
            yield self._event(api.ResponseOutputItemAddedEvent, output_index=at, item=empty)
            yield self._event(api.ResponseFunctionCallArgumentsDeltaEvent, **place, delta=whole)
            yield self._event(api.ResponseFunctionCallArgumentsDoneEvent, **place, arguments=whole)
        yield self._event(api.ResponseOutputItemDoneEvent, output_index=at, item=item)
