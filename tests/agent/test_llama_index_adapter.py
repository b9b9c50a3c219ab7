import asyncio
import inspect
import json
import re
import threading

import pytest
from llama_index.core.agent.workflow import AgentStream, AgentWorkflow
from llama_index.core.agent.workflow import ReActAgent as Stock
from llama_index.core.memory import Memory
from llama_index.core.workflow import Context, Event, HumanResponseEvent, InputRequiredEvent

from helpers import action, scripted
from surestep import UsageError
from surestep.agent.llama_index_adapter import WorkflowAgent
from surestep_tools.demo import add


def run(agent, *questions):
    async def work():
        context = Context(agent)
        return [await agent.run(question, ctx=context) for question in questions]

    return asyncio.run(work())


def test_run_checks_arguments_and_remembers():
    agent = scripted([add], action("add", a="2", b="3"), "Answer: 5", "Answer: Yes")
    first, second = run(agent, "2+3?", "Sure?")
    assert (str(first), str(second)) == ("5", "Yes")
    assert first.tool_calls[0].tool_output.raw_output == 5
    assert "2+3?" in agent.llm.prompts[-1]


def test_run_streams_the_answer():
    async def work():
        handler = scripted([add], "Thought: Easy.\nAnswer: Hello there").run("Hi")
        return [e.delta async for e in handler.stream_events() if isinstance(e, AgentStream)]

    assert "".join(asyncio.run(work())) == "Hello there"


def test_run_ends_with_an_answer_beyond_llama_index_s_own_cap():
    steps = [action("add", a=n, b=1) for n in range(22)]
    [output] = run(scripted([add], *steps, "Enough", max_steps=22), "Count.")
    assert str(output) == "Enough"
    assert output.response.additional_kwargs["status"] == "out_of_steps"


def test_a_cancelled_run_does_not_leak_into_the_next():
    started = asyncio.Event()

    async def stall():
        started.set()
        await asyncio.Event().wait()

    agent = scripted([stall], action("stall"), "Fresh")

    async def work():
        context = Context(agent)
        handler = agent.run("Abandoned", ctx=context)
        await started.wait()
        await handler.cancel_run()
        return await agent.run("Next", ctx=context)

    assert str(asyncio.run(work())) == "Fresh"
    assert "Action: stall" not in agent.llm.prompts[-1]


def test_agents_hand_off_inside_an_agent_workflow():
    handoff = action("handoff", to_agent="maths", reason="a sum")
    front = scripted([], handoff, name="front", description="Greets.")
    maths = scripted([add], action("add", a=2, b=3), "5", name="maths", description="Adds.")
    [output] = run(AgentWorkflow([front, maths], root_agent="front"), "2+3?")
    assert (str(output), output.current_agent_name) == ("5", "maths")
    assert "2+3?" in maths.llm.prompts[0]


class Progress(Event):
    share: float


async def export(ctx: Context) -> str:
    ctx.write_event_to_stream(Progress(share=0.5))
    return "written"


async def confirm(ctx: Context) -> str:
    asking = InputRequiredEvent(prefix="Sure?")
    return (await ctx.wait_for_event(HumanResponseEvent, asking, "sure")).response


def test_a_tool_s_events_reach_the_stream_of_run_and_of_chat():
    agent = scripted([export], *[action("export"), "Done."] * 2)

    async def work():
        return [e.share async for e in agent.run("Go.").stream_events() if type(e) is Progress]

    assert asyncio.run(work()) == [0.5]
    seen = [event for event in agent.stream("Go.") if event.type.startswith("tool_")]
    assert [event.type for event in seen] == ["tool_started", "tool_progress", "tool_finished"]
    assert (seen[1].name, seen[1].data) == ("Progress", {"share": 0.5})


@pytest.mark.parametrize("saved", [False, True])
def test_a_tool_waits_for_a_person_even_through_a_saved_context(saved):
    agent = scripted([confirm], action("confirm"), "Done.")

    async def work():
        handler = agent.run("Go.")
        async for event in handler.stream_events():
            if isinstance(event, InputRequiredEvent):
                break
        if saved:
            data = json.dumps(handler.ctx.to_dict())
            await handler.cancel_run()
            handler = agent.run(ctx=Context.from_dict(agent, json.loads(data)))
        handler.ctx.send_event(HumanResponseEvent(response="yes, do"))
        return await handler

    assert str(asyncio.run(work())) == "Done."
    assert "Observation: yes, do" in agent.llm.prompts[-1]


@pytest.mark.parametrize("in_a_workflow", [False, True])
def test_two_calls_that_wait_in_a_saved_context_each_run_once(in_a_workflow):
    paid = []

    async def pay(ctx: Context, to: str):
        await ctx.wait_for_event(HumanResponseEvent, InputRequiredEvent(), to, {"user_name": to})
        paid.append(to)

    async def work():
        agent = scripted([pay], f"{action('pay', to='A')}\n{action('pay', to='B')}", "Done.")
        runner = AgentWorkflow([agent]) if in_a_workflow else agent
        handler, waiting = runner.run("Pay."), 0
        async for event in handler.stream_events():
            if (waiting := waiting + isinstance(event, InputRequiredEvent)) == 2:
                break
        data = handler.ctx.to_dict()
        await handler.cancel_run()
        handler = runner.run(ctx=Context.from_dict(runner, data))
        for name in "AB":
            handler.ctx.send_event(HumanResponseEvent(response="yes", user_name=name))
        return str(await handler)

    assert [asyncio.run(work()) for _ in range(10)] == ["Done."] * 10
    assert sorted(paid) == ["A"] * 10 + ["B"] * 10


def test_what_cannot_work_is_refused_by_name():
    assert (
        "wait_for_event" in scripted([confirm], action("confirm"), "No.").chat("Go").calls[0].error
    )
    with pytest.raises(UsageError, match=r"workflow.run\(memory="):
        run(AgentWorkflow([scripted([], memory=Memory.from_defaults())]), "Hi")
    with pytest.raises(UsageError, match="react_header"):
        scripted([], protocol="native").update_prompts({"react_header": "Be a pirate."})
    with pytest.raises(UsageError, match='no prompt "system"'):
        scripted([]).update_prompts({"system": "Be a pirate."})


def test_more_calls_run_at_once_than_llama_index_s_four():
    everyone = threading.Barrier(9)

    def meet(n: int):
        return everyone.wait(60) >= 0

    reply = scripted([meet], "\n".join(action("meet", n=n) for n in range(9)), "Met.").chat("Go.")
    assert [call.result for call in reply.calls] == [True] * 9


def test_reset_empties_the_memory_and_another_conversation_does_not_share_it():
    agent = scripted([], "Hello, Mei.", "Who?", "Who?", memory=Memory.from_defaults())
    agent.chat("I am Mei.")
    agent.conversation().chat("Who am I?")
    agent.reset()
    agent.chat("Who am I?")
    assert ["Mei" in prompt for prompt in agent.llm.prompts] == [True, False, False]


def test_llama_index_still_has_the_private_parts_that_the_adapter_overrides():
    private = {name for name in vars(WorkflowAgent) if re.fullmatch("_[a-z_]*[a-z]", name)}
    overridden = {name for name in private if inspect.isroutine(getattr(Stock, name, None))}
    assert overridden == {"_get_steps", "_init_context", "_update_prompts"}
    agent = scripted([])
    assert agent._get_steps().keys() == Stock._get_steps(agent).keys()


def test_the_workflow_keeps_the_keys_that_the_adapter_reads():
    async def keys(ctx: Context):
        return [key for key, _ in (await ctx.store.get_state()).items()]

    [output] = run(AgentWorkflow([scripted([keys], action("keys"), "Ok.")]), "Go.")
    read = {"agents", "memory", "user_msg_str", "num_iterations", "max_iterations"}
    assert read <= set(output.tool_calls[0].tool_output.raw_output)
