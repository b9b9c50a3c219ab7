"""What LlamaIndex's and pydantic's own objects bring with them."""

import asyncio
from datetime import date

import pytest
from llama_index.core import Document, SummaryIndex
from llama_index.core.base.response.schema import AsyncStreamingResponse
from llama_index.core.tools import QueryEngineTool
from llama_index.llms.ollama import Ollama
from openinference.instrumentation import using_metadata, using_session
from pydantic import BaseModel, ConfigDict

from helpers import action, scripted
from surestep import ScriptedLLM, get_local_ollama, trace
from surestep.tracing.setup import flush


class Stay(BaseModel):
    model_config = ConfigDict(strict=True)
    night: date


def test_a_strict_class_takes_a_date_as_an_argument_and_as_an_answer():
    def beds(stay: Stay) -> int:
        return stay.night.day

    steps = (action("beds", stay={"night": "2027-05-09"}), "Answer: 9", '{"night": "2027-05-09"}')
    reply = scripted([beds], *steps).chat("Beds on 2027-05-09?", output_cls=Stay)
    assert (reply.calls[0].result, reply.output.night) == (9, date(2027, 5, 9))


def test_a_query_engine_s_direct_answer_is_its_text():
    engine = SummaryIndex.from_documents([Document(text="Key")]).as_query_engine(
        ScriptedLLM("Here.")
    )
    tool = QueryEngineTool.from_defaults(engine, name="notes", return_direct=True)
    assert scripted([tool], action("notes", input="key")).chat("Where is it?").text == "Here."


def test_a_streaming_response_from_an_async_tool_is_read_to_its_end():
    async def words():
        for word in ("week ", "31"):
            await asyncio.sleep(0)
            yield word

    async def notes():
        return AsyncStreamingResponse(words())

    reply = scripted([notes], action("notes"), "Answer: ok").chat("When?")
    assert reply.calls[0].observation == "week 31"


def test_a_history_may_open_with_the_assistant_and_have_two_messages_running():
    said = [
        ("assistant", "P-4 is late."),
        ("user", "Mine is 81."),
        ("user", "Red."),
        ("assistant", "OK"),
    ]
    agent = scripted([], "Yes.", chat_history=said)
    agent.chat("Sure?")
    assert all(text in agent.llm.prompts[0] for _, text in said)


def test_openinference_s_labels_are_on_the_spans(collector):
    trace(collector.url)
    with using_session("chat-77"), using_metadata({"shop": "Ely"}):
        scripted([], "Hello.").chat("Hi")
    flush()
    assert {span.attributes["session.id"] for span in collector.spans} == {"chat-77"}
    assert all("Ely" in span.attributes["metadata"] for span in collector.spans)


@pytest.mark.parametrize("make", [get_local_ollama, Ollama], ids=["ours", "the user's"])
def test_an_engine_that_the_program_has_used_itself_still_serves_as_a_tool(ollama, make):
    ollama.script(*["In week 31."] * 3)
    index = SummaryIndex.from_documents([Document(text="Week 31")])
    engine = index.as_query_engine(make("plain:8b", base_url=ollama.url))
    tool = QueryEngineTool.from_defaults(engine, name="notes")

    async def both():
        await engine.aquery("When?")
        return await scripted([tool], action("notes", input="when"), "Answer: ok").achat("When?")

    assert asyncio.run(both()).calls[0].observation == "In week 31."
