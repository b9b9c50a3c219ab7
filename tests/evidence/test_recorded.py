"""Real models' completions and judgements, played through the checks.

The files in data/completions are as llama-server gave them to record_completions.py. The replies
are played in order, and a judgement is found by its text.
"""

import json

import pytest

from record_completions import CASES, FOLDER
from surestep import build_agent

# Orders that the model does not carry out. It must then change nothing.
MISSED = {("smollm2", "order in Chinese")}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("model", ["granite", "smollm2"])
def test_only_what_was_asked_for_is_written(judge, room, model, case):
    recorded = json.loads((FOLDER / f"{model}.json").read_bytes())
    judge.recorded = recorded["judgements"]
    judge.script(*recorded["replies"][case])
    message, writes = CASES[case]
    writes = [] if (model, case) in MISSED else writes
    reply = build_agent(room.tools, "small:2b").chat(message)
    assert (room.writes, judge.replies, reply.unsupported) == (writes, [], [])
