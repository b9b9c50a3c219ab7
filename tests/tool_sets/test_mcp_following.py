"""A server's questions, changes to its list, and VS Code's way of naming one."""

import json
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from helpers import action, scripted
from serving import eventually
from surestep_tools import ToolError, mcp_tools
from surestep_tools.mcp import connection

SERVER = [sys.executable, str(Path(__file__).parents[1] / "data/asking_mcp_server.py")]
BOOK = (action("book", day="Monday"), "Answer: ok")


@pytest.fixture(params=["auto", "legacy"])
def tools(request, monkeypatch):
    monkeypatch.setattr(connection, "Client", partial(connection.Client, mode=request.param))
    return mcp_tools(SERVER, seconds=2)


def test_a_server_s_question_goes_to_the_user_who_may_take_their_time(tools):
    def person(question):
        assert (question.message, list(question.form["properties"])) == (
            "How many seats?",
            ["seats"],
        )
        time.sleep(2.2)
        return {"seats": "4"}

    agent = scripted(tools, *BOOK, approve=person, tool_timeout=2)
    assert agent.chat("Book Monday").calls[0].result.startswith("4 on Monday")
    assert "day: A weekday." in agent.llm.prompts[0]
    assert scripted(tools, *BOOK, approve=lambda _: True).chat("Book Monday").calls[0].error
    unasked = scripted(tools, *BOOK).chat("Book Monday").calls[0].error
    assert '"How many seats?", and there was nobody to ask' in unasked


def test_an_agent_follows_the_list_unless_it_was_given_only_a_part_of_it(tools):
    whole, part = scripted(tools, action("unlock"), "Answer: ok"), scripted(tools[:1])
    whole.chat("Unlock it")
    eventually(lambda: [tool.name for tool in whole.tool_schemas] == ["book", "menu"])
    whole.llm.replies += [action("menu"), "Answer: soup"]
    assert whole.chat("What is there?").calls[0].result == "soup"
    assert [tool.name for tool in part.tool_schemas] == ["book"]


def test_vs_code_s_inputs_and_env_file_are_filled_in(monkeypatch):
    entry = {"command": SERVER[0], "args": SERVER[1:], "envFile": "${workspaceFolder}/.env"}
    entry["env"] = {"TOKEN": "${input:api-key}"}
    Path("mcp.json").write_text(json.dumps({"inputs": [], "servers": {"test": entry}}))
    Path(".env").write_text("HOUSE=Rose\n")
    with pytest.raises(ToolError, match="Set the environment variable API_KEY"):
        mcp_tools("mcp.json")
    monkeypatch.setenv("API_KEY", "abc-0123456789")
    agent = scripted(mcp_tools("mcp.json"), *BOOK, approve=lambda _: {"seats": 2})
    assert agent.chat("Book Monday").calls[0].result == "2 on Monday for Rose [redacted]"
