"""The proxies that a peer can be put behind: surestep's, and forge-guardrails'.

As a script, this is `surestep proxy` with the benchmark's limits and kept replies.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import llama_server
import peers
import replies
from cases import MAX_STEPS
from surestep import build_agent
from surestep.proxy.app import create_proxy
from surestep.server import app

NAMES = {"forge": "through forge-guardrails", "surestep": "through surestep"}


def _command(proxy: str, url: str, model: str, *, cache: bool) -> list[str]:
    if proxy == "surestep":
        return [sys.executable, __file__, model, *["--reuse"] * cache]
    # Its guide advises the respond tool for small models, and prompt mode without native calls.
    mode = "native" if llama_server.has_native_calls(url) else "prompt"
    options = ["--backend", "llamaserver", "--backend-capability", mode, "--inject-respond-tool"]
    return [str(peers.PYTHON), "-m", "forge.proxy", "--backend-url", url, *options]


@contextmanager
def before(proxy: str, url: str, model: str, *, cache: bool) -> Iterator[str]:
    """Start a proxy for the server at `url`, and give its address."""
    environment = os.environ | llama_server.environment(url)
    command = _command(proxy, url, model, cache=cache)
    with llama_server.started(f"proxy-{proxy}", command, environment) as base:
        yield base


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("model")
    parser.add_argument("--reuse", action="store_true")
    parser.add_argument("--host")
    parser.add_argument("--port", type=int)
    args = parser.parse_args()
    agent = build_agent([], f"openai:{args.model}", examples=False, max_steps=MAX_STEPS)
    replies.cap_and_keep(agent, args.model, reuse=args.reuse)
    app.run(create_proxy(agent), app.listen(args.host, args.port), 0, lambda: None)


if __name__ == "__main__":
    main()
