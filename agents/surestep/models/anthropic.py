"""Anthropic's Claude models."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from llama_index.core.base.llms.types import ThinkingBlock
from llama_index.core.llms import LLM, ChatMessage, ChatResponse, LLMMetadata
from llama_index.llms.anthropic import Anthropic

from surestep.models import failures
from surestep.models.access import access_for
from surestep.models.base import Model, Received
from surestep.models.providers import PROVIDERS
from surestep.text.secrets import remember_secret
from surestep.types import Message, ModelFacts, Prompt

_FACTS = PROVIDERS["anthropic"]


class AnyAnthropic(Anthropic):
    """LlamaIndex's `Anthropic` for any id, including those that it has not heard of."""

    context_window: int = _FACTS["context_window"]

    @property
    def metadata(self) -> LLMMetadata:
        return LLMMetadata(
            context_window=self.context_window,
            num_output=self.max_tokens,
            is_chat_model=True,
            is_function_calling_model=True,
            model_name=self.model,
        )

    @property
    def _model_kwargs(self) -> dict[str, Any]:
        # Newer models, and every model on the newer API version, refuse a temperature.
        return {"model": self.model, "max_tokens": self.max_tokens, **self.additional_kwargs}


def anthropic_llm(model: str, context_window: int | None = None) -> Anthropic:
    access = access_for("anthropic", model)
    options: dict[str, Any] = {"base_url": access.url, "api_key": access.key, "timeout": 600}
    llm = AnyAnthropic(model=model, max_tokens=_FACTS["max_output"], **options)
    llm.context_window = context_window or llm.context_window
    if access.variable.endswith("AUTH_TOKEN"):  # A bearer token, which LlamaIndex cannot pass on.
        for client in (llm._client, llm._aclient):
            client.api_key, client.auth_token = None, access.key  # type: ignore[union-attr]
    return llm


class _Empty(str):
    """LlamaIndex leaves out a thinking block whose text is false, and its signature with it."""

    __slots__ = ()

    def __bool__(self) -> bool:
        return True


def _kept_whole(message: Message) -> dict[str, Any]:
    if not isinstance(original := message.original, ChatMessage):
        return {}
    blocks = [
        block.model_copy(update={"content": _Empty()})
        if isinstance(block, ThinkingBlock) and not block.content
        else block
        for block in original.blocks
    ]
    return {"original": original.model_copy(update={"blocks": blocks})}


class AnthropicModel(Model):
    provider = "anthropic"
    key_variable = "ANTHROPIC_API_KEY"
    llm: Anthropic
    _caches = True

    def __init__(self, llm: Anthropic, *, streaming: bool = True) -> None:
        super().__init__(llm.model_copy(), streaming=streaming)
        remember_secret(getattr(llm._aclient, "api_key", None))
        # The SDK would wait out any Retry-After, however long. Our retries replace its own.
        self.llm._aclient = llm._aclient.with_options(max_retries=0)

    @property
    def address(self) -> str:
        return str(self.llm._aclient.base_url).rstrip("/")

    def prepare(self, prompt: Prompt, facts: ModelFacts) -> tuple[LLM, dict[str, Any]]:
        # Thinking counts against the cap, so a step's own short one is not sent.
        options: dict[str, Any] = {"max_tokens": facts.max_output}
        if stop := [each for each in prompt.stop if each.strip()]:  # White space alone is refused.
            options["stop_sequences"] = stop
        # The next step starts with this prompt. The user's own marks would make this one too many.
        if self._caches and self.llm.cache_idx is None:
            options["cache_control"] = {"type": "ephemeral"}
        return self.llm, options

    def adapt(self, error: BaseException) -> bool:
        refused = self._caches and "cache_control" in str(error)
        self._caches = self._caches and not refused
        return refused

    async def _responses(
        self, llm: Any, options: dict[str, Any], prompt: Prompt
    ) -> AsyncGenerator[ChatResponse, None]:
        messages = tuple(
            message.model_copy(update=_kept_whole(message)) for message in prompt.messages
        )
        whole = prompt.model_copy(update={"messages": messages})
        async with aclosing(super()._responses(llm, options, whole)) as responses:
            async for response in responses:
                yield response

    def observe(self, response: ChatResponse, received: Received, prompt: Prompt) -> None:
        whole: dict[str, Any] = response.raw if not self.streaming and response.raw else {}
        extras = whole | response.message.additional_kwargs
        usage = dict(extras.get("usage") or {})
        # LlamaIndex leaves out what was cached, which the stream's own events have.
        raw = response.raw if isinstance(response.raw, dict) else {}
        usage |= {name: count for name, count in dict(raw.get("usage") or {}).items() if count}
        kinds = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        received.prompt_tokens = sum(usage.get(k) or 0 for k in kinds) or received.prompt_tokens
        received.cached_tokens = usage.get(kinds[1]) or received.cached_tokens
        received.completion_tokens = usage.get("output_tokens") or received.completion_tokens
        received.thinking.append(extras.get("thinking_delta") or "")
        reason = extras.get("stop_reason") or received.finish_reason
        if reason == "refusal":
            raise failures.refusal(self.name)
        received.finish_reason = "length" if reason == "model_context_window_exceeded" else reason

    def was_cut(self, received: Received) -> bool:
        return received.finish_reason is None

    def is_transient(self, error: BaseException) -> bool:
        # An overload can also arrive as an event, in a stream whose status was 200.
        return failures.is_transient(error) or "overloaded_error" in str(getattr(error, "body", ""))
