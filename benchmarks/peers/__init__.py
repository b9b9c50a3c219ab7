"""Other frameworks on the same conversations and server, in an environment of their own."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import folders
from records import Record

NAMES = {
    "stock": "stock LlamaIndex",
    "function-agent": "LlamaIndex's FunctionAgent",
    "langgraph": "LangGraph",
    "pydantic-ai": "pydantic-ai",
    "forge": "forge-guardrails",
}
CLIENTS = ("function-agent", "langgraph", "pydantic-ai")
"""Those that can go through a proxy."""
_ENVIRONMENT = folders.CACHE / "peers"
PYTHON = _ENVIRONMENT / "bin/python"


def install() -> None:
    if not PYTHON.exists():
        # forge-guardrails needs 3.12 or later.
        _uv("venv", "--no-project", "--python", "3.12", _ENVIRONMENT)
    _uv("pip", "install", "--python", PYTHON, "-r", Path(__file__).with_name("requirements.txt"))


def _uv(*arguments: str | Path) -> None:
    if not shutil.which("uv") or subprocess.call(["uv", "--quiet", *arguments]):
        raise SystemExit("error: the peers could not be installed. They need uv and Python 3.12.")


def run(
    peer: str, url: str, base: str, model: str, folder: Path, ids: Sequence[str]
) -> Iterator[Record]:
    command = [str(PYTHON), "-m", "peers.run_peer", peer, url, base, model, str(folder), *ids]
    # What a peer prints could quote an unread conversation, so it stays off the screen.
    log = folders.CACHE / f"peer-{peer}.log"
    environment = os.environ | {"PYTHONUTF8": "1"}
    with (
        log.open("a") as errors,
        subprocess.Popen(
            command, cwd=folders.HERE, env=environment, stdout=subprocess.PIPE, stderr=errors
        ) as child,
    ):
        try:
            yield from map(Record.model_validate_json, child.stdout or ())
            if child.wait():
                raise SystemExit(f"error: {NAMES[peer]} stopped. The cause ends {log}.")
        finally:
            child.kill()
