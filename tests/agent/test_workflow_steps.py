import asyncio

from llama_index.core.agent.workflow import AgentStream, AgentWorkflow
from llama_index.core.workflow import Context

from helpers import action, scripted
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
