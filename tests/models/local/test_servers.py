import hashlib
import io
import platform
import sys
import tarfile
from pathlib import Path

import pytest
import zstandard

from fakes import FakeOllama
from surestep import ServiceError
from surestep.models.local import ollama_install, ollama_server
from surestep.models.local.downloads import download
from surestep.system import daemons

PROGRAM = f"""#!{sys.executable}
import http.server, os
assert "OPENAI_API_KEY" not in os.environ
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
host, port = os.environ["OLLAMA_HOST"].split(":")
http.server.HTTPServer((host, int(port)), Handler).serve_forever()
"""


@pytest.fixture
def nothing_running(monkeypatch, tmp_path):
    monkeypatch.delenv("OLLAMA_HOST")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-servers")


def put_on_path(text):
    Path("ollama").write_text(text)
    Path("ollama").chmod(0o755)


def test_a_running_server_is_used(nothing_running, monkeypatch):
    with FakeOllama() as server:
        monkeypatch.setattr(ollama_server, "USUAL_URL", server.url)
        assert ollama_server.find_or_start() == server.url
    assert daemons.running("ollama") is None


def test_one_on_the_path_is_started_once_on_loopback_and_stop_stops_it(nothing_running, cli):
    put_on_path(PROGRAM)
    url = ollama_server.find_or_start()
    assert ollama_server.find_or_start() == url
    assert url.startswith("http://127.0.0.1:")
    assert "Stopped Ollama." in cli("stop").err
    assert not daemons.answers(url)


def test_a_server_that_dies_at_once_shows_its_last_words(nothing_running):
    put_on_path("#!/bin/sh\necho no such library; exit 1")
    with pytest.raises(ServiceError, match=r"did not start \(no such library\)"):
        ollama_server.find_or_start()


def test_with_none_at_hand_the_release_is_installed_privately(nothing_running, files, monkeypatch):
    packed, entry = io.BytesIO(), tarfile.TarInfo("bin/ollama")
    entry.size, entry.mode = len(PROGRAM), 0o755
    with tarfile.open(fileobj=packed, mode="w") as tar:
        tar.addfile(entry, io.BytesIO(PROGRAM.encode()))
    archive = files.files["/ollama-linux-amd64.tar.zst"] = zstandard.compress(packed.getvalue())
    monkeypatch.setattr(ollama_install, "RELEASE", files.url)
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    files.files["/sha256sum.txt"] = f"{'0' * 64}  ./ollama-linux-amd64.tar.zst\n".encode()
    with pytest.raises(ServiceError, match="does not have the digest"):
        ollama_install.install()
    digest = hashlib.sha256(archive).hexdigest()
    files.files["/sha256sum.txt"] = f"{digest}  ./ollama-linux-amd64.tar.zst\n".encode()
    assert daemons.answers(ollama_server.find_or_start())
    assert ollama_install.install().is_relative_to(Path("home").absolute())
    assert len(files.log) == 4


def test_if_no_source_can_be_reached_both_are_named(nothing_running, monkeypatch, dead_url):
    monkeypatch.setattr(ollama_install, "CHANNEL", f"{dead_url}/conda-forge")
    with pytest.raises(ServiceError, match="from its own site or conda-forge"):
        ollama_server.find_or_start()


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8080", "http://127.0.0.1:8080"),
        ("[::1]:9", "http://[::1]:9"),
        ("https://box/ollama/", "https://box/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert ollama_server.configured_url() == url


def test_an_interrupted_download_carries_on(files):
    files.files["/big"], files.drops = bytes(range(256)) * 64, 3
    with pytest.raises(ServiceError, match="carries on where it stopped"):
        download(f"{files.url}/big", Path("big"))
    assert download(f"{files.url}/big", Path("big")).read_bytes() == files.files["/big"]
    assert files.log[-1][2]["Range"] == "bytes=14336-"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_named(files):
    files.files["/big"] = b"data"
    Path("big.part").symlink_to("/dev/full")
    with pytest.raises(ServiceError, match="the disk is full"):
        download(f"{files.url}/big", Path("big"))
