import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from a2a import helpers, types
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.applications import Starlette

from fakes import Say
from helpers import action, scripted, sent
from serving import eventually, process, running
from surestep import (
    ScriptedLLM,
    ServiceError,
    UsageError,
    build_agent,
    build_panel,
    events,
    load_agent,
    remote_agent,
    trace,
)
from surestep.tracing.setup import flush
from surestep_tools.demo import add

KEY = "server-key-0123456789"
SUM = (action("add", a=20, b=8), "Answer: It is 28.")
ASK = action("maths", task="20+8?")


def maths(*replies, **options):
    return scripted([add], *(replies or SUM), name="maths", description="Sums.", **options)


@pytest.mark.parametrize("path", ["", "/", "/agents/Maths?v=1", "/.well-known/agent-card.json"])
def test_a_remote_reply_has_its_calls_and_receipts(served, path):
    remote = remote_agent(served(maths()) + path)
    *happened, last = remote.stream("20+8?")
    assert (remote.name, remote.purpose, last.reply.text) == ("maths", "Sums.", "It is 28.")
    assert last.reply.calls[0].result == 28
    assert str(last.reply.receipts[0]) == "28 ← add(a=20, b=8)"
    assert [e.call.tool for e in happened if isinstance(e, events.PeerCalled)] == ["add"]


def test_each_conversation_has_its_own_memory_on_any_loop(served, ollama):
    ollama.script(*"abcd")
    remote = remote_agent(served(build_agent()))
    remote.chat("I am Ana")
    asyncio.run(remote.achat("Who?"))
    remote.conversation().chat("Who?")
    remote.reset()
    remote.chat("Who?")
    assert ["I am Ana" in sent(chat) for chat in ollama.chats] == [True, True, False, False]


def test_it_is_a_tool_and_a_member_of_a_panel(served):
    remote = remote_agent(served(maths(*SUM, "Answer: 28")))
    front = scripted([remote], ASK, "Answer: 28")
    assert front.chat("20+8?").calls[0].result == "It is 28."
    assert remote.peer.url in front.to_mermaid()
    result = build_panel([remote, ScriptedLLM("28")], ScriptedLLM("Both say 28.")).ask("20+8?")
    assert (result.answers[0].name, result.agreed) == ("maths", True)


def test_a_dead_peer_is_an_error_that_its_caller_can_report(dead_url, capsys):
    front = scripted([remote_agent(f"{dead_url}/agents/maths")], ASK, "Answer: It is down.")
    assert "warning" in capsys.readouterr().err
    reply = front.chat("20+8?")
    assert (reply.text, "cannot be reached" in reply.calls[0].error) == ("It is down.", True)


def test_a_peer_that_is_killed_midway_is_an_error(ollama):
    with process("serve", "--port", 0) as server:
        remote = remote_agent(server.stdout.readline())
        ollama.script(lambda _: server.kill() or "Answer: late")
        with pytest.raises(ServiceError, match="went away"):
            remote.chat("Hi")


def test_a_peer_s_failure_and_wrong_addresses_are_explained(served, files):
    with pytest.raises(ServiceError, match="no reply left"):
        remote_agent(served(scripted([])), name="x").chat("Hi")
    with pytest.raises(ServiceError, match="Did you mean maths"):
        remote_agent(served(maths()) + "/agents/math").chat("Hi")
    with pytest.raises(ServiceError, match="no A2A agent card"):
        remote_agent(files.url).chat("Hi")
    for wrong in ("", "ftp://host", "http://a b", "http://host:99999", None):
        with pytest.raises(UsageError, match="http://HOST:PORT"):
            remote_agent(wrong)


def test_a_key_is_sent_only_if_given_and_only_to_that_server(served, site, files, monkeypatch):
    monkeypatch.setenv("SURESTEP_API_KEY", KEY)
    url = served(maths())
    with pytest.raises(ServiceError, match="needs a key"):
        remote_agent(url).chat("Hi")
    assert remote_agent(url, api_key=KEY).chat("20+8?").text == "It is 28."
    files.files["/.well-known/agent-card.json"] = {"name": "x", "url": site.url}
    with pytest.raises(UsageError, match="not sent the key"):
        remote_agent(files.url, api_key=KEY).chat("Hi")
    assert not site.log


def test_a_cycle_across_servers_is_refused(served):
    a = scripted([], action("b", task="Go"), "Answer: Refused.", name="a")
    b = scripted(
        [remote_agent(url := served(a))], action("a", task="Back"), "Answer: No.", name="b"
    )
    a.tools = [remote_agent(served(b))]
    assert remote_agent(url).chat("Go").text == "Refused."
    assert "cycle (a -> b -> a)" in b.llm.prompts[-1]


def test_the_step_budget_covers_the_peer(served):
    peer = maths(action("add", a=1, b=1), action("add", a=2, b=2), "Answer: Partly.")
    reply = scripted([remote_agent(served(peer))], ASK, "Answer: So.", max_steps=3).chat("Go")
    assert "ran out of steps" in reply.calls[0].result
    assert reply.status == "out_of_steps"


def test_the_deadline_covers_the_peer(served, ollama):
    ollama.script(SUM[0], Say("Answer: " + "slow " * 500, delay=0.2))
    remote = remote_agent(served(build_agent([add], name="maths")))
    reply = scripted([remote], ASK, "Answer: So.", deadline=4).chat("Go")
    assert "deadline" in reply.calls[0].observation
    assert ollama.hung_up.wait(30)


def test_calls_side_by_side_through_two_servers_are_one_trace(served, collector):
    trace()
    middle = scripted([remote_agent(served(maths()))], ASK, "Answer: 28", name="middle")
    members = [remote_agent(served(middle)), remote_agent(served(scripted([], "28", name="other")))]
    build_panel(members, ScriptedLLM("Same.")).ask("20+8?")
    flush()
    spans = {span.id: span for span in collector.spans}

    def path(span):
        return [*path(spans[span.parent]), span.name] if span.parent else [span.name]

    paths = ["/".join(path(span)) for span in collector.spans]
    assert "panel/middle/middle/maths/maths/maths/add" in paths
    assert "panel/other/other/ScriptedLLM" in paths
    assert len({(span.trace, span.attributes["session.id"]) for span in collector.spans}) == 1


def test_the_config_and_the_command_line_reach_it(served, cli, monkeypatch):
    url = served(maths(*SUM * 4), api_key=KEY)
    monkeypatch.setenv("MATHS_KEY", KEY)
    Path("surestep.toml").write_text(
        f'[agents.front]\nspecialists = "maths"\n'
        f'[agents.maths]\nurl = "{url}"\nkey_env = "MATHS_KEY"'
    )
    assert "gives the environment variable MATHS_KEY" in cli("ask", "Hi").err
    front = load_agent(trust=True, llm=ScriptedLLM(ASK, "Answer: 28"))
    assert front.chat("20+8?").calls[0].result == "It is 28."
    assert cli("ask", "--agent", "maths", "20+8?").out == "It is 28.\n"
    assert "remote tool: add(a=20, b=8) -> 28" in cli("traces").out
    ran = cli("chat", "--agent", served(maths()), stdin="20+8?\n/model\n")
    assert (ran.out, "stay with it" in ran.err) == ("It is 28.\n", True)
    Path("surestep.toml").write_text(f'[agents.maths]\nurl = "{url}"\nmodel = "m"')
    assert "is set where it runs" in cli("ask", "Hi").err


class Stranger(AgentExecutor):
    """An agent written on the SDK alone."""

    def __init__(self):
        self.asked, self.cancelled = [], False

    async def execute(self, context, event_queue):
        self.asked.append(context)
        text, part = context.get_user_input(), helpers.new_text_part
        if text.endswith("message"):
            reply = helpers.new_text_message("A message", context_id=context.context_id)
            await event_queue.enqueue_event(reply)
            return
        if not context.current_task:
            await event_queue.enqueue_event(helpers.new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.start_work(task.new_agent_message([part("Thinking")]))
        if text == "ask back":
            await task.requires_input(task.new_agent_message([part("Which city?")]))
        elif text == "fail":
            await task.failed(task.new_agent_message([part("No licence")]))
        else:
            await asyncio.sleep(600 * (text == "hang"))
            await task.add_artifact([part("Two ")], "a")
            await task.add_artifact([part("pieces")], "a", append=True)
            await task.add_artifact([helpers.new_data_part({"n": 2})], "b")
            await task.complete()

    async def cancel(self, context, event_queue):
        self.cancelled = True


def stranger_at(stack, executor, binding="JSONRPC", streaming=True):
    def make(url):
        interface = {"url": url, "protocol_binding": binding, "protocol_version": "1.0"}
        card = types.AgentCard(
            name="Odd one", supported_interfaces=[interface], capabilities={"streaming": streaming}
        )
        handler = DefaultRequestHandler(executor, InMemoryTaskStore(), card)
        rest = binding == "HTTP+JSON"
        routes = create_rest_routes(handler) if rest else create_jsonrpc_routes(handler, "/")
        return Starlette(routes=[*create_agent_card_routes(card), *routes])

    return remote_agent(stack.enter_context(running(make)))


@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
@pytest.mark.parametrize("streaming", [True, False])
def test_an_agent_that_we_did_not_write(stack, binding, streaming):
    remote = stranger_at(stack, executor := Stranger(), binding, streaming)
    assert remote.chat("message").text == "A message"
    assert remote.chat("ask back").text == "Which city?"
    assert remote.chat("Paris").text == 'Two pieces\n\n{"n": 2}'
    assert executor.asked[1].task_id == executor.asked[2].task_id
    assert len({asked.context_id for asked in executor.asked}) == 1
    with pytest.raises(ServiceError, match="failed: No licence"):
        remote.chat("fail")
    remote.conversation([("user", "I am Ana"), ("assistant", "Hi")]).chat("message")
    assert "I am Ana" in executor.asked[-1].get_user_input()


def test_a_stranger_s_task_is_cancelled_at_the_deadline(stack):
    remote = stranger_at(stack, executor := Stranger())
    reply = scripted([remote], action("Odd_one", task="hang"), deadline=3).chat("Go")
    assert reply.status == "out_of_time"
    eventually(lambda: executor.cancelled)


def test_the_three_process_example_is_one_trace(ollama, collector):
    ollama.script(ASK, action("calculate", expression="20+8"), "Answer: 28", "Answer: It is 28.")
    ollama.script(
        action("weather", task="NY?"), action("get_weather", city="NY"), "20", "It is 20."
    )
    script = Path(__file__).parents[2] / "examples/team/run.py"
    ran = subprocess.run(
        [sys.executable, script, "20+8?", "NY?"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=True,
    )
    assert ran.stdout == "It is 28.\nIt is 20.\n"
    by_name = {span.name: span.trace for span in collector.spans}
    assert len({span.trace for span in collector.spans}) == 2
    assert by_name["get_weather"] == by_name["front"] != by_name["calculate"]


def test_a_peer_s_tokens_count_in_its_caller_s_usage(served, ollama):
    ollama.script(*SUM)
    remote = remote_agent(served(build_agent([add], name="maths")))
    assert scripted([remote], ASK, "Answer: 28").chat("20+8?").usage.prompt_tokens == 200


def test_a_busy_peer_is_asked_again(served):
    started = threading.Event()

    async def slow() -> str:
        started.set()
        await asyncio.sleep(0.7)
        return "done"

    url = served(scripted([slow], action("slow"), "Answer: First.", "Second."), max_turns=1)
    first, second = remote_agent(url), remote_agent(url)
    with ThreadPoolExecutor() as pool:
        pool.submit(first.chat, "Wait")
        assert started.wait(30)
        assert second.chat("Hi").text == "Second."


def test_peers_side_by_side_share_the_steps_that_are_left(served):
    sums = [action("add", a=n, b=1) for n in range(9)]
    names = ("one", "two")
    peers = [remote_agent(served(scripted([add], *sums, name=name))) for name in names]
    both = "\n".join(action(name, task="Count on") for name in names)
    happened = scripted(peers, both, "Answer: Enough.", max_steps=5).stream("Count")
    inner = [event.innermost for event in happened if isinstance(event, events.Nested)]
    assert sum(isinstance(event, events.PeerCalled) for event in inner) == 4
