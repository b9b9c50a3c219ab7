import os
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from fakes import Server
from serving import eventually
from surestep.models.local import ollama_install
from surestep.system import daemons

INSTALLED = Path(__file__).parents[2] / ".ollama"


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    """The address of an Ollama of its own, and its folder. `make test-ollama` installs it."""
    program = shutil.which("ollama") or ollama_install._program(INSTALLED / "ollama/program")
    folder, address = tmp_path_factory.mktemp("ollama"), f"127.0.0.1:{daemons.free_port()}"
    settings = {"HOME": str(folder), "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [program, "serve"], env=settings | {"PATH": os.defpath}, stdout=log, stderr=log
        ) as server,
    ):
        try:
            eventually(lambda: daemons.answers(f"http://{address}/api/version"))
            yield f"http://{address}", folder
        finally:
            server.terminate()


class Between(Server):
    """Passes requests on to the real Ollama. Each chat goes to the next model of the script."""

    def __init__(self, real_url):
        super().__init__()
        self.real_url, self.prompts = real_url, []

    def _send(self, http, **content):
        return httpx.request(http.command, self.real_url + http.path, timeout=60, **content)

    def handle(self, http):
        if http.path == "/api/chat" and not http.body.get("_debug_render_only"):
            rendered = self._send(http, json=http.body | {"_debug_render_only": True})
            self.prompts.append(rendered.json()["_debug_info"]["rendered_template"])
            reply = self._send(http, json=http.body | {"model": self.replies.pop(0)})
        else:
            reply = self._send(http, content=http.raw)
        http.send(reply.content, reply.status_code)


@pytest.fixture
def between(real, monkeypatch):
    with Between(real[0]) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        yield server
