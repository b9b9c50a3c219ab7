"""Finding an Ollama server, or starting one."""

import os
import shutil

import httpx
from ollama._client import _parse_host

from surestep.errors import ServiceError, UsageError
from surestep.system import daemons
from surestep.system.console import note
from surestep.system.home import home

USUAL_URL = "http://127.0.0.1:11434"
_PROBE = "/api/version"


def configured_url() -> str | None:
    """OLLAMA_HOST as a URL that a client can use."""
    if not (host := os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")):
        return None
    try:
        url = httpx.URL(_parse_host(host))
    except (ValueError, httpx.InvalidURL) as error:
        raise UsageError(f'OLLAMA_HOST is "{host}". Write it as HOST:PORT, or unset it.') from error
    # These tell a server to listen everywhere, and are no address to call.
    return str(url.copy_with(host="127.0.0.1") if url.host in ("0.0.0.0", "::") else url)  # noqa: S104


def no_server(url: str) -> ServiceError:
    address = url.removeprefix("http://")
    if url == configured_url():
        return ServiceError(
            f"no Ollama server answers at {address} (from OLLAMA_HOST).\n"
            "Start it with `ollama serve`, or unset OLLAMA_HOST to let surestep start one."
        )
    return ServiceError(
        f"no Ollama server answers at {address}.\n"
        "Start it with `ollama serve`, or run surestep again to let it start one."
    )


def find() -> str | None:
    """The server that would be used, if none has to be started. OLLAMA_HOST is not checked."""
    if url := configured_url():
        return url
    if daemons.answers(USUAL_URL + _PROBE):
        return USUAL_URL
    if ours := daemons.running("ollama"):
        ours.wait_until_ready(_PROBE, 60)
        return ours.url
    return None


def find_or_start() -> str:
    if url := find():
        return url
    settings = {"OLLAMA_NO_CLOUD": "1"}
    if not (program := shutil.which("ollama")):
        from surestep.models.local.ollama_install import install

        installed = install()
        program = str(installed)
        if (installed.parents[1] / "conda-meta").exists():
            # That build runs on the CPU, where flash attention only slows it down.
            settings["OLLAMA_FLASH_ATTENTION"] = os.environ.get("OLLAMA_FLASH_ATTENTION", "0")
        # Ollama keeps its models and key pair under the home folder.
        settings |= dict.fromkeys(("HOME", "USERPROFILE"), str(home("ollama")))
    # Not the usual port, which has to stay free for an Ollama that the user starts later.
    daemon = daemons.start(
        "ollama",
        lambda port: ([program, "serve"], settings | {"OLLAMA_HOST": f"127.0.0.1:{port}"}),
    )
    daemon.wait_until_ready(_PROBE, 60)
    note(f"Started Ollama at {daemon.url}. `surestep stop` stops it.")
    return daemon.url
