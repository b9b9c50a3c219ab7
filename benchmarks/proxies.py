"""The proxies that a peer can be put behind: surestep's, and forge-guardrails'."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import folders
import llama_server
import peers
from cases import MAX_OUTPUT, MAX_STEPS

NAMES = {"forge": "through forge-guardrails", "surestep": "through surestep"}


def _command(proxy: str, url: str, model: str) -> list[str]:
    if proxy == "surestep":
        limits = ["--max-steps", str(MAX_STEPS), "--max-tokens", str(MAX_OUTPUT)]
        return [sys.executable, "-m", "surestep", "proxy", "-m", f"openai:{model}", *limits]
    # Its guide advises the respond tool for small models, and prompt mode without native calls.
    mode = "native" if llama_server.has_native_calls(url) else "prompt"
    options = ["--backend", "llamaserver", "--backend-capability", mode, "--inject-respond-tool"]
    return [str(peers.PYTHON), "-m", "forge.proxy", "--backend-url", url, *options]


@contextmanager
def before(proxy: str, url: str, model: str) -> Iterator[str]:
    """Start a proxy for the server at `url`, and give its address."""
    own = {"SURESTEP_HOME": str(folders.CACHE / "home"), "OPENAI_API_KEY": "none"}
    environment = os.environ | own | {"OPENAI_BASE_URL": f"{url}/v1"}
    with llama_server.started(f"proxy-{proxy}", _command(proxy, url, model), environment) as base:
        yield base
