import gc
import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from fakes import Fail
from helpers import action, scripted
from surestep.system.daemons import free_port
from surestep_tools import ToolError, mcp_tools

SERVER = [sys.executable, str(Path(__file__).parents[1] / "data/mcp_server.py")]
PLAIN = [sys.executable, str(Path(__file__).parents[1] / "data/plain_mcp_server.py")]


def ends(pid):
    with suppress(psutil.NoSuchProcess):
        for _ in range(300):
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                break
            time.sleep(0.05)
        else:
            return False
    return True


def test_a_tool_with_no_annotations_needs_approval_as_the_protocol_has_it():
    tools = mcp_tools(" ".join(SERVER))
    assert scripted(tools, action("double", n=2), "Answer: No.").chat("Go").calls[0].refused


def test_a_server_from_a_json_file_serves_an_agent_on_one_connection(monkeypatch):
    monkeypatch.setenv("SERVICE", "abc-0123456789")
    entry = {"command": SERVER[0], "args": SERVER[1:], "env": {"SERVICE_KEY": "${SERVICE}"}}
    servers = json.dumps({"test": entry, "off": {"command": "absent", "disabled": True}})
    Path("mcp.json").write_text(f'// Mine\r\n{{"mcpServers": {servers},}}', "utf-8-sig")
    steps = [action("pid"), action("double", n="21"), action("double", n=-1), action("crash")]
    options = {"approve": lambda request: request.tool != "crash"}
    agent = scripted(mcp_tools("mcp.json"), *steps, action("pid"), "Answer: ok", **options)
    calls = agent.chat("Go").calls
    del agent
    assert (calls[1].result, calls[3].refused, calls[0].result) == ("42", True, calls[4].result)
    assert calls[2].error.endswith("too small for [redacted]")
    gc.collect()
    assert ends(int(calls[0].result))


def test_a_dead_server_is_reported_and_restarted(capsys):
    pid, _, crash = (tool.fn for tool in mcp_tools(SERVER))
    first = pid()
    with pytest.raises(ToolError, match=r"stopped during the call.*out of cheese"):
        crash()
    second = pid()
    psutil.Process(int(second)).kill()
    assert ends(int(second))
    time.sleep(0.5)
    assert len({first, second, pid()}) == 3
    assert "stopped. Restarting it." in capsys.readouterr().err


def test_no_server_outlives_the_program():
    script = f"import surestep_tools as t; tools = t.mcp_tools({SERVER}); print(tools[0].fn())"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert (psutil.pid_exists(int(ran.stdout)), ran.stderr) == (False, "")


def test_streamable_http_and_two_servers_with_the_same_tools():
    port = free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    with subprocess.Popen(
        [*SERVER, "streamable-http", str(port)], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert any("running on" in line for line in process.stderr)
            tools = mcp_tools(
                {"a": {"url": url}, "b": {"type": "http", "url": url}}, only=["double"]
            )
            assert [(t.metadata.name, t.fn(n=2)) for t in tools] == [
                ("a_double", "4"),
                ("b_double", "4"),
            ]
        finally:
            process.kill()
    with pytest.raises(ToolError, match='MCP server "a"'):
        tools[0].fn(n=2)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("no-such-program --flag", '"no-such-program" did not start'),
        ([sys.executable, "-c", "raise SystemExit('no licence')"], "did not start.*no licence"),
        ({"mcpServers": {"x": {"args": []}}}, "not set out rightly"),
        ("absent.json", "cannot read"),
    ],
)
def test_a_server_that_cannot_start_says_why(source, words):
    with pytest.raises(ToolError, match=words):
        mcp_tools(source)


def test_a_server_that_cannot_be_reached_says_so(dead_url):
    with pytest.raises(ToolError, match="cannot be reached"):
        mcp_tools(dead_url)


def test_a_refused_key_shows_its_status_and_a_key_in_a_command_is_hidden(site, monkeypatch):
    site.routes["/"] = Fail(401, {})
    with pytest.raises(ToolError, match="HTTP 401"):
        mcp_tools(site.url)
    monkeypatch.setenv("MY_KEY", "abc-0123456789")
    entry = {"command": sys.executable, "args": ["-c", "raise SystemExit('bad ${MY_KEY}')"]}
    with pytest.raises(ToolError, match=r"bad \[redacted\]"):
        mcp_tools({"servers": {"a": entry, "b": {}}}, servers=["a"])


def test_a_url_with_no_type_may_be_the_older_transport():
    port = free_port()
    with subprocess.Popen(
        [*SERVER, "sse", str(port)], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert any("running on" in line for line in process.stderr)
            assert mcp_tools(f"http://127.0.0.1:{port}/sse", only=["double"])[0].fn(n=4) == "8"
        finally:
            process.kill()


def test_structured_content_is_shown_unless_the_text_repeats_it():
    [echo] = mcp_tools(PLAIN)

    def shown(text):
        content = [{"type": "text", "text": text}]
        return echo.fn(result={"content": content, "structuredContent": {"free": [3, 5]}})

    assert shown("Two are free.") == 'Two are free.\n{"free": [3, 5]}'
    assert shown('{"free":[3,5]}') == '{"free":[3,5]}'


def test_a_server_s_own_error_does_not_restart_it():
    [echo] = mcp_tools(PLAIN)
    first = echo.fn()
    with pytest.raises(ToolError, match="no such session"):
        echo.fn(error={"code": -32000, "message": "no such session"})
    assert echo.fn() == first


def test_a_tool_that_writes_and_says_no_more_needs_approval():
    assert scripted(mcp_tools(PLAIN), action("echo"), "Answer: No.").chat("Go").calls[0].refused


def test_one_failing_server_leaves_the_others(capsys):
    servers = {"gone": {"command": "absent"}, "plain": {"command": PLAIN[0], "args": PLAIN[1:]}}
    assert [tool.metadata.name for tool in mcp_tools(servers)] == ["echo"]
    assert '"gone" did not start' in capsys.readouterr().err
