import pytest
from llama_index.core import Document, MockEmbedding, VectorStoreIndex
from llama_index.core.tools import FunctionTool, QueryEngineTool
from opentelemetry.trace import get_tracer

from helpers import action, scripted
from surestep import build_agent, get_local_ollama, trace
from surestep.tracing.setup import flush
from surestep_tools.demo import add


@pytest.fixture
def notes(ollama):
    """An agent that asks a query engine once."""
    documents = [Document(text="The gate code is 4471, and the key is hunter2hunter2.")]
    index = VectorStoreIndex.from_documents(documents, embed_model=MockEmbedding(embed_dim=2))
    engine = index.as_query_engine(llm=get_local_ollama())
    ollama.script(action("notes", input="gate code"), "It is 4471.", "Answer: 4471")
    return build_agent([QueryEngineTool.from_defaults(engine, name="notes")])


def under(collector, name):
    """Every span below the one of that name."""
    assert flush()
    found = [span for span in collector.spans if span.name == name]
    for parent in found:
        found += [span for span in collector.spans if span.parent == parent.id]
    return found[1:]


def test_a_query_engine_s_work_is_under_its_tool(collector, notes, asker, monkeypatch, caplog):
    monkeypatch.setenv("GATE_TOKEN", "hunter2hunter2")
    trace()
    asker(notes)("Gate code?")
    inner = under(collector, "notes")
    [search] = [span for span in inner if span.kind == "RETRIEVER"]
    assert search.attributes["retrieval.documents.0.document.content"].startswith("The gate code")
    assert search.attributes["retrieval.documents.0.document.score"] == pytest.approx(1)
    assert [span.kind for span in inner].count("EMBEDDING") == 1
    counted = [span for span in collector.spans if "llm.token_count.total" in span.attributes]
    assert (len(counted), len(collector.spans) - len(inner)) == (3, 4)
    assert len({span.attributes["session.id"] for span in collector.spans}) == 1
    assert (b"hunter2" in collector.raw, caplog.text) == (False, "")


def test_hiding_content_covers_the_spans_inside_a_tool(collector, notes):
    trace(content=False)
    notes.chat("Gate code?")
    assert "RETRIEVER" in [span.kind for span in under(collector, "notes")]
    assert (b"is 4471" in collector.raw, b"gate code" in collector.raw.lower()) == (False, False)


def test_the_tokens_that_a_tool_spends_are_in_the_usage(notes, ollama):
    def ask_another():
        return build_agent([]).chat("Well?").text

    usage = notes.chat("Gate code?").usage
    assert (usage.model_calls, usage.tokens) == (3, 330)
    ollama.script(action("ask_another"), "Fine.", "Answer: Fine.")
    assert build_agent([ask_another], checks=False).chat("Ask.").usage.tokens == 330


def test_a_tool_s_own_span_and_an_agent_that_it_asks_are_under_it(collector, asker):
    def look_up():
        with get_tracer("shop").start_as_current_span("select"):
            return scripted([add], action("add", a=1, b=2), "3", name="inner").chat("1+2?").text

    trace()
    asker(scripted([FunctionTool.from_defaults(look_up)], action("look_up"), "3"))("Go.")
    names = sorted(span.name for span in under(collector, "look_up"))
    assert names == ["ScriptedLLM", "ScriptedLLM", "add", "inner", "select"]
