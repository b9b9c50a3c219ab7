"""Models served by Ollama."""

import os
import re
from collections.abc import Mapping
from typing import Any

import ollama
from llama_index.core.llms import LLM, ChatResponse
from llama_index.llms.ollama import Ollama
from llama_index.llms.ollama.base import DEFAULT_REQUEST_TIMEOUT
from pydantic import ValidationError

from surestep.errors import ServiceError, SurestepError, UsageError, wrong_option
from surestep.models import failures
from surestep.models.base import LIKELIEST, SMALL_BELOW, Model, Received
from surestep.models.local import ollama_api, ollama_models, ollama_server
from surestep.models.providers import HOSTED
from surestep.text.formatting import suggest
from surestep.text.secrets import redact
from surestep.types import ModelFacts, Prompt
from surestep_tools.common.http import certificates

_CONTEXT = 8192
_MAX_OUTPUT = 1024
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
    try:
        return Ollama(model=name, base_url=url, **(defaults | options))
    except ValidationError as error:
        raise wrong_option(error) from error


def _default_context(shown: ollama.ShowResponse) -> int:
    info = shown.modelinfo or {}
    trained = next((v for k, v in info.items() if k.endswith(".context_length")), _CONTEXT)
    return min(int(trained), _CONTEXT)


def _continues(template: str) -> bool:
    """Whether a template leaves a last assistant message open.

    One that loops over `.Messages` has to look for the last of them to do so. The older form, and
    Ollama's built-in renderers, always do.
    """
    return ".Messages" not in template or bool(re.search(r"\bslice\b|\$last", template))


class _WithTokenProbs:
    """LlamaIndex cannot ask for log-probabilities, so the request is changed on its way out."""

    def __init__(self, client: ollama.AsyncClient) -> None:
        self._client = client

    async def chat(self, **request: Any) -> Any:
        return await self._client.chat(**request, logprobs=True, top_logprobs=LIKELIEST)


class OllamaModel(Model):
    provider = "ollama"
    key_variable = "OLLAMA_API_KEY"
    llm: Ollama
    _client: ollama.AsyncClient | None = None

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
        return ModelFacts(
            name=self.name,
            provider=self.provider,
            context_window=context,
            max_output=min(output, context // 2) if output > 0 else min(_MAX_OUTPUT, context // 4),
            native_calls="tools" in (shown.capabilities or ()),
            pictures="vision" in (shown.capabilities or ()),
            continues=_continues(shown.template or ""),
            queue=redact(self.address),
            small=0 < size < SMALL_BELOW,
            token_probs=True,
            schemas=True,
            one_cache=True,
            self_hosted="general.parameter_count" in (shown.modelinfo or {}),
        )

    def prepare(self, prompt: Prompt, facts: ModelFacts) -> tuple[LLM, dict[str, Any]]:
        # Ollama reloads the model whenever num_ctx changes, so it is fixed for the agent's life.
        options: dict[str, Any] = self.llm.additional_kwargs | {
            "num_ctx": facts.context_window,
            "num_predict": min(prompt.max_tokens or facts.max_output, facts.max_output),
        }
        if prompt.stop:
            options["stop"] = [*options.get("stop", ()), *prompt.stop]
            # A step copies names and numbers from just above, which the default penalty punishes.
            options.setdefault("repeat_penalty", 1.0)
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
        plain = prompt.odds_after is None
        llm._async_client = self._client if plain else _WithTokenProbs(self._client)  # type: ignore[assignment]
        return llm, {"format": prompt.json_schema} if prompt.json_schema else {}

    def observe(self, response: ChatResponse, received: Received, prompt: Prompt) -> None:
        raw: Mapping[str, Any] = response.raw or {}
        if raw.get("done"):
            received.finish_reason = raw.get("done_reason") or "stop"
            received.prompt_tokens = raw.get("prompt_eval_count") or 0
            received.completion_tokens = raw.get("eval_count") or 0
        received.note_token_probs(raw.get("logprobs") or (), prompt)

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
