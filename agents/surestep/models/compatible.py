"""Servers for open models that speak OpenAI's API, and finding out what each one offers."""

import math
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar

import openai
from llama_index.core.callbacks import CBEventType, EventPayload
from llama_index.core.llms import LLM, ChatMessage, ChatResponse

from surestep.errors import ModelError, SurestepError
from surestep.models.base import LIKELIEST, SMALL_BELOW, Received, to_llama_index
from surestep.models.openai import OpenAIModel
from surestep.models.providers import PROVIDERS
from surestep.system.loops import in_thread, run_on
from surestep.types import Completion, Message, ModelFacts, Prompt

_SELF_HOSTED = PROVIDERS["compatible"]["self_hosted"]
_LISTING_SECONDS = 10
_COUNTING = (
    Message(role="system", content="Be brief."),
    Message(role="user", content="Count from 1 to 9."),
    Message(role="assistant", content="1, 2, 3,"),
)


class CompatibleModel(OpenAIModel):
    _offered: ClassVar[dict[tuple[str, str], dict[str, bool]]] = {}
    """What each server was seen to do, so that a process tries it once."""

    @cached_property
    def _listed(self) -> dict[str, Any]:
        """The model's entry in the server's list. It is empty for a hosted service."""
        client = self.llm._get_client().with_options(timeout=_LISTING_SECONDS)
        try:
            listing: Any = client.get("/models", cast_to=object)
            entries = listing["data"]
            names = (self.name, f"{self.name}:latest")
            # llama-server answers to any name with its one model.
            entry = next((e for e in entries if e["id"] in names), entries[0])
            # Only llama-server has this second list, which says whether it takes pictures.
            entry["blind"] = "models" in listing and "multimodal" not in str(listing["models"])
            return dict(entry) if entry["owned_by"] in _SELF_HOSTED else {}
        except (openai.OpenAIError, LookupError, TypeError, ValueError):
            return {}

    @property
    def _quirks(self) -> dict[str, Any]:
        return dict(_SELF_HOSTED.get(self._listed.get("owned_by"), {}))

    def identity(self) -> str:
        # One address and name can serve other weights tomorrow.
        if meta := self._listed.get("meta"):
            return f"{self._listed['id']} {meta.get('n_params')} {meta.get('size')}"
        return super().identity()

    async def _probed_facts(self) -> ModelFacts:
        facts = await super()._probed_facts()
        facts = await self._probed(facts) if facts.self_hosted else facts
        if "loaded" in self._quirks:  # The probes have loaded the model.
            return _within(facts, await in_thread(self._served_context))
        return facts

    def _served_context(self) -> int:
        """If the server does not say, it is its default, or else what the user says it is."""
        path, key, name, size = self._quirks["loaded"]
        client = self.llm._get_client().with_options(timeout=_LISTING_SECONDS)
        with suppress(openai.OpenAIError, LookupError, TypeError, ValueError):
            listing: Any = client.get(str(client.base_url.join(path)), cast_to=object)
            sizes = {entry[name]: entry.get(size) for entry in listing[key]}
            return int(sizes[self._listed["id"]])
        given = self.llm.metadata.context_window
        is_ours = given == PROVIDERS["compatible"]["context_window"]
        return int(self._quirks["context_window"]) if is_ours else given

    def find_facts(self) -> ModelFacts:
        facts, meta = super().find_facts(), self._listed.get("meta") or {}
        served = meta.get("n_ctx") or self._listed.get("max_model_len") or math.inf
        return _within(facts, served).model_copy(
            update={
                "self_hosted": bool(self._listed),
                "pictures": not self._listed.get("blind"),
                "small": 0 < meta.get("n_params", 0) < SMALL_BELOW,
            }
        )

    async def _probed(self, facts: ModelFacts) -> ModelFacts:
        """A server may refuse a field or ignore it, so each counts only if its effect is seen."""

        async def reply(offers: dict[str, bool], **wishes: Any) -> Completion:
            prompt = Prompt(messages=_COUNTING, max_tokens=4, **wishes)
            trying = facts.model_copy(update=offers)
            try:
                return await run_on("models", self._complete(prompt, trying, lambda _: None))
            except ModelError:
                return Completion(text="refused")
            except SurestepError:
                return Completion()

        key = (self.address, self.identity())
        if not (found := self._offered.get(key, {})):
            counted = await reply({"continues": True})
            found = {"continues": counted.text.lstrip().startswith("4")}
            weighed = await reply(found | {"token_probs": True}, odds_after="")
            held = await reply(found | {"schemas": True}, json_schema={"enum": ["zebra"]})
            found |= {"token_probs": bool(weighed.odds), "schemas": '"z' in held.text}
            if counted.text:  # A server that is still loading has shown nothing.
                self._offered[key] = found
        # Worked examples pay only where a reply can be started for the model.
        return facts.model_copy(update=found | {"small": facts.small and found["continues"]})

    def prepare(self, prompt: Prompt, facts: ModelFacts) -> tuple[LLM, dict[str, Any]]:
        llm, options = super().prepare(prompt, facts)
        extra: dict[str, Any] = {}
        started = facts.continues and prompt.messages[-1].role == "assistant"
        plain = not any(message.pictures for message in prompt.messages)
        raw = started and plain and self._quirks.get("raw", False)
        if facts.token_probs and prompt.odds_after is not None:
            extra |= (
                {"logprobs": LIKELIEST} if raw else {"logprobs": True, "top_logprobs": LIKELIEST}
            )
        if facts.schemas and (schema := prompt.json_schema):
            named = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
            extra |= {"json_schema": schema} if raw else {"response_format": named}
        if facts.self_hosted:  # A judgement is one token, whatever cap the LLM has.
            options["max_tokens"] = min(prompt.max_tokens or facts.max_output, facts.max_output)
        if facts.self_hosted and "stop" in options:  # Only OpenAI's own takes no more than four.
            options["stop"] = list(prompt.stop)
        if started:
            extra |= self._quirks.get("started", {})
        return llm, options | ({"extra_body": extra} if extra else {}) | (
            {"raw": True} if raw else {}
        )

    async def _responses(
        self, llm: Any, options: dict[str, Any], prompt: Prompt
    ) -> AsyncGenerator[ChatResponse, None]:
        if not options.pop("raw", False):
            async for response in super()._responses(llm, options, prompt):
                yield response
            return
        # This goes round the LLM, so its callbacks are told here.
        sent = {EventPayload.MESSAGES: [to_llama_index(m) for m in prompt.messages]}
        with llm.callback_manager.event(CBEventType.LLM, sent) as event:
            whole = ChatResponse(message=ChatMessage(role="assistant", content=""))
            async for response in self._continued(llm, options, prompt):
                whole.message.content = f"{whole.message.content}{response.delta}"
                whole.raw = response.raw
                yield response
            event.on_end(sent | {EventPayload.RESPONSE: whole})

    async def _continued(
        self, llm: Any, options: dict[str, Any], prompt: Prompt
    ) -> AsyncGenerator[ChatResponse, None]:
        """Have the server fill in its chat template, and complete that as plain text."""
        client: openai.AsyncOpenAI = llm._get_aclient()
        *earlier, started = prompt.messages
        messages = [{"role": m.role, "content": m.content} for m in earlier]
        body = {"model": self.name, "messages": messages}  # A router serves several.
        url = str(client.base_url.join("../apply-template"))
        filled: Any = await client.post(url, body=body | self._quirks["template"], cast_to=object)
        reply = await client.completions.create(
            model=self.name,
            prompt=filled["prompt"] + started.content,
            temperature=llm.temperature,
            stream=self.streaming,
            **llm.additional_kwargs | options,
        )
        if not isinstance(reply, openai.AsyncStream):
            yield _as_chat(reply)
            return
        async with reply:
            async for piece in reply:
                yield _as_chat(piece)

    def observe(self, response: ChatResponse, received: Received, prompt: Prompt) -> None:
        for choice in getattr(response.raw, "choices", None) or ():
            if choice.logprobs:
                received.note_token_probs(choice.logprobs.to_dict().get("content") or (), prompt)
        super().observe(response, received, prompt)


def _within(facts: ModelFacts, served: float) -> ModelFacts:
    context = int(min(facts.context_window, served))
    limits = {"context_window": context, "max_output": min(facts.max_output, context // 4)}
    return facts.model_copy(update=limits) if context < facts.context_window else facts


def _as_chat(piece: Any) -> ChatResponse:
    text = piece.choices[0].text if piece.choices else ""
    return ChatResponse(
        message=ChatMessage(role="assistant", content=text),
        delta=text,
        raw=piece,
        additional_kwargs=piece.usage.to_dict() if piece.usage else {},
    )
