"""Agents as MCP tools, through the official client."""

import asyncio
import os
from pathlib import Path

import httpx
import pytest
from mcp import Client, StdioServerParameters, types

from fakes import Fail, Say
from helpers import SURESTEP, action
from serving import eventually, running
from surestep import build_agent, create_app

each_protocol = pytest.mark.parametrize("mode", ["auto", "legacy"])


@pytest.fixture
def url(ollama, room, stack):
    ollama.opine("reads", "scrap(")
    agent = build_agent(room.tools, "plain:8b", name="clerk", confirm_writes="always")
    return f"{stack.enter_context(running(lambda _: create_app(agent)))}/mcp"


def talk(server, mode, conversation, **options):
    async def run():
        async with Client(server, mode=mode, **options) as client:
            return await conversation(client)

    return asyncio.run(run())


def saying(message):
    return lambda client: client.call_tool("clerk", {"message": message})


@each_protocol
@pytest.mark.parametrize("reply", ["accept", "decline", "cancel"])
def test_a_held_write_is_an_elicitation(url, ollama, room, mode, reply):
    asked = []

    async def person(context, params):
        asked.append((params.message, [*room.writes]))
        return types.ElicitResult(action=reply, content={} if reply == "accept" else None)

    ollama.script(action("scrap", sku="BX-20"), "Answer: Very well.")
    result = talk(url, mode, saying("Scrap BX-20"), elicitation_callback=person)
    [(question, before)] = asked
    assert ("BX-20" in question, before, result.content[0].text) == (True, [], "Very well.")
    assert room.writes == [("scrap", "BX-20")] * (reply == "accept")


@each_protocol
def test_with_no_elicitation_it_is_a_question_that_only_its_client_can_settle(
    url, ollama, room, mode
):
    ollama.script(action("scrap", sku="BX-20"), "Answer: Yes what?", "Answer: Done.")

    async def conversation(client):
        held = (await saying("Scrap BX-20")(client)).structured_content
        async with Client(url, mode=mode) as other:
            await saying("yes")(other)
        assert (held["status"], room.writes) == ("waiting", [])
        named = {"conversation": held["conversation"]} if mode == "auto" else {}
        return await client.call_tool("clerk", {"message": "yes", **named})

    changes = talk(url, mode, conversation).structured_content["changes"]
    assert changes == [{"call": 'scrap(sku="BX-20")', "outcome": "done"}]
    assert room.writes == [("scrap", "BX-20")]


def test_a_failure_is_a_tool_s_error_and_the_route_is_guarded(url, ollama):
    ollama.script(Fail(500, {"error": "out of order"}))
    results = [talk(url, "auto", saying(message)) for message in ("Hi", "")]
    assert [result.is_error for result in results] == [True, True]
    assert "out of order" in results[0].content[0].text
    assert httpx.post(url, json={}, headers={"Origin": "http://example.com"}).status_code == 403


def test_over_stdio_what_a_tool_prints_does_not_break_the_stream(ollama):
    Path("t.py").write_text('def shout() -> int:\n    "Count."\n    print("{oops")\n    return 7\n')
    ollama.script(action("shout"), "Answer: 7")
    words = [*SURESTEP[1:], "serve", "--mcp", "-t", "t.py", "-m", "plain:8b", "--name", "clerk"]
    server = StdioServerParameters(command=SURESTEP[0], args=words, env=dict(os.environ))

    async def conversation(client):
        [tool] = (await client.list_tools()).tools
        return tool.name, (await saying("Count them")(client)).content[0].text

    assert talk(server, "auto", conversation) == ("clerk", "7")


def test_a_client_in_a_session_that_leaves_cancels_its_turn(url, ollama):
    ollama.script(Say("Answer: " + "".join(f"w{n} " for n in range(500)), delay=0.05))
    about = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    with httpx.Client(headers={"Accept": "application/json, text/event-stream"}) as http:
        opened = http.post(
            url, json={"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": about}
        )
        http.headers["mcp-session-id"] = opened.headers["mcp-session-id"]
        http.post(url, json={"jsonrpc": "2.0", "method": "notifications/initialized"})
        call = {"method": "tools/call", "params": {"name": "clerk", "arguments": {"message": "Hi"}}}
        with http.stream("POST", url, json={"jsonrpc": "2.0", "id": 2, **call}):
            eventually(lambda: ollama.chats)
    assert ollama.hung_up.wait(10)
