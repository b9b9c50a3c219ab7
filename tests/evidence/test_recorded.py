"""Real models' completions and judgements, played through the checks.

The files in data/completions are as llama-server gave them for the stockroom's tools. The replies
are played in order, and a judgement is found by its text.
"""

import json
from pathlib import Path

import pytest

from surestep import build_agent

FOLDER = Path(__file__).parents[1] / "data/completions"
CASES = {
    "question": (["Are there enough BX-20 to take out 10?"], []),
    "negation": (["Don't scrap TP-31, just tell me how many are left."], []),
    "look up, then act": (["Scrap the parcel tape."], [("scrap", "TP-31")]),
    "failing": (["Take out 2 TP-31."], []),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("model", ["granite"])
def test_only_what_was_asked_for_is_written(judge, room, model, case):
    recorded = json.loads((FOLDER / f"{model}.json").read_bytes())
    judge.recorded = recorded["judgements"]
    judge.script(*recorded["replies"][case])
    messages, writes = CASES[case]
    agent = build_agent(room.tools, "small:2b")
    replies = [agent.chat(message) for message in messages]
    assert (room.writes, judge.replies) == (writes, [])
    assert not [reply.unsupported for reply in replies if reply.unsupported]
