import json
import subprocess

import pytest

from fakes import Collector
from helpers import SURESTEP, action, scripted
from surestep import History, UsageError, trace
from surestep.tracing.setup import flush
from surestep_tools.demo import add

SUM = (action("add", a=20, b=8), "Answer: It is 28, or 29.")


def test_the_tree_shows_each_prompt_reply_call_and_cost(cli, ollama):
    ollama.script(*SUM)
    asked = cli("ask", "-t", "demo", "20+8? \x1b[2J[bold]")
    assert ("28 ← add(a=20, b=8)" in asked.err, "gave: 29" in asked.err) == (True, True)
    tree = cli("traces", "1", "--full").out
    parts = [
        "\\x1b[2J[bold]",
        "system: Answer",
        "100 tokens in",
        "reply: Action: add",
        "result: 28",
    ]
    assert [part for part in [*parts, "no source: 29"] if part not in tree] == []
    assert json.loads(cli("traces", "--json").out)["answer"] == "It is 28, or 29."
    assert "no saved turn 7" in cli("traces", "7").err


def test_panels_and_specialists_are_branches(cli, ollama):
    helper = scripted([], "Five.", name="maths")
    History().start(scripted([helper], action("maths", task="2+3?"), "Answer: 5")).chat("Sum?")
    assert "agent maths" in cli("traces").out
    ollama.script("Yes.", "Yes.", "Both say yes.")
    cli("panel", "Is it?", "-m", "plain:8b,plain:8b")
    assert "agent summariser" in cli("traces").out
    assert History().find().title == "Sum?"


def test_open_sends_an_untraced_turn_once(cli, ollama, collector):
    ollama.script(*SUM)
    cli("ask", "-t", "demo", "20+8?")
    urls = [cli("traces", "--open").out.strip() for _ in range(2)]
    assert urls == [f"{collector.url}/redirects/traces/{collector.spans[0].trace}"] * 2
    assert [span.kind for span in collector.spans] == ["LLM", "TOOL", "LLM", "AGENT"]
    recorded = json.loads(collector.spans[-1].attributes["metadata"])
    assert (recorded["receipts"], recorded["unsupported"]) == (["28 ← add(a=20, b=8)"], ["29"])


def test_open_says_so_if_phoenix_is_down(cli, ollama):
    ollama.script("Hello.")
    cli("ask", "Hi")
    assert "did not take the turn" in cli("traces", "--open").err
    assert History().turn().trace_url is None


@pytest.mark.parametrize("prefix", ["LANGSMITH", "LANGCHAIN"])
def test_langsmith_gets_spans_only_when_it_is_switched_on(collector, monkeypatch, prefix):
    with Collector() as langsmith:
        for name, value in {
            "API_KEY": "ls-012345678",
            "ENDPOINT": langsmith.url,
            "PROJECT": "p",
        }.items():
            monkeypatch.setenv(f"{prefix}_{name}", value)
        for is_on in (False, True):
            trace(langsmith=is_on)
            scripted([], "Hello.").chat("Hi")
            flush()
    assert (len(collector.spans), len(langsmith.spans)) == (4, 2)
    path, _, headers = langsmith.log[0]
    headers = {name.lower(): value for name, value in headers.items()}
    assert path == "/otel/v1/traces"
    assert (headers["x-api-key"], headers["langsmith-project"]) == ("ls-012345678", "p")
    assert "ls-012345678" not in str(collector.log)


def test_langsmith_without_a_key_is_an_error():
    with pytest.raises(UsageError, match="LANGSMITH_API_KEY"):
        trace(langsmith=True)


@pytest.mark.parametrize("by_variable", [True, False])
def test_content_can_be_kept_out_of_traces(collector, monkeypatch, by_variable):
    def look(word: str):
        """Look up private things."""
        raise KeyError(word)

    monkeypatch.setenv("SURESTEP_HIDE_CONTENT", str(by_variable))
    trace(content=by_variable)
    replies = (action("private_tool"), action("look", word="private"), "Answer: private 12")
    helper = scripted([look], *replies, name="helper", instructions="private")
    scripted([helper], action("helper", task="private"), "Answer: private").chat("private")
    flush()
    assert b"private" not in collector.raw
    assert {"helper", "look"} <= {span.name for span in collector.spans}


def test_content_stays_hidden_when_a_conversation_is_carried_on(cli, ollama, collector):
    ollama.script("one", "two")
    cli("ask", "--hide-content", "private")
    cli("ask", "--continue", "--trace", "More")
    flush()
    assert (len(collector.spans), b"private" in collector.raw) == (2, False)


@pytest.mark.parametrize(
    "command", ["traces --json", "traces", "history export --json", "history search 28 --json"]
)
def test_a_fresh_process_reads_what_another_saved(command):
    History().start(scripted([add], *SUM)).chat("20+8?")
    assert b"It is 28" in subprocess.check_output([*SURESTEP, *command.split()])
