"""OpenAI's models, and any server that speaks its API."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from llama_index.core.llms import LLM, ChatResponse, LLMMetadata
from llama_index.llms.openai import OpenAI
from pydantic import Field

from surestep.errors import UsageError
from surestep.models import failures
from surestep.models.access import access_for
from surestep.models.base import Model, Received
from surestep.models.openai_responses import respond
from surestep.models.providers import PROVIDERS
from surestep.types import ModelFacts, Prompt

_FACTS = PROVIDERS["openai"]
_OPTIONAL = ("stop", "temperature", "max_tokens", "max_completion_tokens", "stream_options")


def _is(kind: str, model: str) -> bool:
    return bool(re.match(_FACTS[kind], model))


def is_compatible(llm: Any) -> bool:
    """Whether it is a chat model of another server than OpenAI's own."""
    at_home = (llm.api_base or _FACTS["home"]).rstrip("/") == _FACTS["home"]
    return not (at_home or _is("own", llm.model)) and getattr(llm, "is_chat_model", True)


def _takes_sampling(model: str) -> bool:
    return _is("takes_sampling", model) or not _is("own", model)


class AnyOpenAI(OpenAI):
    """LlamaIndex's `OpenAI` for any id, including those that it has not heard of."""

    context_window: int
    refused: set[str] = Field(default_factory=set)
    """Request fields that this model does not take."""

    @property
    def metadata(self) -> LLMMetadata:
        return LLMMetadata(
            context_window=self.context_window,
            num_output=self.max_tokens or -1,
            is_chat_model=True,
            is_function_calling_model=_is("own", self.model),
            model_name=self.model,
        )

    def _get_model_kwargs(self, **kwargs: Any) -> dict[str, Any]:
        fields = super()._get_model_kwargs(**kwargs)
        return {name: value for name, value in fields.items() if name not in self.refused}


def openai_llm(model: str, context_window: int | None = None) -> OpenAI:
    access = access_for("openai", model)
    limits = PROVIDERS["openai" if _is("own", model) else "compatible"]
    try:
        return AnyOpenAI(
            model=model,
            api_key=access.key or "none",
            api_base=access.url,
            temperature=0,
            timeout=600,
            context_window=context_window or limits["context_window"],
            refused=set() if _takes_sampling(model) else {"temperature"},
        )
    except ValueError as error:
        raise UsageError(
            f"openai:{model} has no Chat Completions API. Use another model."
        ) from error


class OpenAIModel(Model):
    provider = "openai"
    key_variable = "OPENAI_API_KEY"
    llm: OpenAI
    _has_responses = True

    def __init__(self, llm: OpenAI, *, streaming: bool = True) -> None:
        # LlamaIndex's retries wrap the SDK's, and both retry a spent quota. Ours replace them.
        super().__init__(llm.model_copy(update={"max_retries": 0}), streaming=streaming)
        self._refused: set[str] = getattr(self.llm, "refused", set())
        if not _takes_sampling(self.name):
            self._refused.add("stop")

    @property
    def address(self) -> str:
        return self.llm.api_base or str(_FACTS["home"])

    def find_facts(self) -> ModelFacts:
        facts = super().find_facts()
        limit = PROVIDERS["compatible" if _takes_sampling(self.name) else "openai"]["max_output"]
        limit = 4096 if _is("takes_sampling", self.name) else limit
        output = min(self.llm.max_tokens or limit, facts.context_window // 4)
        return facts.model_copy(update={"max_output": output})

    @property
    def _has_no_calls_in_chat(self) -> bool:
        return (
            _is("own", self.name)
            and not _is("calls_in_chat", self.name)
            and self.name.startswith("gpt-")
        )

    def prepare(self, prompt: Prompt, facts: ModelFacts) -> tuple[LLM, dict[str, Any]]:
        options: dict[str, Any] = {"stop": list(prompt.stop[:4])} if prompt.stop else {}
        if self.llm.max_tokens is None:
            new_name = _is("own", self.name) or "max_tokens" in self._refused
            # A reasoning model would spend a step's short cap before it wrote anything.
            cap = prompt.max_tokens if _takes_sampling(self.name) else None
            options["max_completion_tokens" if new_name else "max_tokens"] = cap or facts.max_output
        if prompt.tools and self._has_no_calls_in_chat:
            if self._has_responses:
                effort = {"reasoning": {"effort": e}} if (e := self.llm.reasoning_effort) else {}
                return self.llm, {"max_output_tokens": facts.max_output, **effort}
            options["reasoning_effort"] = "none"
        if self.streaming:
            options["stream_options"] = {"include_usage": True}
        return self.llm, {k: v for k, v in options.items() if k not in self._refused}

    async def _responses(
        self, llm: Any, options: dict[str, Any], prompt: Prompt
    ) -> AsyncGenerator[ChatResponse, None]:
        if "max_output_tokens" in options:
            client = llm._get_aclient()
            pieces = respond(client, self.name, prompt, stream=self.streaming, **options)
        else:
            pieces = super()._responses(llm, options, prompt)
        async with aclosing(pieces):
            async for piece in pieces:
                yield piece

    def observe(self, response: ChatResponse, received: Received, prompt: Prompt) -> None:
        super().observe(response, received, prompt)
        received.finish_reason = response.additional_kwargs.get(
            "finish_reason", received.finish_reason
        )
        if details := getattr(getattr(response.raw, "usage", None), "prompt_tokens_details", None):
            received.cached_tokens = details.cached_tokens
        for choice in getattr(response.raw, "choices", None) or ():
            received.finish_reason = choice.finish_reason or received.finish_reason
            part = getattr(choice, "delta", None) or getattr(choice, "message", None)
            # vLLM and Ollama use this name, which LlamaIndex does not read.
            if not response.additional_kwargs.get("thinking_delta"):
                thought = getattr(part, "reasoning", None) or getattr(part, "reasoning_content", "")
                received.thinking.append(thought if isinstance(thought, str) else "")
            if getattr(part, "refusal", None) or choice.finish_reason == "content_filter":
                raise failures.refusal(self.name)

    def was_cut(self, received: Received) -> bool:
        return received.finish_reason is None and not received.prompt_tokens

    def adapt(self, error: BaseException) -> bool:
        request = getattr(error, "request", None)
        is_of_responses = request is not None and request.url.path.endswith("/responses")
        if is_of_responses and failures.status_of(error) in (404, 405):  # A gateway may lack it.
            self._has_responses = False
            return True
        field = getattr(error, "param", None)
        if failures.status_of(error) != 400 or field not in _OPTIONAL or field in self._refused:
            return False
        self._refused.add(field)
        return True

    def is_transient(self, error: BaseException) -> bool:
        return failures.is_transient(error)
