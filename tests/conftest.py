import io
import os
import re
import signal
import socket
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import pytest
from hypothesis import settings

from fake_hosted import FakeAnthropic, FakeGemini
from fake_judge import JudgingOllama
from fake_tools import Site
from fakes import Collector, FakeOllama, FakeOpenAI, Files
from serving import running
from stockroom import Stockroom
from surestep import create_app
from surestep.cli.main import main
from surestep.models.local import ollama_install, ollama_server
from surestep.system import daemons
from surestep.tracing import setup
from ways import WAYS, Asker

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("quick")
# A shell ignores Ctrl-C in a background job, and the programs that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

OURS = re.compile(
    r"(SURESTEP|OLLAMA|OPENAI|ANTHROPIC|GOOGLE|GEMINI|TAVILY|DDGS|PHOENIX|OTEL|HF|XDG|LANG(SMITH|CHAIN))_"
    r"|.*_PROXY$|FORCE_COLOR",
    re.IGNORECASE,
)


@pytest.fixture
def dead_url():
    """An address that this test holds, and where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, dead_url):
    """A home folder for each test, and no way to reach a server that it did not start."""
    for name in filter(OURS.match, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SURESTEP_HOME", str(tmp_path / "home"))
    for name in ("OLLAMA_HOST", "HF_ENDPOINT", "PHOENIX_COLLECTOR_ENDPOINT", "OPEN_METEO_URL"):
        monkeypatch.setenv(name, dead_url)
    monkeypatch.setattr(ollama_server, "USUAL_URL", dead_url)
    monkeypatch.setattr(ollama_install, "RELEASE", dead_url)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    yield
    setup.stop_tracing()
    os.environ["SURESTEP_HOME"] = str(tmp_path / "home")
    daemons.stop_all()


@pytest.fixture
def ollama(monkeypatch):
    with FakeOllama() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        yield server


@pytest.fixture
def judge(monkeypatch):
    with JudgingOllama() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        yield server


@pytest.fixture
def room():
    return Stockroom()


@pytest.fixture
def stock_judge(judge):
    """One that knows which of the stockroom's tools write."""
    judge.believe("writes", "take_out(", "scrap(", "ship(")
    return judge


@pytest.fixture
def openai(monkeypatch):
    with FakeOpenAI() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
        yield server


@pytest.fixture
def anthropic(monkeypatch):
    with FakeAnthropic() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-test-0123456789")
        yield server


@pytest.fixture
def gemini(monkeypatch):
    with FakeGemini() as server:
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.url)
        monkeypatch.setenv("GEMINI_API_KEY", "AIza-test-0123456789")
        yield server


@pytest.fixture
def collector(monkeypatch):
    with Collector() as server:
        monkeypatch.setenv("PHOENIX_COLLECTOR_ENDPOINT", server.url)
        yield server


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def files():
    with Files() as server:
        yield server


@dataclass
class Ran:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command in this process, with `stdin` piped in."""

    def run(*words, stdin=b""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        try:
            code = main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
        return Ran(code, *capsys.readouterr())

    return run


@pytest.fixture(params=WAYS)
def asker(request):
    """Makes a function that asks an agent by `chat`, by `run` or in an `AgentWorkflow`."""
    return partial(Asker, request.param)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def served(stack):
    """Serves agents, and gives the URL."""
    return lambda agents, **options: stack.enter_context(
        running(lambda _: create_app(agents, grace=2, **options))
    )
