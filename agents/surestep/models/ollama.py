"""Models served by Ollama."""

import os
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import ollama
from llama_index.core.llms import LLM, ChatResponse
from llama_index.llms.ollama import Ollama
from llama_index.llms.ollama.base import DEFAULT_REQUEST_TIMEOUT
from pydantic import ValidationError

from surestep.errors import ServiceError, SurestepError, UsageError, wrong_option
from surestep.models import failures
from surestep.models.base import SMALL_BELOW, Model, OnText, Received
from surestep.models.local import ollama_api, ollama_models, ollama_server
from surestep.models.ollama_requests import (
    Offers,
    Rendering,
    Sender,
    guessed_rendering,
    seen_offers,
    seen_rendering,
)
from surestep.models.providers import HOSTED, PROVIDERS
from surestep.protocols.markup import CALL_TAG, is_cut_short
from surestep.system.loops import ForEachLoop
from surestep.text.formatting import one_line, suggest
from surestep.text.secrets import redact
from surestep.types import Completion, ModelFacts, Prompt
from surestep_tools.common.http import certificates

_FACTS = PROVIDERS["ollama"]
_CONTEXT = 8192
_MAX_OUTPUT = 1024
_THINKING_OUTPUT = 4096
# Reading a long prompt on a CPU takes minutes, and nothing arrives until it is done.
_TIMEOUT = 900.0


def get_local_ollama(model: str | None = None, **options: Any) -> Ollama:
    """A LlamaIndex `Ollama` that is ready to use: the server is running and has the model.

    Args:
        model: An Ollama name or an `hf:` spec. By default, the best one at hand.
        options: Passed to `Ollama`, such as `context_window`, `temperature` or `base_url`.
    """
    known = [*Ollama.model_fields, "client", "async_client"]
    if unknown := set(options) - set(known):
        name = unknown.pop()
        raise UsageError(f'get_local_ollama has no option "{name}". {suggest(name, known)}')
    url = options.pop("base_url", None) or ollama_server.find_or_start()
    configured = os.environ.get("SURESTEP_MODEL", "").strip()
    local = configured if configured.partition(":")[0].lower() not in HOSTED else None
    name, shown = ollama_models.ensure(url, model or local or None)
    defaults: dict[str, Any] = {
        "context_window": _default_context(shown),
        "temperature": 0,
        "request_timeout": _TIMEOUT,
        "keep_alive": "30m",
        # Thinking is on unless refused, and on a laptop it multiplies the wait.
        "thinking": False,
        "is_function_calling_model": "tools" in (shown.capabilities or ()),
    }
    settings = defaults | options
    timeout, headers = settings["request_timeout"], settings.get("headers")
    client = partial(
        ollama.AsyncClient, url, timeout=timeout, headers=headers, verify=certificates()
    )
    settings.setdefault("async_client", ForEachLoop(client))
    try:
        return Ollama(model=name, base_url=url, **settings)
    except ValidationError as error:
        raise wrong_option(error) from error


def _default_context(shown: ollama.ShowResponse) -> int:
    info = shown.modelinfo or {}
    trained = next((v for k, v in info.items() if k.endswith(".context_length")), _CONTEXT)
    return min(int(trained), _CONTEXT)


class OllamaModel(Model):
    provider = "ollama"
    key_variable = "OLLAMA_API_KEY"
    llm: Ollama
    _client: ollama.AsyncClient | None = None
    _rendering = Rendering(continues=False)
    _gives_tokens = True

    @property
    def address(self) -> str:
        return self.llm.base_url

    def identity(self) -> str:
        # A name can be pointed at new weights, and the same weights can have several names.
        names = (self.name.lower(), f"{self.name.lower()}:latest")
        installed = ollama_models.installed(self.address, self.llm.headers)
        digests = (model.digest for model in installed if (model.model or "").lower() in names)
        return next(digests, None) or super().identity()

    def find_facts(self) -> ModelFacts:
        shown = ollama_api.show(self.address, self.name, self.llm.headers)
        if shown is None:
            raise self._missing()
        options = self.llm.additional_kwargs
        # Left alone, LlamaIndex asks for the model's whole trained length, and its memory.
        context = options.get("num_ctx") or self.llm.context_window
        context = context if context > 0 else _default_context(shown)
        output = options.get("num_predict", -1)
        size = ollama_models.parameter_count(shown.details)
        has_tools = "tools" in (shown.capabilities or ())
        request = self._probe_request(context)
        # A cloud model has no weights here, and would answer each probe, at a price.
        is_local = bool(re.search(r"(?m)^FROM .*sha256", shown.modelfile or ""))
        where = (self.address, self.llm.headers, request)
        seen = seen_rendering(*where, has_tools=has_tools) if is_local else None
        rendering = self._rendering = seen or guessed_rendering(shown.template or "")
        offers = (seen_offers(*where) if seen else None) or self._known_offers(shown)
        thinks = rendering.opens_thinking or bool(self.llm.thinking)
        usual = min(_THINKING_OUTPUT, context // 2) if thinks else min(_MAX_OUTPUT, context // 4)
        return ModelFacts(
            name=self.name,
            provider=self.provider,
            context_window=context,
            max_output=min(output, context // 2) if output > 0 else usual,
            native_calls=has_tools and rendering.keeps_tools,
            pictures="vision" in (shown.capabilities or ()),
            continues=rendering.continues,
            queue=redact(self.address),
            small=0 < size < SMALL_BELOW and (rendering.continues or not has_tools),
            token_probs=offers.token_probs,
            schemas=offers.schemas,
            one_cache=True,
            self_hosted="general.parameter_count" in (shown.modelinfo or {}),
        )

    def _probe_request(self, context: int) -> dict[str, Any]:
        options = self.llm.additional_kwargs | {"num_ctx": context}
        settings = {"think": self.llm.thinking, "keep_alive": self.llm.keep_alive}
        return {"model": self.name, "options": options, **settings}

    def _known_offers(self, shown: ollama.ShowResponse) -> Offers:
        """By Ollama's source, where no probe can be made."""
        if self.name.endswith("cloud"):
            return Offers(schemas=False, token_probs=False)
        if "thinking" not in (shown.capabilities or ()):
            return Offers(schemas=True, token_probs=True)
        version = ollama_api.version(self.address, self.llm.headers)
        return Offers(version >= tuple(_FACTS["schemas_without_thinking"]), token_probs=True)

    def prepare(self, prompt: Prompt, facts: ModelFacts) -> tuple[LLM, dict[str, Any]]:
        # Ollama reloads the model whenever num_ctx changes, so it is fixed for the agent's life.
        options: dict[str, Any] = self.llm.additional_kwargs | {
            "num_ctx": facts.context_window,
            "num_predict": min(prompt.max_tokens or facts.max_output, facts.max_output),
        }
        if prompt.stop:
            options["stop"] = [*options.get("stop", ()), *prompt.stop]
        if prompt.stop or prompt.tools or prompt.json_schema:
            options = _FACTS["no_penalties"] | options
        if self._client is None:
            timeout = self.llm.request_timeout
            timeout = _TIMEOUT if timeout == DEFAULT_REQUEST_TIMEOUT else timeout
            self._client = ollama.AsyncClient(
                self.address, timeout=timeout, headers=self.llm.headers, verify=certificates()
            )
        # LlamaIndex reads options only from the object, so each request has its own copy.
        llm = self.llm.model_copy(
            update={"additional_kwargs": options, "context_window": facts.context_window}
        )
        # The tokens show a call that the server's parser has swallowed.
        wants_tokens = self._gives_tokens and (facts.native_calls or bool(prompt.tools))
        llm._async_client = Sender(self._client, prompt, self._rendering, wants_tokens)  # type: ignore[assignment]
        return llm, {"format": prompt.json_schema} if prompt.json_schema else {}

    def observe(self, response: ChatResponse, received: Received, prompt: Prompt) -> None:
        raw: Mapping[str, Any] = response.raw or {}
        if raw.get("done"):
            received.finish_reason = raw.get("done_reason") or "stop"
            received.prompt_tokens = raw.get("prompt_eval_count") or 0
            received.completion_tokens = raw.get("eval_count") or 0
        received.note_token_probs(raw.get("logprobs") or (), prompt)
        received.tokens += [token["token"] for token in raw.get("logprobs") or ()]

    async def _receive(
        self, prompt: Prompt, facts: ModelFacts, received: Received, on_text: OnText
    ) -> None:
        if self._rendering.opens_thinking and not self.llm.thinking:
            on_text(opener := "<think>\n")
            received.deltas.append(opener)
        try:
            await super()._receive(prompt, facts, received, on_text)
        except ollama.ResponseError as error:
            if not re.search(_FACTS["malformed_call"], str(error.error)):
                raise
            received.malformed = one_line(str(error.error), 120)

    def _completion(self, received: Received, prompt: Prompt) -> Completion:
        """Where the server's parser lost a call, the reply is given as the model wrote it."""
        completion = super()._completion(received, prompt)
        written = "".join(received.tokens).rpartition("</think>")[2]
        tags = len(CALL_TAG.findall(written.replace("<function=", "")))
        if completion.calls and is_cut_short(written):  # Gemma's parser closes it, and so guesses.
            return completion.model_copy(update={"calls": (), "malformed": "it is not closed"})
        if tags <= (len(completion.calls) if prompt.tools else 0) or written in completion.text:
            return completion
        if "\ufffd" in written:  # A character that is split over two tokens is lost.
            return completion.model_copy(update={"malformed": "it is not closed"})
        return completion.model_copy(update={"text": written, "calls": (), "malformed": ""})

    def adapt(self, error: BaseException) -> bool:
        refused = self._gives_tokens and "logprobs" in str(error)
        self._gives_tokens = self._gives_tokens and not refused
        return refused

    def was_cut(self, received: Received) -> bool:
        # Ollama ends a reply with no closing line once one token has come over 30 times running.
        tail = [delta.strip() for delta in received.deltas[-30:]]
        if received.finish_reason is None and len(tail) == 30 and len(set(tail)) == 1:
            received.finish_reason = "length"
        return received.finish_reason is None

    def is_transient(self, error: BaseException) -> bool:
        return failures.status_of(error) in (429, 503)

    def explain(self, error: Exception, *, midway: bool) -> SurestepError:
        if failures.is_unreachable(error):
            return ollama_server.no_server(self.address)
        if failures.status_of(error) == 404:
            return self._missing()
        if advice := ollama_api.too_old(self.address, self.name, error):
            return UsageError(advice)
        if "memory" in str(error):
            return ServiceError(
                f"Ollama cannot load {self.name}: {getattr(error, 'error', error)}.\n"
                "Close other programs, or use a smaller model or context window."
            )
        return super().explain(error, midway=midway)

    def _missing(self) -> UsageError:
        return UsageError(
            f"Ollama at {self.address} has no model {self.name}.\n"
            f'Run `ollama pull {self.name}`, or pass "ollama:{self.name}" to have it pulled.'
        )
