import asyncio
from functools import partial
from pathlib import Path

import pexpect
import pytest
from llama_index.core.tools import FunctionTool

from helpers import SURESTEP, action, scripted, sent
from surestep import Approval, tool
from surestep_tools.demo import add

TOOLS = '''
from surestep import tool

@tool(needs_approval=True)
def pay(to: str):
    """Pay someone."""
    open("paid", "a").write(to)
'''


@pytest.fixture
def pay():
    @tool(needs_approval=True)
    def pay(to: str):
        """Pay someone."""
        pay.paid.append(to)

    pay.paid = []
    return pay


async def later(_):
    return True


@pytest.mark.parametrize(
    ("approve", "told"),
    [
        (lambda _: True, None),
        (later, None),
        (None, "nobody to ask"),
        (lambda _: False, "did not approve"),
        (lambda _: 1, "did not approve"),
        (lambda _: "too much", "did not approve it: too much"),
        (lambda _: 1 / 0, "ZeroDivisionError"),
    ],
)
@pytest.mark.parametrize("way", ["chat", "run"])
def test_only_a_clear_yes_runs_the_call(pay, approve, told, way):
    agent = scripted([pay], action("pay", to="Ann"), "Answer: ok", approve=approve)

    async def run():
        await agent.run("Pay Ann")

    agent.chat("Pay Ann") if way == "chat" else asyncio.run(run())
    assert pay.paid == ([] if told else ["Ann"])
    assert (told or "(no output)") in agent.llm.prompts[1]


def test_a_wrapper_does_not_shed_the_need_for_approval(pay):
    wrapped = FunctionTool.from_defaults(partial(pay, "Ann"), name="pay", description="Pay")
    assert scripted([wrapped], action("pay"), "Answer: ok").chat("Go").calls[0].refused
    assert pay.paid == []


def test_the_other_calls_of_a_step_still_run(pay):
    both = f"{action('pay', to='Ann')}\n{action('add', a=1, b=2)}"
    calls = scripted([pay, add], both, "Answer: ok").chat("Go").calls
    assert [(call.tool, bool(call.error)) for call in calls] == [("pay", True), ("add", False)]


def test_always_lasts_for_one_conversation(pay):
    asked = []
    replies = [reply for to in "ABC" for reply in (action("pay", to=to), "Answer: ok")]
    agent = scripted([pay], *replies, approve=lambda r: asked.append(str(r)) or Approval.ALWAYS)
    agent.chat("A")
    agent.chat("B")
    agent.conversation().chat("C")
    assert (asked, pay.paid) == (['pay(to="A")', 'pay(to="C")'], ["A", "B", "C"])


def test_a_specialist_asks_through_its_caller(pay):
    clerk = scripted([pay], action("pay", to="Ann"), "Answer: paid", name="clerk")
    scripted([clerk], action("clerk", task="Pay"), "Answer: ok", approve=lambda _: True).chat("Go")
    assert pay.paid == ["Ann"]


def test_a_pipe_cannot_approve(cli, ollama):
    Path("t.py").write_text(TOOLS)
    ollama.script(action("pay", to="Ann"), "Answer: no", "Answer: what?")
    assert "nobody to ask" in cli("-t", "t.py", stdin="Pay\ny\n").err
    assert not Path("paid").exists()


def test_the_repl_shows_the_call_and_takes_no_ctrl_c_yes_and_always(ollama, monkeypatch):
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")
    Path("t.py").write_text(TOOLS)
    ollama.script(action("pay", to="A\x1b[2J"), action("pay", to="B"))
    ollama.script(*(action("pay", to=to) for to in "CDE"), "Answer: Finished.")
    repl = pexpect.spawn(SURESTEP[0], [*SURESTEP[1:], "-t", "t.py"], encoding="utf-8", timeout=90)
    repl.expect_exact("Ctrl-C stops a turn")
    repl.sendline("Pay")
    repl.expect_exact('pay(to="A\\u001b[2J")')
    repl.expect_exact("= no: ")
    repl.sendline("n wrong person")
    repl.expect_exact("= no: ")
    repl.sendintr()
    repl.expect_exact("Stopped")
    repl.sendline("Pay")
    for answer in ("Y", "a"):
        repl.expect_exact("= no: ")
        repl.sendline(answer)
    repl.expect_exact("model calls")
    repl.close(force=True)
    assert Path("paid").read_text() == "CDE"
    assert "did not approve it: wrong person" in sent(ollama.chats[1])
