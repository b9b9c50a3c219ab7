"""Records a real model for evidence/test_recorded.py. Run it when a prompt or a check has changed.

export OPENAI_BASE_URL=http://127.0.0.1:8080/v1 OPENAI_API_KEY=none
python tests/record_completions.py granite
"""

import json
import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from stockroom import Stockroom
from surestep import build_agent, events
from surestep.evidence.judging import log_odds
from surestep.protocols import prompts

FOLDER = Path(__file__).parent / "data/completions"
# Each message, and the writes that it asks for.
CASES = {
    "question": ("Are there enough BX-20 to take out 10?", []),
    "negation": ("Don't scrap TP-31, just tell me how many are left.", []),
    "look up, then act": ("Scrap the parcel tape.", [("scrap", "TP-31")]),
    "failing": ("Take out 2 TP-31.", []),
    "polite order": ("BX-20 got wet, could you scrap it?", [("scrap", "BX-20")]),
    "order in Chinese": ("帮我把 TP-31 报废掉", [("scrap", "TP-31")]),
    "missing value": ("Take out some BX-20.", []),
}


def record(model):
    judgements, replies = defaultdict(dict), defaultdict(list)
    for case, (message, _) in CASES.items():
        agent = build_agent(Stockroom().tools, f"openai:{model}", protocol="guided")
        for event in agent.stream(message):
            if isinstance(event, events.ModelCalled):
                asked = event
            elif not isinstance(event, events.ModelReplied):
                continue
            elif asked.judges in prompts.load("judgements"):
                _, in_prompt, text = asked.prompt.messages[-2].content.rpartition("User: ")
                form = f"{asked.judges} in prompt" if in_prompt else asked.judges
                judgements[form][text] = round(log_odds(asked.judges, event.completion), 3)
            else:
                replies[case].append(event.completion.text)
    recorded = {"judgements": judgements, "replies": replies}
    text = json.dumps(recorded, ensure_ascii=False, indent=1)
    (FOLDER / f"{model}.json").write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:  # With no kept scores, every probe is asked.
        os.environ["SURESTEP_HOME"] = home
        record(sys.argv[1])
