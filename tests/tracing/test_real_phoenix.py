import sys
import time
from pathlib import Path

import httpx

from helpers import action, scripted
from surestep import History, trace
from surestep.system import daemons
from surestep.tracing import phoenix
from surestep.tracing.setup import flush
from surestep_tools.demo import add


def test_spans_made_while_phoenix_starts_are_read_back_from_it(monkeypatch):
    monkeypatch.delenv("PHOENIX_COLLECTOR_ENDPOINT")
    monkeypatch.setattr(phoenix, "_USUAL_PORT", 0)
    url = trace()
    chat = (history := History()).start(scripted([add], action("add", a=20, b=8), "Answer: 28"))
    reply = chat.chat("20+8 plums?")
    assert flush()

    spans, deadline = [], time.monotonic() + 60
    while len(spans) < 4 and time.monotonic() < deadline:
        time.sleep(0.3)
        spans = httpx.get(f"{url}/v1/projects/surestep/spans", timeout=30).json().get("data", [])
    assert sorted(span["span_kind"] for span in spans) == ["AGENT", "LLM", "LLM", "TOOL"]
    [root] = [span for span in spans if span["parent_id"] is None]
    assert root["attributes"]["output.value"] == "28"
    assert reply.trace_url.endswith(root["context"]["trace_id"])

    sockets = daemons.running("phoenix").process().net_connections()
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
    assert "phoenix" not in sys.modules

    history.delete(chat.id)
    assert httpx.get(f"{url}/v1/projects/surestep/spans", timeout=30).json()["data"] == []
    assert not any(b"plums" in file.read_bytes() for file in Path("home/phoenix").glob("*.db*"))
