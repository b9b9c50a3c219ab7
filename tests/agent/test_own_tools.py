"""Reading on in a result that was cut, and finding a tool that the shortlist hid."""

import re

import pytest

from helpers import action, scripted
from surestep_tools.common.text import cut

TEXT = " ".join(f"word{number}" for number in range(1200))


@pytest.mark.parametrize("limit", [3000, 100_000])
def test_a_cut_result_is_read_to_its_end_with_one_run_of_its_tool(limit):
    runs = []

    def read() -> str:
        """Read the file."""
        runs.append(1)
        return cut(TEXT, limit)

    agent = scripted([read], action("read"), *[action("read_more")] * 3, "Answer: Done.")
    calls = agent.chat("Read it").calls
    pages = [re.sub(r"… \[cut: .*", "", call.observation) for call in calls if not call.error]
    assert ("".join(pages), runs, calls[-1].error) == (TEXT, [1], "no result is cut there")
    assert ["read_more(" in prompt for prompt in agent.llm.prompts[:2]] == [False, True]


def test_a_hidden_tool_is_found_and_then_shown():
    def weather(city: str) -> str:
        """Give the weather."""
        return "rain"

    def umbrellas() -> int:
        """Count the umbrellas in stock."""
        return 7

    steps = (action("find_tools", need="umbrella stock"), action("umbrellas"), "Answer: 7.")
    agent = scripted([weather, umbrellas], *steps, max_tools=1)
    found, counted = agent.chat("Are we ready for this weather?").calls
    assert ("umbrellas()" in found.observation, counted.result) == (True, 7)
    assert ["find_tools(need" in prompt for prompt in agent.llm.prompts] == [True, False, False]
