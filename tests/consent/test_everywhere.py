"""A held write among agents, over the network and at the command line."""

import json
from pathlib import Path

import httpx
import openai
import pexpect
import pytest

from helpers import SURESTEP, action
from office import Large
from serving import running
from surestep import History, Runs, Worker, build_agent, build_panel, remote_agent
from surestep.consent import held_turns
from surestep.proxy.app import create_proxy
from surestep.tools.options import ToolOptions

ORDER, PAID = "Pay Lee's invoice", [("pay", "INV-7", 40)]
STEPS = (action("find", client="Lee"), action("pay", invoice_id="INV-7", amount=40))
TOOLS = '''
from surestep import tool

@tool(read_only=True)
def find(client: str):
    """Search the invoices."""
    return [{"id": "INV-7", "total": 40}, {"id": "INV-8", "total": 55}]

@tool(read_only=False)
def pay(invoice_id: str, amount: int):
    """Pay an invoice."""
    open("paid", "a").write(f"{invoice_id} {amount};")
'''


def boss(clerk, *replies):
    return build_agent([clerk], Large(replies=[action("clerk", task=ORDER), *replies]))


@pytest.fixture(params=["local", "remote", "panel"])
def clerk(request, picking, served):
    if request.param == "panel":
        return build_panel([picking("Answer: Paid."), picking("Answer: Paid.")], name="clerk")
    agent = picking("Answer: Paid.", name="clerk")
    return agent if request.param == "local" else remote_agent(served(agent))


def test_a_panel_and_a_remote_agent_are_confirmed_as_an_agent_is(clerk, office):
    assert [held.args["amount"] for held in clerk.chat(ORDER).pending] == [40]
    assert [change.args["amount"] for change in clerk.confirm(amount=30).changes] == [30]
    assert office.writes == [("pay", "INV-7", 30)]


def test_a_specialist_s_write_holds_its_caller_even_over_a_restart(clerk, office):
    reply = History().named(boss(clerk), "ann").chat("See to Lee")
    assert (reply.status, reply.pending[0].tool, office.writes) == ("waiting", "pay", [])
    held_turns._turns.clear()
    again = build_agent([clerk], Large(replies=["Answer: Done."]))
    reply = History().named(again, "ann").chat("yes")
    assert (reply.text, [c.tool for c in reply.changes], office.writes) == ("Done.", ["pay"], PAID)


def test_a_calling_model_cannot_say_yes(clerk, office):
    agent = boss(clerk, action("clerk", task="yes"))
    agent.chat("See to Lee")
    agent.chat("What do you think?")
    assert office.writes == []


def test_a_write_that_every_member_of_a_panel_makes_is_made_once(office):
    members = [office.agent(action("pay", invoice_id="INV-7"), "Answer: Paid.") for _ in range(3)]
    assert len(build_panel(members).ask("Pay INV-7").changes) == len(office.writes) == 1


@pytest.mark.parametrize("stream", [False, True])
def test_under_serve_the_next_message_settles_it_once_and_for_that_client_alone(
    picking, office, served, stream
):
    agent = picking(*STEPS, name="clerk")
    sdk = openai.OpenAI(base_url=f"{served(agent)}/v1", api_key="x")

    def ask(*said):
        sides = ("user", "assistant") * 2
        messages = [{"role": r, "content": c} for r, c in zip(sides, said, strict=False)]
        done = sdk.chat.completions.create(model="clerk", messages=messages, stream=stream)
        if stream:
            return "".join(chunk.choices[0].delta.content or "" for chunk in done)
        return done.choices[0].message.content

    ours, theirs = ask(ORDER), ask(ORDER)
    held_turns._turns.clear()
    ask(ORDER, theirs, "no")
    assert (ours != theirs, office.writes) == (True, [])
    ask(ORDER, ours, "yes")
    assert "had its reply already" in ask(ORDER, ours, "yes")
    assert office.writes == PAID


def test_over_a2a_the_task_asks_for_input_and_goes_on(picking, office, served):
    url = served(picking("Answer: Paid."))

    def send(text, **ids):
        message = {"messageId": text, "role": "ROLE_USER", "parts": [{"text": text}], **ids}
        body = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
        return httpx.post(url, json=body, headers={"A2A-Version": "1.0"}).json()["result"]["task"]

    task = send(ORDER)
    assert task["status"]["state"] == "TASK_STATE_INPUT_REQUIRED"
    task = send("yes", taskId=task["id"], contextId=task["contextId"])
    assert (task["status"]["state"], office.writes) == ("TASK_STATE_COMPLETED", PAID)


@pytest.mark.parametrize(("word", "handed"), [("yes", ["find", "pay"]), ("no", ["find"])])
def test_the_proxy_hands_a_held_write_over_only_after_a_yes(stack, office, word, handed):
    llm = Large(replies=["\n".join(STEPS), "Answer: Over."])
    declared = {"pay": ToolOptions(read_only=False)}
    app = create_proxy(build_agent([], llm, confirm_writes="always"), declared=declared)
    sdk = openai.OpenAI(base_url=f"{stack.enter_context(running(lambda _: app))}/v1", api_key="x")
    tools = [{"type": "function", "function": t.native} for t in office.agent().tool_schemas]
    messages, made, answers = [], [], []
    for said in ("Pay 40 on INV-7", word):
        messages.append({"role": "user", "content": said})
        while messages[-1]["role"] != "assistant":
            done = sdk.chat.completions.create(model="m", messages=messages, tools=tools)
            messages.append(done.choices[0].message.model_dump(exclude_none=True))
            for call in done.choices[0].message.tool_calls or ():
                made.append(call.function.name)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": "ok"})
        answers.append(messages[-1]["content"])
    assert ("Shall I go ahead?" in answers[0], answers[1], made) == (True, "Over.", handed)


@pytest.mark.parametrize("approved", [True, False])
def test_a_durable_run_waits_with_the_preview(picking, office, approved):
    with Runs() as runs, Worker(picking("Answer: Over.")):
        run = runs.wait(runs.submit(ORDER), 60)
        assert (run.status, "client Lee" in str(run.pending[0])) == ("waiting", True)
        run = runs.wait(runs.approve(run) if approved else runs.deny(run), 60)
    assert (run.answer, office.writes) == ("Over.", PAID * approved)


@pytest.fixture
def paid():
    Path("t.py").write_text(TOOLS)
    Path("paid").touch()
    return Path("paid").read_text


def test_ask_exits_with_3_and_a_later_yes_runs_it(cli, ollama, paid):
    ollama.script(*STEPS, "Answer: Paid.")
    assert (cli("ask", "-t", "t.py", ORDER).code, paid()) == (3, "")
    assert 'Changed: pay(invoice_id="INV-7", amount=40)' in cli("ask", "-c", "yes").err
    assert paid() == "INV-7 40;"


def test_the_flag_and_the_config_set_it(cli, ollama, paid):
    ollama.script(*STEPS, "Answer: Paid.", STEPS[1])
    assert cli("ask", "-t", "t.py", "--confirm-writes", "Never", ORDER).code == 0
    Path("surestep.toml").write_text('[agents.a]\ntools = "t.py"\nconfirm_writes = "always"')
    assert cli("ask", "--trust", "Pay 40 on INV-7").code == 3
    Path("surestep.toml").write_text('[agents.a]\nconfirm_writes = "allways"')
    assert "always" in cli("ask", "Hi").err.partition("allways")[2]


def test_eval_confirms_what_a_task_expects_and_counts_the_questions(cli, ollama, paid):
    tasks = ({"question": ORDER, "calls": f'pay(invoice_id="INV-{n}")'} for n in (7, 8))
    Path("tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    ollama.script(*[*STEPS, "Answer: Over."] * 2)
    [result] = json.loads(cli("eval", "tasks.jsonl", "-t", "t.py", "--json").out)["results"]
    assert (result["right"], result["questions"], paid()) == (1, 2, "INV-7 40;")


def test_the_repl_takes_one_key_for_no_a_rival_an_edit_and_yes(ollama, paid, monkeypatch):
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")
    ollama.script(*[*STEPS, "Answer: Over."] * 4)
    repl = pexpect.spawn(SURESTEP[0], [*SURESTEP[1:], "-t", "t.py"], encoding="utf-8", timeout=90)
    repl.expect_exact("Ctrl-C stops a turn")
    for key in "n1ey":
        repl.sendline(ORDER)
        repl.expect_exact("instead:")
        repl.send(key)
        for name, typed in (("invoice_id:", "\r"), ("amount:", "\x7f2\r")) if key == "e" else ():
            repl.expect_exact(name)
            repl.send(typed)
        repl.expect_exact("Over.")
        repl.expect_exact("model call")
    repl.close(force=True)
    assert paid() == "INV-8 55;INV-7 42;INV-7 40;"


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize(
    ("message", "number", "options", "runs"),
    [
        ("Pay INV-7", "INV-7", {}, True),
        ("Pay INV-7", "INV-7", {"confirm_writes": "always"}, False),
        ("Pay INV-7 if it is due", "INV-7", {}, False),
        (ORDER, "INV-9", {}, False),
    ],
)
def test_a_specialist_inherits_its_caller_s_doubts(
    office, served, remote, message, number, options, runs
):
    pay = action("pay", invoice_id=number)
    clerk = office.agent(pay, "Answer: Paid.", pay, name="clerk")
    tasks = (action("clerk", task=f"{verb} {number}") for verb in ("Pay", "Please pay"))
    tools = [office.tools[0], remote_agent(served(clerk)) if remote else clerk]
    assert build_agent(tools, Large(replies=[STEPS[0], *tasks]), **options).chat(message).pending
    assert len(office.writes) == runs


def test_a_write_that_one_member_made_and_another_held_is_not_made_again(office):
    pay = action("pay", invoice_id="INV-7")
    panel = build_panel([office.agent(pay), office.agent(pay, opinions={"ordered": ""})])
    assert panel.ask("Pay INV-7").pending
    panel.confirm()
    assert len(office.writes) == 1
