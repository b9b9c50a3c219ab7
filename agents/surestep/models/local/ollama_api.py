"""Talking to an Ollama server about its models."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import httpx
import ollama
from pydantic import ValidationError

from surestep.errors import ServiceError
from surestep.models.local.ollama_server import no_server
from surestep.models.providers import PROVIDERS
from surestep.text.formatting import one_line
from surestep_tools.common.http import certificates


@contextmanager
def connect(
    url: str, doing: str, *, timeout: float | None = 30, headers: Mapping[str, str] | None = None
) -> Iterator[ollama.Client]:
    """A client whose failures become errors that say what it was `doing`."""
    try:
        with ollama.Client(
            url, timeout=httpx.Timeout(timeout, connect=5), headers=headers, verify=certificates()
        ) as client:
            yield client
    except (ConnectionError, httpx.TransportError, json.JSONDecodeError, ValidationError) as error:
        raise no_server(url) from error
    except ollama.ResponseError as error:
        cause = one_line(str(error.error))
        if "no space left" in cause:
            raise ServiceError(
                f"Ollama's disk is full, so it could not {doing}.\nFree some space and try again."
            ) from error
        raise ServiceError(
            f"Ollama at {url} could not {doing}: {cause}.\nCheck the model and the server's log."
        ) from error


def show(
    url: str, name: str, headers: Mapping[str, str] | None = None
) -> ollama.ShowResponse | None:
    """What Ollama knows of a model, or None if it does not have it."""
    with connect(url, f"describe {name}", headers=headers) as client:
        try:
            return client.show(name)
        except ollama.ResponseError as error:
            if error.status_code != httpx.codes.NOT_FOUND:
                raise
    return None


def version(url: str, headers: Mapping[str, str] | None = None) -> tuple[int, ...]:
    """Empty if it does not say."""
    with suppress(httpx.HTTPError, LookupError, TypeError, ValueError):
        reply = httpx.get(f"{url.rstrip('/')}/api/version", headers=headers, verify=certificates())
        return tuple(map(int, re.findall(r"\d+", reply.json()["version"])[:3]))
    return ()


def too_old(url: str, name: str, error: Exception) -> str:
    """What to say, if the error means that the model needs a later Ollama."""
    is_refused = getattr(error, "status_code", 0) == httpx.codes.PRECONDITION_FAILED
    if not (is_refused or re.search(PROVIDERS["ollama"]["too_old"], str(error))):
        return ""
    own = " ".join(filter(None, ["Ollama", ".".join(map(str, version(url)))]))
    return (
        f"{own} at {url} is too old for {name}.\n"
        "Update it from https://ollama.com/download, or choose an earlier model."
    )
