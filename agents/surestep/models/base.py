"""Completing a prompt on any LlamaIndex LLM."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

import tenacity
from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.llms import LLM, ChatMessage, ChatResponse, CustomLLM, TextBlock
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.tools import FunctionTool, ToolMetadata

from surestep.errors import SurestepError, UsageError, describe
from surestep.models import failures, tuning
from surestep.models.judgements import Judgements
from surestep.models.repetition import LoopWatch
from surestep.models.replaying import Original, for_model
from surestep.models.retirements import retirement
from surestep.models.scripted import ScriptedLLM
from surestep.system.loops import in_thread, run_on
from surestep.text.formatting import valid_unicode
from surestep.text.secrets import redact, remember_secret
from surestep.types import Completion, Message, ModelFacts, Prompt

OnText = Callable[[str], None]

_ATTEMPTS = 3
SMALL_BELOW = 3.5e9
"""Parameters. A model with fewer is given worked examples."""
LIKELIEST = 10
"""How many tokens' probabilities are asked for."""


@dataclass
class Received:
    """What has arrived of one reply."""

    last: ChatResponse | None = None
    deltas: list[str] = field(default_factory=list)
    thinking: list[str] = field(default_factory=list)
    finish_reason: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int | None = None
    asked_at: float = field(default_factory=time.monotonic)
    reading_seconds: float = 0
    odds: dict[str, float] = field(default_factory=dict)
    tokens: list[str] = field(default_factory=list)
    malformed: str = ""

    def note_token_probs(self, tokens: Iterable[Any], prompt: Prompt) -> None:
        """Keep the probabilities that the prompt asks for, if they are in this piece's tokens."""
        if prompt.odds_after is None or self.odds:
            return
        text = prompt.messages[-1].content + "".join(self.deltas)
        for token in tokens:
            if text.endswith(prompt.odds_after):
                likeliest = token.get("top_logprobs") or ()
                self.odds = {t["token"]: math.exp(t["logprob"]) for t in likeliest}
                return
            text += token["token"]


class Model:
    """Subclasses add what one provider needs."""

    provider = "llama_index"
    key_variable = ""
    """Where the provider's key comes from, for errors to name."""

    max_tokens: int | None = None
    """The user's cap on a reply, in place of the provider's usual one."""

    def __init__(self, llm: LLM, *, streaming: bool = True) -> None:
        self.llm = llm
        self.streaming = streaming
        self._facts: ModelFacts | None = None
        self._finding: asyncio.Future[ModelFacts] | None = None
        self._judgements: Judgements | None = None
        remember_secret(key if isinstance(key := getattr(llm, "api_key", None), str) else None)

    @property
    def name(self) -> str:
        return str(getattr(self.llm, "model", None) or type(self.llm).__name__)

    @property
    def address(self) -> str:
        return "its server"

    @property
    def _owner(self) -> str:
        return f"{self.provider}:{self.name}"

    async def facts(self) -> ModelFacts:
        return self._facts or await run_on("models", self._facts_once())

    async def _facts_once(self) -> ModelFacts:
        """Turns that start together share the server's probes, and their failure."""
        if not self._facts:
            if self._finding is None or self._finding.done():
                self._finding = asyncio.ensure_future(self._probed_facts())
                self._finding.add_done_callback(lambda done: done.cancelled() or done.exception())
            self._facts = await asyncio.shield(self._finding)
        return self._facts

    async def _probed_facts(self) -> ModelFacts:
        return await in_thread(self._tuned_facts)

    def _tuned_facts(self) -> ModelFacts:
        facts, tuned = self.find_facts(), tuning.tuned_protocols()
        if self.max_tokens:
            if self.max_tokens >= facts.context_window:
                raise UsageError(
                    f"max_tokens is {self.max_tokens:,}, which leaves no room for a question in "
                    f"{self.name}'s context of {facts.context_window:,}.\nRaise context_window too."
                )
            facts = facts.model_copy(update={"max_output": self.max_tokens})
        return (
            facts.model_copy(update={"tuned": tuned.get(self.identity(), "")}) if tuned else facts
        )

    async def judgements(self) -> Judgements:
        """What this model has judged before. Finding its identity can take a request."""
        if self._judgements is None:
            found = await in_thread(lambda: Judgements(self.identity()))
            self._judgements = self._judgements or found
        return self._judgements

    def identity(self) -> str:
        """What stays the same exactly as long as the model's behaviour does."""
        return redact(f"{self.provider}:{self.name} at {self.address}")

    def find_facts(self) -> ModelFacts:
        try:
            metadata = self.llm.metadata
        except ValueError as error:
            raise UsageError(
                f"LlamaIndex does not know the model {self.name} ({describe(error)[:120]}).\n"
                'Pass it as a spec, such as "openai:ID" or "anthropic:ID", which takes any id.'
            ) from error
        return ModelFacts(
            name=self.name,
            provider=self.provider,
            context_window=metadata.context_window,
            max_output=min(max(metadata.num_output, 256), metadata.context_window // 4),
            native_calls=metadata.is_function_calling_model,
            scripted=isinstance(self.llm, ScriptedLLM),
        )

    async def complete(self, prompt: Prompt, on_text: OnText) -> Completion:
        """Send the prompt. `on_text` is given each piece of the reply, on another thread."""
        facts, prompt = await self.facts(), for_model(prompt, self._owner)
        if prompt.tools and not isinstance(self.llm, FunctionCallingLLM):
            raise UsageError(
                f'{self.name} has no native tool calls. Use protocol "react" or "auto".'
            )
        if _blocks(type(self.llm)):  # It would hold up every other model.
            return await in_thread(lambda: asyncio.run(self._complete(prompt, facts, on_text)))
        # An LLM keeps connections that belong to one event loop, so all requests share one loop.
        return await run_on("models", self._complete(prompt, facts, on_text))

    async def _complete(self, prompt: Prompt, facts: ModelFacts, on_text: OnText) -> Completion:
        received = Received()

        def worth_retrying(error: BaseException) -> bool:
            return not any(received.deltas) and (self.adapt(error) or self.is_transient(error))

        try:
            async for attempt in tenacity.AsyncRetrying(
                retry=tenacity.retry_if_exception(worth_retrying),
                stop=tenacity.stop_after_attempt(_ATTEMPTS),
                wait=failures.pause,
                reraise=True,
            ):
                with attempt:
                    received = Received()
                    await self._receive(prompt, facts, received, on_text)
        except SurestepError:
            raise
        except Exception as error:
            raise self.explain(error, midway=received.last is not None) from None
        return self._completion(received, prompt)

    async def _receive(
        self, prompt: Prompt, facts: ModelFacts, received: Received, on_text: OnText
    ) -> None:
        loops, watched = LoopWatch(), self.streaming and not facts.scripted
        async with aclosing(self._responses(*self.prepare(prompt, facts), prompt)) as responses:
            async for response in responses:
                delta = (response.delta if self.streaming else response.message.content) or ""
                self.observe(response, received, prompt)
                received.last = response
                if not received.reading_seconds:
                    received.reading_seconds = time.monotonic() - received.asked_at
                received.deltas.append(valid_unicode(delta))
                received.thinking.append(response.additional_kwargs.get("thinking_delta") or "")
                if delta:
                    on_text(received.deltas[-1])
                if watched and loops.sees_one(delta or received.thinking[-1]):
                    received.finish_reason = "length"
                    return
        if self.streaming and self.was_cut(received):
            raise EOFError

    async def _responses(
        self, llm: Any, options: dict[str, Any], prompt: Prompt
    ) -> AsyncGenerator[ChatResponse, None]:
        messages = [to_llama_index(message) for message in prompt.messages]
        if prompt.tools:
            options = (
                llm._prepare_chat_with_tools(
                    [_described(tool) for tool in prompt.tools],
                    chat_history=messages,
                    allow_parallel_tool_calls=True,
                )
                | options
            )
            messages = options.pop("messages")
        if self.streaming:
            try:
                async with aclosing(await llm.astream_chat(messages, **options)) as stream:
                    async for response in stream:
                        yield response
            except NotImplementedError:
                self.streaming = False
        if not self.streaming:
            yield await llm.achat(messages, **options)

    def _completion(self, received: Received, prompt: Prompt) -> Completion:
        last = received.last
        return Completion(
            text="".join(received.deltas) or (last and last.message.content) or "",
            thinking="".join(received.thinking),
            calls=self._calls(last) if last else (),
            truncated=received.finish_reason in ("length", "max_tokens"),
            prompt_tokens=received.prompt_tokens,
            completion_tokens=received.completion_tokens,
            cached_tokens=received.cached_tokens,
            reading_seconds=round(received.reading_seconds, 3),
            odds=received.odds,
            malformed=received.malformed,
            original=Original(self._owner, last.message) if last else None,
        )

    def _calls(self, response: ChatResponse) -> tuple[tuple[str, str, Any], ...]:
        # The blocks come first, as `get_tool_calls_from_response` completes JSON that was cut off.
        blocks = [block for block in response.message.blocks if isinstance(block, ToolCallBlock)]
        if blocks or not isinstance(self.llm, FunctionCallingLLM):
            return tuple((b.tool_call_id or "", b.tool_name, b.tool_kwargs) for b in blocks)
        chosen = self.llm.get_tool_calls_from_response(response, error_on_no_tool_call=False)
        return tuple((call.tool_id, call.tool_name, call.tool_kwargs) for call in chosen)

    def prepare(self, prompt: Prompt, facts: ModelFacts) -> tuple[LLM, dict[str, Any]]:
        """The LLM to call, and keyword arguments that carry the prompt's limits."""
        return self.llm, {}

    def observe(self, response: ChatResponse, received: Received, prompt: Prompt) -> None:
        """Pick the token counts and the finish reason out of one piece of the reply."""
        counts = response.additional_kwargs
        received.prompt_tokens = counts.get("prompt_tokens") or received.prompt_tokens
        received.completion_tokens = counts.get("completion_tokens") or received.completion_tokens

    def was_cut(self, received: Received) -> bool:
        """Whether a stream that ended quietly lacks the provider's closing mark."""
        return False

    def adapt(self, error: BaseException) -> bool:
        """Change later requests if this error says how, and tell whether it did."""
        return False

    def is_transient(self, error: BaseException) -> bool:
        """Whether to try again. An LLM that we know nothing of has its own retries."""
        return False

    def explain(self, error: Exception, *, midway: bool) -> SurestepError:
        if failures.status_of(error) == 404 and (retired := retirement(self.provider, self.name)):
            return retired.error
        return failures.explain(error, self.name, self.address, self.key_variable, midway=midway)


def _blocks(kind: type[LLM]) -> bool:
    """Whether its async methods only call the blocking ones, and those can take time."""
    owner = next(base for base in kind.__mro__ if "astream_chat" in vars(base))
    return owner is CustomLLM and kind is not ScriptedLLM


def to_llama_index(message: Message) -> ChatMessage:
    if isinstance(message.original, ChatMessage):
        return message.original
    if message.role == "tool":
        ids = {"tool_call_id": message.calls[0].id}
        return ChatMessage(role="tool", content=message.content, additional_kwargs=ids)
    blocks: list[Any] = [TextBlock(text=message.content)] if message.content else []
    blocks += message.pictures
    for call in message.calls:
        blocks.append(
            ToolCallBlock(tool_call_id=call.id, tool_name=call.tool, tool_kwargs=call.args)
        )
    return ChatMessage(role=message.role, blocks=blocks)


@dataclass
class _Described(ToolMetadata):
    parameters: dict[str, Any] = field(default_factory=dict)

    def get_parameters_dict(self) -> dict[str, Any]:
        return dict(self.parameters)


def _described(tool: dict[str, Any]) -> FunctionTool:
    """A tool that only describes itself, since LlamaIndex builds requests from tool objects."""
    return FunctionTool(lambda: None, _Described(**tool))
