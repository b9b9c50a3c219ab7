"""Choosing a local model, and getting it into Ollama."""

import re
from collections.abc import Mapping

import ollama
from ollama._types import ModelDetails

from surestep.errors import ServiceError, UsageError
from surestep.models.local import huggingface
from surestep.models.local.ollama_api import connect, show, too_old
from surestep.system.console import note, progress_bar
from surestep.text.formatting import one_line

DEFAULT_MODEL = "qwen3.5:4b"
FALLBACK_MODEL = "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct"
# Below this range a model cannot use tools, and above it a laptop is too slow to pick it unasked.
_SUITABLE = (1e9, 15e9)


class PullError(UsageError):
    """Ollama's registry did not give the model."""


def name_in_ollama(spec: str) -> str:
    provider, _, rest = spec.partition(":")
    if provider.lower() == "hf":
        return huggingface.ollama_name(rest)
    name = rest if provider.lower() == "ollama" else spec
    if not re.fullmatch(r"\w[\w.:/-]*", name, re.ASCII):
        raise UsageError(f'"{name}" is not a model name. Write one such as {DEFAULT_MODEL}.')
    return name


def ensure(url: str, spec: str | None) -> tuple[str, ollama.ShowResponse]:
    """The model's name in Ollama and its description. It is pulled or imported if missing."""
    if spec is None:
        return _default(url)
    name = name_in_ollama(spec)
    if shown := show(url, name):
        return name, shown
    if spec.lower().startswith("hf:"):
        huggingface.import_model(url, spec.partition(":")[2])
    else:
        _pull(url, name)
    if shown := show(url, name):
        return name, shown
    raise ServiceError(f"Ollama fetched {name} but does not list it. Try again.")


def _default(url: str) -> tuple[str, ollama.ShowResponse]:
    if names := suitable_models(url):
        return ensure(url, names[0])
    try:
        return ensure(url, DEFAULT_MODEL)
    except PullError as error:
        note(f"{error}\nUsing {FALLBACK_MODEL} instead.", "yellow")
        return ensure(url, FALLBACK_MODEL)


def installed(
    url: str, headers: Mapping[str, str] | None = None
) -> list[ollama.ListResponse.Model]:
    with connect(url, "list its models", headers=headers) as client:
        return list(client.list().models)


def suitable_models(url: str, smallest: float = _SUITABLE[0]) -> list[str]:
    """The chat models that Ollama has and that run on this machine, best first."""
    ranked = []
    for model in installed(url):
        name, size = model.model or "", parameter_count(model.details)
        # A cloud model would take the question off the machine.
        if name.endswith("cloud") or (size and not smallest <= size <= _SUITABLE[1]):
            continue
        shown = show(url, name)
        abilities = (shown.capabilities or ["completion"]) if shown else []
        if "completion" in abilities:
            ranked.append((name == DEFAULT_MODEL, "tools" in abilities, size, name))
    return [name for *_, name in sorted(ranked, reverse=True)]


def parameter_count(details: ModelDetails | None) -> float:
    """From a size such as "1.7B". It is 0 if Ollama does not say."""
    size = re.fullmatch(r"(\d+(?:\.\d+)?)([KMBT])", (details and details.parameter_size) or "")
    return float(size[1]) * 1000.0 ** ("KMBT".index(size[2]) + 1) if size else 0


def _pull(url: str, name: str) -> None:
    with (
        connect(url, f"pull {name}", timeout=None) as client,
        progress_bar(f"Pulling {name}", in_bytes=True) as update,
    ):
        try:
            for state in client.pull(name, stream=True):
                if state.total:
                    update(total=state.total, completed=state.completed or 0)
        except ollama.ResponseError as error:
            if "no space left" in str(error.error):
                raise
            missing = (
                f"Ollama has no model {name} and cannot pull it ({one_line(str(error.error))})."
            )
            raise PullError(
                too_old(url, name, error)
                or f"{missing}\nCheck the name at https://ollama.com/library, and your network."
            ) from error
