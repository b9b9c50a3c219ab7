"""A look-up of something that nobody named."""

import pytest

from helpers import action
from surestep import build_agent, tool
from surestep.text.formatting import call_text


@tool(read_only=True)
def tides(port: str) -> str:
    """Get the tides. Takes a port such as Dover."""
    return f"High water at {port} is at noon."


@tool(read_only=True)
def home(boat: str) -> str:
    """Get a boat's home port."""
    return "Brest"


def calls(message, *tools):
    return [call_text(c.tool, c.args) for c in build_agent(tools, "local:8b").chat(message).calls]


@pytest.mark.parametrize("blind_to", [set(), {"gives"}])
def test_it_is_asked_for(judge, blind_to):
    judge.blind_to = blind_to
    judge.script(action("tides", port="Dover"), "Answer: Which port?")
    reply = build_agent([tides], "local:8b").chat("What are the tides?")
    assert (reply.text, reply.calls) == ("Which port?", [])


@pytest.mark.parametrize("blind_to", [set(), {"gives"}])
@pytest.mark.parametrize("message", ["青岛什么时候涨潮", "Tides at Tsingtao?"])
def test_a_name_in_other_words_is_no_guess(judge, message, blind_to):
    judge.blind_to = blind_to
    judge.believe("gives")
    judge.script(action("tides", port="Qingdao"), "Answer: 中午 at noon", "Answer: 中午涨潮。")
    assert calls(message, tides) == ['tides(port="Qingdao")']


def test_a_tool_that_gives_it_is_tried_first(judge):
    judge.script(action("tides", port="Dover"), action("home", boat="Tern"))
    judge.script(action("tides", port="Brest"), "Answer: At noon.")
    found = calls("What are the tides where the Tern lives?", tides, home)
    assert found == ['home(boat="Tern")', 'tides(port="Brest")']


def test_a_name_that_was_given_costs_no_judgement(judge):
    judge.script(action("tides", port="Brest, France"), "Answer: At noon.")
    assert calls("Tides at Brest?", tides)
    assert "gives" not in dict(judge.questions)
