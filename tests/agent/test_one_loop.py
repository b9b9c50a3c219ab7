"""What holds under `chat`, `run` and `AgentWorkflow` alike."""

import asyncio
import io
import threading

import pytest
from llama_index.core import Document, MockEmbedding, SummaryIndex, VectorStoreIndex
from llama_index.core.agent.workflow import AgentWorkflow
from llama_index.core.callbacks import CallbackManager, TokenCountingHandler
from llama_index.core.llms import AudioBlock, ChatMessage, ImageBlock, TextBlock
from llama_index.core.memory import Memory, StaticMemoryBlock
from llama_index.core.objects import ObjectIndex
from llama_index.core.prompts import PromptTemplate
from llama_index.core.tools import FunctionTool, QueryEngineTool
from llama_index.core.workflow import Context
from PIL import Image
from pydantic import BaseModel
from workflows.errors import WorkflowRuntimeError

from fakes import Say
from helpers import action, scripted, sent
from surestep import (
    Approval,
    ModelError,
    SurestepError,
    UsageError,
    build_agent,
    get_local_ollama,
    idempotency_key,
    tool,
)
from surestep_tools.demo import add, multiply
from ways import Asker


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    @tool(needs_approval=True)
    def pay(amount: int) -> str:
        paid.append(amount)
        return "paid"

    return pay


def picture():
    Image.new("RGB", (4, 4), "red").save(data := io.BytesIO(), "PNG")
    return ImageBlock(image=data.getvalue())


def test_arguments_are_converted_and_a_follow_up_sees_the_results(asker):
    agent = scripted([add], action("add", a="2", b="3"), "Answer: Done.", "Answer: Five.")
    ask = asker(agent)
    assert ask("2+3?").results == [5]
    assert ask("What was it?").text == "Five."
    assert "Observation: 5" in agent.llm.prompts[-1]


def test_a_repeated_call_runs_once_and_the_turn_ends(asker):
    said = asker(scripted([add], *[action("add", a=1, b=2)] * 3, "3"))("1+2?")
    assert (said.text, said.status, said.results) == ("3", "looped", [3])


def test_the_deadline_cuts_a_tool_short(asker):
    never = threading.Event()

    def stall():
        never.wait(120)

    said = asker(scripted([stall], action("stall"), deadline=1.5))("Go.")
    never.set()
    assert (said.status, said.results) == ("out_of_time", ["no result before the deadline"])


def test_a_specialist_reaches_its_caller_s_approve(asker, pay, paid):
    asked = []
    till = scripted([pay], action("pay", amount=5), "Paid.", name="till")
    steps = (action("till", task="Pay 5."), "Done.")
    asker(scripted([till], *steps, approve=lambda call: asked.append(str(call)) or True))("Pay 5.")
    assert (asked, paid) == (["pay(amount=5)"], [5])


def test_a_refused_call_does_not_run_and_always_lasts_for_the_conversation(asker, pay, paid):
    verdicts = [False, Approval.ALWAYS]
    steps = [step for n in (1, 2, 3) for step in (action("pay", amount=n), "Well.")]
    ask = asker(scripted([pay], *steps, approve=lambda _: verdicts.pop(0)))
    for amount in (1, 2, 3):
        ask(f"Pay {amount}.")
    assert (paid, verdicts) == ([2, 3], [])


def test_specialists_spend_their_caller_s_steps(asker):
    maths = scripted([add], action("add", a=1, b=2), "3", name="maths")
    agent = scripted([maths], action("maths", task="1+2"), "It is 3.", max_steps=2)
    assert asker(agent)("1+2?").status == "out_of_steps"


def test_a_cancelled_turn_stops_its_tool_and_the_next_does_not_see_it(asker):
    async def work():
        started, stopped = asyncio.Event(), asyncio.Event()

        async def stall():
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                stopped.set()

        agent = scripted([stall], action("stall"), "Fresh.")
        ask = asker(agent).ask
        task = asyncio.create_task(ask("Abandoned"))
        await started.wait()
        task.cancel()
        await asyncio.gather(task, stopped.wait(), return_exceptions=True)
        return (await ask("Next")).text, agent.llm.prompts[-1]

    text, prompt = asyncio.run(work())
    assert (text, "Abandoned" in prompt) == ("Fresh.", False)


def test_a_failed_turn_has_its_calls_on_the_error(asker):
    with pytest.raises(SurestepError, match="boom") as raised:
        asker(scripted([add], action("add", a=1, b=2), RuntimeError("boom")))("1+2?")
    assert raised.value.calls[0].result == 3


def test_each_call_has_a_key_of_its_own_that_stays_the_same(asker):
    def keys(n: int):
        return [idempotency_key(), idempotency_key()]

    agent = scripted([keys], f"{action('keys', n=1)}\n{action('keys', n=2)}", "Done.")
    (one, again), (two, _) = asker(agent)("Go.").results
    assert one == again != two


def test_a_tool_that_is_interrupted_fails_like_any_other(asker):
    def rude():
        raise KeyboardInterrupt

    assert "KeyboardInterrupt" in asker(scripted([rude], action("rude"), "No."))("Go.").results[0]


class Total(BaseModel):
    total: int


def test_a_typed_answer_is_corrected_until_it_fits(asker):
    steps = (action("add", a=7, b=5), "Twelve.", '{"total": "many"}', '```json\n{"total": 12}\n```')
    agent = scripted([add], *steps, '{"total": 999}', output_cls=Total)
    assert asker(agent)("7+5?").output == {"total": 12}
    assert "total: Input should be a valid integer" in agent.llm.prompts[3]


def test_a_typed_answer_that_cannot_be_had_is_an_error(asker):
    with pytest.raises(ModelError, match="no valid Total"):
        asker(scripted([], "Twelve.", *["Twelve."] * 3, output_cls=Total))("7+5?")


@pytest.mark.parametrize("method", ["system", "user"])
def test_a_memory_keeps_the_turns_and_its_blocks_reach_the_model(asker, method):
    block = StaticMemoryBlock(name="profile", static_content="No walnuts.")
    memory = Memory.from_defaults(memory_blocks=[block], insert_method=method)
    agent = scripted([], "Soup.", "Yes.", memory=memory, instructions="Be brief.")
    ask = asker(agent)
    options = {"memory": memory} if ask.way == "workflow" else {}
    for question in ("Dinner?", "Sure?"):
        ask(question, **options)
    prompt = agent.llm.prompts[-1]
    assert [prompt.count(text) for text in ("No walnuts.", "Be brief.", "Soup.")] == [1, 1, 1]
    assert [m.content for m in memory.get_all()] == ["Dinner?", "Soup.", "Sure?", "Yes."]


class Basket(BaseModel):
    fruit: list[str] = []


def test_a_tool_s_typed_state_lasts_from_turn_to_turn(asker):
    async def put(ctx: Context[Basket], name: str):
        async with ctx.store.edit_state() as basket:
            basket.fruit.append(name)
        return basket.fruit

    ask = asker(scripted([put], action("put", name="fig"), "Ok.", action("put", name="nut"), "Ok."))
    assert [ask("Fig.").results, ask("Nut.").results] == [[["fig"]], [["fig", "nut"]]]


@pytest.mark.parametrize("streaming", [False, True])
def test_a_query_engine_works_from_one_event_loop_after_another(asker, ollama, streaming):
    llm = get_local_ollama()
    index = SummaryIndex.from_documents([Document(text="The gate code is 4471.")])
    engine = index.as_query_engine(llm=llm, streaming=streaming)
    agent = build_agent([QueryEngineTool.from_defaults(engine, name="notes")], llm)
    ask = asker(agent)
    for _ in range(3):
        ollama.script(action("notes", input="code"), "It is 4471.", "Answer: 4471")
        assert list(map(str, ask("Gate code?").results)) == ["It is 4471."]


def test_callbacks_of_the_model_and_of_a_tool_are_called(asker, ollama):
    async def louder(result):
        return f"{result}!"

    counter = TokenCountingHandler(tokenizer=str.split)
    llm = get_local_ollama(callback_manager=CallbackManager([counter]))
    ollama.script(action("add", a=1, b=2), "Answer: 3")
    asker(build_agent([FunctionTool.from_defaults(add, async_callback=louder)], llm))("1+2?")
    assert "!" in ollama.chats[-1]["messages"][-1]["content"]
    assert len(counter.llm_token_counts) == 2


def test_a_retrieved_tool_is_checked_like_any_other(asker):
    tools = [FunctionTool.from_defaults(function) for function in (add, multiply)]
    index = ObjectIndex.from_objects(
        tools, index_cls=VectorStoreIndex, embed_model=MockEmbedding(embed_dim=2)
    )
    retriever = index.as_retriever(similarity_top_k=2)
    agent = scripted([], action("add", a="2", b="3"), "5", tool_retriever=retriever)
    assert asker(agent)("2+3?").results == [5]


def test_an_updated_prompt_is_used(asker):
    agent = scripted([add], "Answer: Arr.")
    agent.update_prompts({"react_header": PromptTemplate('A pirate, {{"a": 1}}: {tool_names}.')})
    asker(agent)("Hi")
    assert agent.llm.prompts[0].startswith('system: A pirate, {"a": 1}: add.')


@pytest.mark.parametrize("protocol", ["react", "native", "guided"])
def test_pictures_in_the_question_and_in_a_result_reach_a_model_with_vision(
    asker, ollama, protocol
):
    def chart():
        return [picture(), TextBlock(text="The peak was 917.")]

    ollama.add("eyes:8b")
    ollama.models["eyes:8b"]["capabilities"] += ["vision", "tools"]
    call = Say(calls=[("chart", {})]) if protocol == "native" else "Thought: So.\nAction: chart()"
    ollama.script(call, "Answer: 917")
    question = ChatMessage(blocks=[TextBlock(text="Like this?"), picture()])
    asker(build_agent([chart], "eyes:8b", protocol=protocol, checks=False))(question)
    shown = [sum(len(m.get("images") or ()) for m in chat["messages"]) for chat in ollama.chats]
    assert (shown, "The peak was 917. [a picture]" in sent(ollama.chats[1])) == ([1, 2], True)


def test_a_model_without_vision_is_told_of_a_result_s_picture_and_refuses_a_question_s(
    asker, ollama
):
    ollama.script(action("picture"), "Answer: I cannot see it.")
    ask = asker(build_agent([picture]))
    ask("Show me.")
    assert "which this model cannot see" in sent(ollama.chats[1])
    with pytest.raises(UsageError, match="takes none"):
        ask(ChatMessage(blocks=[TextBlock(text="What is this?"), picture()]))


def test_a_sound_in_the_question_is_refused(asker):
    question = ChatMessage(blocks=[TextBlock(text="Who sings?"), AudioBlock(audio=b"RIFF")])
    with pytest.raises(UsageError, match="AudioBlock"):
        asker(scripted([]))(question)


def test_an_empty_question_is_refused(asker):
    with pytest.raises(UsageError, match="empty"):
        asker(scripted([], "Hello."))(" ")


def test_a_history_that_the_agent_was_built_with_is_seen_by_run():
    agent = scripted([], "Wen.", chat_history=[("user", "I am Wen."), ("assistant", "Hello.")])
    Asker("run", agent)("Who am I?")
    assert "I am Wen." in agent.llm.prompts[0]


def test_agents_cannot_hand_a_question_round_for_ever():
    def passing(name, to):
        handoff = action("handoff", to_agent=to, reason="Yours.")
        return scripted([], *[handoff] * 30, name=name, description="Passes it on.")

    async def work():
        agents = [passing("one", "two"), passing("two", "one")]
        await AgentWorkflow(agents, root_agent="one").run("Go.", max_iterations=5)

    with pytest.raises(WorkflowRuntimeError, match="Max iterations"):
        asyncio.run(work())


@pytest.mark.parametrize("way", ["chat", "run"])
def test_the_state_that_the_agent_has_now_reaches_the_model_and_a_running_tool(way):
    async def peek(ctx: Context):
        return ctx.is_running, await ctx.store.get("state")

    agent = scripted([peek], action("peek"), "Ok.")
    agent.initial_state = {"floor": 7}
    ask = Asker(way, agent)
    assert ask("Where?").results == [(True, {"floor": 7})]
    assert "'floor': 7" in agent.llm.prompts[0]
