import pytest

from helpers import action, scripted
from surestep import tool
from surestep_tools.demo import add, multiply


class Counter:
    def __init__(self):
        self.value = 0

    def read(self, fresh: bool = True):
        return self.value

    def bump(self):
        self.value += 1
        return "ok"

    def noop(self):
        return "ok"


def ran(tools, *steps):
    reply = scripted(tools, *steps, "Answer: done", max_steps=20).chat("Go.")
    return [call.result for call in reply.calls], reply.status


READ, BUMP, NOOP = action("read"), action("bump"), action("noop")


@pytest.mark.parametrize(
    ("steps", "results", "status"),
    [
        ([BUMP, BUMP], ["ok"], "answered"),
        ([BUMP, BUMP, BUMP], ["ok"], "looped"),
        ([f"{BUMP}\n{BUMP}"], ["ok"], "answered"),
        ([READ, action("read", fresh=True)], [0], "answered"),
        ([READ, READ, BUMP, BUMP, READ], [0, "ok", 1], "answered"),
        ([f"{READ}\n{action('read', fresh=False)}", READ], [0, 0], "answered"),
        ([READ, BUMP, READ], [0, "ok", 1], "answered"),
        ([BUMP, READ, BUMP, READ, BUMP, READ], ["ok", 1, "ok", 2, "ok", 3], "answered"),
        ([READ, NOOP] * 3, [0, "ok", 0, "ok"], "looped"),
        ([f"{READ}\n{NOOP}"] * 2, [0, "ok"], "answered"),
    ],
)
def test_repeats_are_skipped_but_reads_stay_fresh(steps, results, status):
    counter = Counter()
    assert ran([counter.read, counter.bump, counter.noop], *steps) == (results, status)


def test_a_cycle_of_read_only_tools_stops_after_one_lap():
    lap = [action("add", a=1, b=2), action("multiply", a=3, b=4)]
    assert ran([add, multiply], *lap * 2) == ([3, 12], "looped")


def test_a_repeatable_tool_runs_every_time():
    rolls = iter([4, 4, 6])

    @tool(repeatable=True)
    def roll():
        return next(rolls)

    assert ran([roll], *[action("roll")] * 3) == ([4, 4, 6], "answered")


def test_a_model_that_never_stops_still_gives_the_results():
    reply = scripted([add], *[action("add", a=20, b=8)] * 9).chat("20 + 8?")
    assert reply.status == "looped"
    assert "add(a=20, b=8) -> 28" in reply.text


def test_out_of_steps_the_model_answers_from_what_it_has():
    agent = scripted([add], action("add", a=1, b=1), action("add", a=2, b=5), "7", max_steps=2)
    reply = agent.chat("Count.")
    assert (reply.text, reply.status) == ("7", "out_of_steps")
    assert "Observation: 7" in agent.llm.prompts[-1]


def test_results_survive_a_failure_of_the_closing_call():
    reply = scripted([add], action("add", a=2, b=5), RuntimeError("gone"), max_steps=1).chat("加")
    assert reply.status == "out_of_steps"
    assert reply.text.startswith("我没能")
    assert "-> 7" in reply.text


def test_a_model_that_writes_only_nonsense_gets_a_plain_ending():
    reply = scripted([add], *["Thought: hmm"] * 4).chat("Hi")
    assert (reply.text, reply.status) == ("I could not work out an answer.", "unreadable")
