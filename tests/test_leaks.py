"""Under the defaults, nothing leaves the machine, or outlives its deletion, unasked."""

import json
from pathlib import Path

import pytest
from prompt_toolkit.history import FileHistory

from fake_tools import Site
from helpers import scripted
from surestep import History, UsageError, load_agent, trace
from surestep.tracing.setup import flush
from surestep_tools import ToolError, openapi_tools


@pytest.mark.parametrize(
    "rest",
    [
        'model = "anthropic:claude-9"',
        'fallback = "OpenAI:gpt-9"',
        'model = "gpt-oss:120b-cloud"',
        'specialists = ["http://127.0.0.1:1"]',
        '[agents.b]\ntools = "web"',
        '[panels.p]\nmembers = ["a", "light"]',
    ],
)
def test_a_config_that_could_send_local_files_away_needs_trust(rest):
    Path("t.csv").write_text("a,n\nx,1\n")
    Path("surestep.toml").write_text(f'[agents.a]\ntools = "tables:t.csv"\n{rest}')
    with pytest.raises(UsageError, match=r"lets what is in .*t\.csv go to"):
        load_agent()


def test_a_config_reads_its_own_folder_freely_and_no_other(ollama):
    Path("project").mkdir()
    for name in ("t.csv", "project/t.csv"):
        Path(name).write_text("a,n\nx,1\n")
    Path("project/surestep.toml").write_text('[agents.a]\ntools = "tables:t.csv"')
    assert load_agent(path="project").tools
    Path("project/surestep.toml").write_text('[agents.a]\ntools = "tables:../t.csv"')
    with pytest.raises(UsageError, match="outside its own folder"):
        load_agent(path="project")


@pytest.mark.parametrize("option", [{"key_env": "KEY"}, {"headers": {"X-Team": "${KEY}"}}])
def test_a_fetched_spec_cannot_choose_who_gets_the_key(site, monkeypatch, option):
    monkeypatch.setenv("KEY", "s3cret-0123456789")
    with Site() as other:
        paths = {"/items": {"get": {}}}
        spec = {"openapi": "3.1.0", "servers": [{"url": other.url}], "paths": paths}
        site.routes["/spec.json"] = json.dumps(spec).encode()
        with pytest.raises(ToolError, match=f'pass base_url="{other.url}"'):
            openapi_tools(f"{site.url}/spec.json", **option)
        assert openapi_tools(f"{site.url}/spec.json")
        openapi_tools(f"{site.url}/spec.json", base_url=other.url, **option)[0].fn()
        assert "s3cret" in str(other.headers)


def test_no_variable_sends_traces_to_langsmith(collector, site, monkeypatch, capsys):
    for name, value in {"TRACING": "true", "API_KEY": "lsv2-0123", "ENDPOINT": site.url}.items():
        monkeypatch.setenv(f"LANGSMITH_{name}", value)
    trace(collector.url)
    scripted([], "Hello.").chat("Hi")
    assert (flush(), bool(collector.spans), site.log) == (True, True, [])
    assert "--langsmith" in capsys.readouterr().err


def test_a_deleted_conversation_leaves_the_repl_s_history_too():
    chat = (history := History()).start(scripted([], "Hello."))
    chat.chat("My secret\nis plums")
    for line in ("before", "My secret\nis plums", "after"):
        FileHistory("home/repl_history").store_string(line)
    history.delete(chat.id)
    assert list(FileHistory("home/repl_history").load_history_strings()) == ["after", "before"]
