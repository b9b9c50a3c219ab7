import asyncio

import pytest
from llama_index.core.agent import workflow
from llama_index.core.llms import ChatMessage
from llama_index.core.tools import FunctionTool

from fakes import Say
from helpers import action, scripted, sent
from surestep import ReActAgent, ScriptedLLM, SurestepError, UsageError, build_agent, events
from surestep_tools.demo import add, multiply

CHAIN = (
    "Thought: Brackets first.\n" + action("multiply", a=2, b=4),
    action("add", a=20, b=8),
    "Answer: It is 28.",
)


def test_a_turn_gives_the_answer_its_calls_and_its_cost():
    reply = scripted([multiply, add], *CHAIN).chat("What is 20+(2*4)?")
    assert str(reply) == reply.text == reply.response == "It is 28."
    assert repr(reply.calls) == "[multiply(a=2, b=4) -> 8, add(a=20, b=8) -> 28]"
    assert (reply.status, reply.usage.model_calls) == ("answered", 3)


def test_the_removed_llama_index_api_works(capsys):
    tools = [FunctionTool.from_defaults(fn=fn) for fn in (multiply, add)]
    llm = ScriptedLLM(*CHAIN)
    agent = ReActAgent.from_tools(
        tools, llm=llm, verbose=True, max_iterations=5, context="Be brief."
    )
    assert isinstance(agent, workflow.ReActAgent)
    assert agent.chat("Sum?").response == "It is 28."
    assert llm.prompts[0].startswith("system: Be brief.")
    shown = capsys.readouterr()
    assert "multiply(a=2, b=4) -> 8" in shown.err
    assert shown.out == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_step": 3}, "Did you mean max_steps"),
        ({"protocol": "guide"}, "Did you mean guided"),
        ({"tool_timeout": "5"}, "tool_timeout is wrong"),
        ({"max_steps": 0}, "max_steps is wrong"),
    ],
)
def test_a_wrong_option_is_an_error(options, message):
    with pytest.raises(UsageError, match=message):
        scripted([add], **options)


def test_events_come_in_order():
    kinds = [event.type for event in scripted([multiply], CHAIN[0], "8").stream("2*4?")]
    assert kinds == [
        *("turn_started", "model_called", "model_replied", "thought"),
        *("tool_started", "tool_finished", "model_called", "model_replied"),
        *("answer_delta", "turn_finished"),
    ]


def test_the_answer_streams_without_its_labels(ollama):
    ollama.script(Say("Thought: Easy.\nAnswer: one two three four five", delay=0.03))
    seen = build_agent([add]).stream("Count.")
    deltas = [event.text for event in seen if isinstance(event, events.AnswerDelta)]
    assert len(deltas) > 1
    assert "".join(deltas) == "one two three four five"


def test_text_that_turns_into_a_call_is_withdrawn(ollama):
    ollama.script(Say("Well now. " * 20 + "\n" + action("add", a=1, b=2), delay=0.005), "3")
    shown = ""
    for event in build_agent([add]).stream("1+2?"):
        shown = "" if event.type == "answer_withdrawn" else shown
        shown += event.text if event.type == "answer_delta" else ""
    assert shown == "3"


def test_memory_lasts_until_reset_and_conversations_are_separate():
    agent = scripted([], "Hello, Mei.", "Mei.", "Who?", "Who?")
    agent.chat("I am Mei.")
    agent.chat("Who am I?")
    agent.conversation().chat("Who am I?")
    agent.reset()
    agent.chat("Who am I?")
    assert ["I am Mei." in prompt for prompt in agent.llm.prompts] == [True, True, False, False]


def test_history_can_be_given_in_the_usual_shapes():
    agent = scripted([], "Fine.")
    history = [ChatMessage("One?"), {"role": "assistant", "content": "Yes."}, ("user", "Lost?")]
    agent.conversation(history).chat("Two?")
    assert agent.llm.prompts[0].endswith("user: One?\nassistant: Yes.\nuser: Two?")


def test_a_failed_turn_keeps_its_calls_on_the_error_and_the_conversation_survives():
    agent = scripted([add], "Hi.", action("add", a=1, b=2), RuntimeError("boom"), "Back.")
    agent.chat("First")
    with pytest.raises(SurestepError, match="boom") as raised:
        agent.chat("Second")
    assert raised.value.calls[0].result == 3
    assert agent.chat("Third").text == "Back."
    assert "First" in agent.llm.prompts[-1]
    assert "Second" not in agent.llm.prompts[-1]


def test_leaving_a_stream_early_runs_nothing_more_and_leaves_no_memory():
    ran = []

    def fire():
        ran.append(1)

    agent = scripted([fire], action("fire"), "Fresh.")
    for event in agent.stream("Abandoned"):
        if isinstance(event, events.ToolStarted):
            break
    agent.chat("Next")
    assert ran == []
    assert "Abandoned" not in agent.llm.prompts[-1]


def test_a_cancelled_turn_closes_its_request_and_leaves_no_memory(ollama):
    ollama.script(Say("Answer: " + "word " * 2000, delay=0.02), "Fresh.")
    agent = build_agent([add])

    async def cancel():
        task = asyncio.create_task(agent.achat("Abandoned"))
        while not ollama.chats:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)

    asyncio.run(cancel())
    assert ollama.hung_up.wait(20)
    assert agent.chat("Next").text == "Fresh."
    assert "Abandoned" not in sent(ollama.chats[-1])


@pytest.mark.parametrize(("server", "spec"), [("ollama", "plain:8b"), ("openai", "openai:gpt-4.1")])
def test_chat_mixes_with_any_event_loop(server, spec, request):
    request.getfixturevalue(server).script(*"ABCDEF")
    agent = build_agent([add], spec)

    async def blocking():
        return agent.chat("?")

    replies = [agent.chat("?"), asyncio.run(agent.achat("?")), asyncio.run(agent.achat("?"))]
    replies += [agent.chat("?"), asyncio.run(blocking()), agent.chat("?")]
    assert "".join(map(str, replies)) == "ABCDEF"


def test_tools_may_chat_with_other_agents():
    def ask(n: int):
        return scripted([], f"inner {n}").chat("?").text

    async def ask_blocking():
        return ask(99)

    step = "\n".join([*(action("ask", n=n) for n in range(10)), action("ask_blocking")])
    reply = scripted([ask, ask_blocking], step, "Done").chat("Go.")
    assert [call.result for call in reply.calls] == [f"inner {n}" for n in (*range(10), 99)]


def test_many_conversations_at_once_do_not_mix(ollama):
    ollama.script(*[lambda body: "Answer: " + body["messages"][-1]["content"]] * 20)
    agent = build_agent([add])

    async def all_at_once():
        return await asyncio.gather(*(agent.conversation().achat(f"q{n}") for n in range(20)))

    assert [r.text for r in asyncio.run(all_at_once())] == [f"q{n}" for n in range(20)]


@pytest.mark.parametrize("question", ["", "  \n", None])
def test_an_empty_question_is_refused(question):
    with pytest.raises(UsageError, match="the question is"):
        scripted([]).chat(question)
