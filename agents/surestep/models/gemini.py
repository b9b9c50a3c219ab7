"""Google's Gemini models."""

from collections.abc import AsyncGenerator
from typing import Any

import httpx
from google.genai import types
from llama_index.core.llms import LLM, ChatMessage, ChatResponse
from llama_index.llms.google_genai import GoogleGenAI
from llama_index.llms.google_genai.utils import chat_from_gemini_response, prepare_chat_params

from surestep.models import failures
from surestep.models.access import access_for
from surestep.models.base import Model, Received, to_llama_index
from surestep.models.providers import PROVIDERS
from surestep.text.secrets import remember_secret
from surestep.types import Message, ModelFacts, Prompt

_FACTS = PROVIDERS["gemini"]
# A malformed call leaves an empty reply, which the loop corrects like any other.
_NO_REFUSAL = ("STOP", "MAX_TOKENS", "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL")
# What Gemini takes in place of its signature, for a step that was saved, split or edited.
_UNSIGNED = b"skip_thought_signature_validator"


def gemini_llm(model: str, context_window: int | None = None) -> GoogleGenAI:
    model = model.removeprefix("models/")
    access = access_for("gemini", model)
    # Left alone, the SDK would use aiohttp, which complains of its open session at exit.
    client = httpx.AsyncClient(timeout=600)
    options: Any = {"base_url": access.url, "httpx_async_client": client, "timeout": 600_000}
    # With both limits given, the constructor sends no request.
    return GoogleGenAI(
        model,
        api_key=access.key,
        max_tokens=_FACTS["max_output"],
        context_window=context_window or _FACTS["context_window"],
        http_options=options,
        generation_config=types.GenerateContentConfig(max_output_tokens=_FACTS["max_output"]),
    )


def _message(message: Message) -> ChatMessage:
    """Where Gemini gave a call no id, LlamaIndex pairs it with its result by the tool's name."""
    calls = [c.model_copy(update={"id": c.tool}) if c.has_our_id else c for c in message.calls]
    sent = to_llama_index(message.model_copy(update={"calls": tuple(calls)}))
    if message.role == "assistant" and calls and sent is not message.original:
        before = len(sent.blocks) - len(calls)
        sent.additional_kwargs["thought_signatures"] = [*[None] * before, _UNSIGNED]
    return sent


class GeminiModel(Model):
    provider = "gemini"
    key_variable = "GOOGLE_API_KEY or GEMINI_API_KEY"
    llm: GoogleGenAI

    def __init__(self, llm: GoogleGenAI, *, streaming: bool = True) -> None:
        super().__init__(llm, streaming=True)
        self._stops = True
        remember_secret(llm._client._api_client.api_key)

    @property
    def address(self) -> str:
        return str(self.llm._client._api_client._http_options.base_url).rstrip("/")

    def prepare(self, prompt: Prompt, facts: ModelFacts) -> tuple[LLM, dict[str, Any]]:
        config = self.llm._generation_config | {"max_output_tokens": facts.max_output}
        config["automatic_function_calling"] = {"disable": True}
        if prompt.stop and self._stops:
            config["stop_sequences"] = list(prompt.stop[:5])
        # LlamaIndex's own declarations cannot hold a dict, and lose a description's first line.
        declarations = [
            types.FunctionDeclaration(
                name=tool["name"],
                description=tool["description"],
                parameters_json_schema=tool["parameters"],
            )
            for tool in prompt.tools
        ]
        tools = [types.Tool(function_declarations=declarations)] if declarations else None
        return self.llm, {"generation_config": config, "tools": tools}

    async def _responses(
        self, llm: Any, options: dict[str, Any], prompt: Prompt
    ) -> AsyncGenerator[ChatResponse, None]:
        """LlamaIndex's stream hides a refusal, and drops a reply that reaches the output cap."""
        messages = [_message(message) for message in prompt.messages]
        last, request, _ = await prepare_chat_params(self.name, messages, "inline", **options)
        blocks: list[Any] = []
        signatures: list[Any] = []
        async for chunk in await llm._client.aio.models.generate_content_stream(
            model=self.name, contents=[*request["history"], last], config=request["config"]
        ):
            if chunk.prompt_feedback and chunk.prompt_feedback.block_reason:
                raise failures.refusal(self.name)
            first = chunk.candidates[0] if chunk.candidates else types.Candidate()
            reason, first.finish_reason = first.finish_reason, None
            if reason and reason.name not in _NO_REFUSAL:
                raise failures.refusal(self.name)
            first.content, chunk.candidates = first.content or types.Content(), [first]
            response = chat_from_gemini_response(chunk, blocks, signatures)
            parts = first.content.parts or ()
            response.delta = "".join(part.text or "" for part in parts if not part.thought)
            response.additional_kwargs["finish_reason"] = reason and reason.name.lower()
            yield response

    def _calls(self, response: ChatResponse) -> tuple[tuple[str, str, Any], ...]:
        found = super()._calls(response)
        return tuple(("" if id_ == name else id_, name, args) for id_, name, args in found)

    def observe(self, response: ChatResponse, received: Received, prompt: Prompt) -> None:
        super().observe(response, received, prompt)
        if usage := (response.raw or {}).get("usage_metadata"):  # Thinking is paid for too.
            kinds = ("candidates_token_count", "thoughts_token_count")
            received.completion_tokens = sum(usage.get(kind) or 0 for kind in kinds)
        reason = response.additional_kwargs["finish_reason"]
        received.finish_reason = reason or received.finish_reason

    def was_cut(self, received: Received) -> bool:
        return received.finish_reason is None

    def adapt(self, error: BaseException) -> bool:
        refused = self._stops and failures.status_of(error) == 400 and "stop" in str(error).lower()
        self._stops = self._stops and not refused
        return refused

    def is_transient(self, error: BaseException) -> bool:
        return failures.is_transient(error)
