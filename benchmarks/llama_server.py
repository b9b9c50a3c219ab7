"""The llama-server that the models run on."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

import folders
from cases import CONTEXT

MODELS = {"smollm2": "SmolLM2 1.7B", "granite": "Granite 3.3 2B", "smollm3": "SmolLM3 3B"}
_START_SECONDS = 300
_SLOTS = 4  # llama-server's default.


def is_up(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", timeout=30, trust_env=False).is_success
    except httpx.TransportError:
        return False


def environment(url: str, home: Path = folders.CACHE / "home") -> dict[str, str]:
    """For surestep to use this server, and nothing of the user's, such as a key."""
    return {"SURESTEP_HOME": str(home), "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "none"}


def has_native_calls(url: str) -> bool:
    """Whether the chat template can both show tools and write out calls to them."""
    properties = httpx.get(f"{url}/props", timeout=30, trust_env=False).json()
    abilities = properties.get("chat_template_caps", {})
    return all(abilities.get(name, True) for name in ("supports_tools", "supports_tool_calls"))


@contextmanager
def serving(model: str, jobs: int) -> Iterator[str]:
    """Start a server with at least a slot for each job, and give its address."""
    program, weights = folders.MODELS / "bin/llama-server", folders.MODELS / f"{model}.gguf"
    for path in (program, weights):
        if not path.exists():
            raise SystemExit(f"error: {path} is missing.\nRun `make models`, or pass --url.")
    slots = max(jobs, _SLOTS)
    command = [str(program), "-m", str(weights), "--jinja", "--reasoning", "off"]
    command += ["-c", str(CONTEXT * slots), "-np", str(slots)]
    command += ["--flash-attn", "off"]  # On a CPU it slows writing down.
    with started(f"llama-server-{model}", command) as url:
        yield url


@contextmanager
def started(name: str, command: list[str], env: dict[str, str] | None = None) -> Iterator[str]:
    """Run a server that takes --host and --port and has /health, and give its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*command, "--host", "127.0.0.1", "--port", str(port)]
    url, log = f"http://127.0.0.1:{port}", folders.CACHE / f"{name}.log"
    log.parent.mkdir(exist_ok=True)
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=env) as server,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not is_up(url):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"error: {name} did not start. See {log}.")
                time.sleep(0.2)
            yield url
        finally:
            server.kill()
