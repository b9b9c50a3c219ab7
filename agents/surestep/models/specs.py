"""From a model spec to a LlamaIndex LLM, and from that to a `Model`."""

import os
import sys

from llama_index.core.llms import LLM

from surestep.errors import UsageError
from surestep.models.base import Model
from surestep.models.providers import needing_extra
from surestep.models.recorded import RecordedLLM, RecordedModel

_FORMS = "Write NAME or ollama:NAME, hf:REPO, openai:ID, anthropic:ID or gemini:ID."


def resolve_llm(spec: str | LLM | None, context_window: int | None = None) -> LLM:
    """The LLM for a spec. Whatever it needs is started or fetched now."""
    if isinstance(spec, LLM):
        if context_window:
            raise UsageError("context_window goes with a model spec. Set it on your LLM instead.")
        return spec
    if not isinstance(spec, str | None):
        raise UsageError(f"{spec!r:.60} is not a model. Pass a spec or a LlamaIndex LLM. {_FORMS}")
    spec = (spec or os.environ.get("SURESTEP_MODEL", "")).strip()
    provider, colon, name = spec.partition(":")
    provider = provider.lower() if colon else ""
    if colon and not name:
        raise UsageError(f'the model spec "{spec}" names no model. {_FORMS}')
    # Each provider's package takes up to a second to import, so only the one in use is loaded.
    if provider == "openai":
        from surestep.models.openai import openai_llm

        return openai_llm(name, context_window)
    if provider == "anthropic":
        with needing_extra(provider):
            from surestep.models.anthropic import anthropic_llm

        return anthropic_llm(name, context_window)
    if provider == "gemini":
        with needing_extra(provider):
            from surestep.models.gemini import gemini_llm

        return gemini_llm(name, context_window)
    from surestep.models.ollama import get_local_ollama

    options = {"context_window": context_window} if context_window else {}
    return get_local_ollama(spec or None, **options)


def _is_a(llm: LLM, package: str, name: str) -> bool:
    module = sys.modules.get(f"llama_index.llms.{package}")
    return module is not None and isinstance(llm, getattr(module, name))


def model_for(llm: LLM, *, streaming: bool = True) -> Model:
    kind: type[Model] = RecordedModel if isinstance(llm, RecordedLLM) else Model
    if _is_a(llm, "ollama", "Ollama"):
        from surestep.models.ollama import OllamaModel

        kind = OllamaModel
    elif _is_a(llm, "openai", "OpenAI"):
        from surestep.models.compatible import CompatibleModel
        from surestep.models.openai import OpenAIModel, is_compatible

        kind = CompatibleModel if is_compatible(llm) else OpenAIModel
    elif _is_a(llm, "anthropic", "Anthropic"):
        from surestep.models.anthropic import AnthropicModel

        kind = AnthropicModel
    elif _is_a(llm, "google_genai", "GoogleGenAI"):
        from surestep.models.gemini import GeminiModel

        kind = GeminiModel
    return kind(llm, streaming=streaming)
