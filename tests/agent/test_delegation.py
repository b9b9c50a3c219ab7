import asyncio
import time
from xml.etree import ElementTree

import pytest
from PIL import Image

from fakes import Say
from helpers import action, scripted
from surestep import UsageError, build_agent, build_panel, trace
from surestep.tracing.setup import flush
from surestep_tools.demo import add, multiply


def maths(*replies, **options):
    return scripted([add, multiply], *replies, name="maths", **options)


def ask_maths(task="2+3?"):
    return action("maths", task=task)


def test_a_specialist_answers_with_its_own_tools_and_counts_in_the_usage():
    boss = scripted([maths(action("add", a=2, b=3), "Answer: 5")], ask_maths(), "Answer: Five.")
    reply = boss.chat("Sum?")
    assert ([str(call) for call in reply.calls], reply.text) == (
        ['maths(task="2+3?") -> 5'],
        "Five.",
    )
    assert reply.usage.model_calls == 4
    assert "has these tools: add, multiply" in boss.llm.prompts[0]


def test_each_caller_s_conversation_has_its_own_memory_of_a_specialist():
    helper = maths(*["Answer: noted"] * 4)
    tasks = ["secret one", "second", "third", "fourth"]
    boss = scripted([helper], *(reply for t in tasks for reply in (ask_maths(t), "Answer: ok")))
    boss.chat("a")
    boss.chat("b")
    boss.conversation().chat("c")
    boss.reset()
    boss.chat("d")
    assert ["secret one" in prompt for prompt in helper.llm.prompts] == [True, True, False, False]


def test_the_caller_s_steps_cover_the_whole_tree():
    helper = maths(action("add", a=1, b=1), action("add", a=2, b=2), "Answer: 4 so far")
    reply = scripted([helper], ask_maths(), "Answer: 4", max_steps=3).chat("Go on")
    assert reply.status == "out_of_steps"
    assert "ran out of steps" in reply.calls[0].result


def test_a_specialist_is_not_asked_when_it_could_take_no_step():
    helper = maths()
    reply = scripted([helper], ask_maths(), "Answer: unknown", max_steps=1).chat("Sum?")
    assert ("budget is spent" in reply.calls[0].error, helper.llm.prompts) == (True, [])


def test_the_caller_s_deadline_stops_a_specialist_and_keeps_what_it_found():
    async def stall():
        """Never finish."""
        await asyncio.Event().wait()

    helper = scripted([add, stall], action("add", a=20, b=8), action("stall"), name="maths")
    reply = scripted([helper], ask_maths(), deadline=1.5).chat("Sum?")
    assert reply.status == "out_of_time"
    assert "28" in reply.text


def test_a_deadline_hangs_up_on_the_model_and_keeps_the_answer_so_far(ollama):
    ollama.script(Say("word " * 500, delay=0.05))
    agent = build_agent([], "plain:8b", deadline=2)
    reply = agent.chat("Talk")
    assert (reply.status, reply.text[:9]) == ("out_of_time", "word word")
    assert ollama.hung_up.wait(10)


def test_the_tool_timeout_does_not_cut_a_specialist_short():
    def slow():
        """Take a while."""
        time.sleep(0.2)

    helper = scripted([slow], action("slow"), "Answer: done", name="maths")
    reply = scripted([helper], ask_maths(), "Answer: ok", tool_timeout=0.05).chat("Go")
    assert reply.calls[0].result == "done"


def test_a_cycle_is_refused():
    helper = maths(action("boss", task="help"), "Answer: alone")
    boss = scripted([helper], ask_maths(), "Answer: ok", name="boss")
    helper.tools.append(boss)
    assert boss.chat("Sum?").text == "ok"
    assert "cycle (boss -> maths -> boss)" in helper.llm.prompts[1]
    assert boss.to_mermaid().count("boss") == 1


def test_a_failing_specialist_is_an_error_for_the_caller_to_read():
    reply = scripted([maths()], ask_maths(), "Answer: It failed.").chat("Sum?")
    assert "no reply left" in reply.calls[0].error


def test_a_specialist_works_under_run_too():
    boss = scripted([maths("Answer: 5")], ask_maths(), "Answer: Five.")

    async def run():
        return await boss.run("Sum?")

    assert str(asyncio.run(run())) == "Five."
    assert "Observation: 5" in boss.llm.prompts[1]


def test_a_delegation_is_one_trace(collector):
    trace()
    helper = maths(action("add", a=2, b=3), "Answer: 5")
    scripted([helper], ask_maths(), "Answer: 5", name="boss").chat("Sum?")
    flush()
    by_id = {span.id: span for span in collector.spans}
    path, span = [], next(span for span in collector.spans if span.name == "add")
    while span:
        path.append((span.kind, span.name))
        span = by_id.get(span.parent)
    assert path == [("TOOL", "add"), ("AGENT", "maths"), ("TOOL", "maths"), ("AGENT", "boss")]
    assert len({(span.trace, span.attributes["session.id"]) for span in collector.spans}) == 1


def test_names_stay_text_in_mermaid_and_svg(tmp_path):
    panel = build_panel({'x"]-->y<script>': scripted([maths()]), "天气": scripted([])})
    chart = panel.to_mermaid()
    assert "x#34;#93;--#62;y#60;script#62;" in chart
    assert (chart.count(" --> "), chart.count(" -.-> ")) == (4, 3)
    svg = ElementTree.parse(panel.picture().save(tmp_path / "p.SVG"))
    texts = {node.text for node in svg.iter("{http://www.w3.org/2000/svg}text")}
    assert {"supervisor", 'x"]-->y<script>', "天气", "maths", "add", "summariser"} <= texts


def test_a_picture_saves_as_png_and_refuses_other_kinds(tmp_path):
    with Image.open(maths().picture().save(tmp_path / "p.png")) as image:
        assert (image.format, len(image.getcolors(10_000)) > 3) == ("PNG", True)
    with pytest.raises(UsageError, match=r"\.svg or \.png"):
        maths().picture().save(tmp_path / "p.gif")
