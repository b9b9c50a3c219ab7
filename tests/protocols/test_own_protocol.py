"""The manual's protocol runs as it is written."""

import re
from pathlib import Path

from helpers import scripted
from surestep_tools.demo import add

PAGE = Path(__file__).parents[2] / "docs/models.md"


def test_a_protocol_made_of_the_exported_names_takes_a_turn():
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1], names)
    agent = scripted([add], "add(a=1, b=2)", "It is 3.", protocol=names["Terse"]())
    reply = agent.chat("1+2?")
    assert (reply.text, reply.calls[0].result) == ("It is 3.", 3)
    assert "add(a=1, b=2) -> 3" in agent.llm.prompts[-1]
