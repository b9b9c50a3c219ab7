from pathlib import Path

import pytest
from llama_index.core import Document, MockEmbedding, VectorStoreIndex

from fake_tools import write_model, write_pdf
from helpers import action, scripted
from surestep import ScriptedLLM, build_agent
from surestep_tools import document_tools

SEARCH = action("search_documents", query="holiday parking")


@pytest.fixture
def model(tmp_path):
    Path("docs").mkdir()
    write_pdf("docs/rules.pdf", "Parking costs 4 euros.", "Holiday is 27 days.")
    return write_model(tmp_path / "model", "holiday leave", "parking car", "lunch food")


@pytest.mark.parametrize(
    ("answer", "pages"),
    [("You get 27 days.", [2]), ("27 days, and 4 euros.", [1, 2]), ("I could not find that.", [])],
)
def test_only_the_passages_that_the_answer_rests_on_are_its_sources(model, answer, pages):
    reply = scripted(document_tools("docs", model=model), SEARCH, f"Answer: {answer}").chat("Well?")
    assert sorted((s.file, s.page) for s in reply.sources) == [("rules.pdf", n) for n in pages]


def test_the_terminal_names_the_file_and_page(model, cli, ollama):
    Path("mine.py").write_text(
        f"import surestep_tools\ntools = surestep_tools.document_tools('docs', model={model!r})"
    )
    ollama.script(SEARCH, "Answer: 27 days.")
    assert "Source: rules.pdf, page 2" in cli("ask", "-q", "-t", "mine.py", "Holiday?").err


def test_an_answer_that_no_passage_holds_is_sent_back(model, judge):
    judge.script(SEARCH, "Answer: Sick leave is 12 days.", "Answer: I could not find that.")
    agent = build_agent(document_tools("docs", model=model), "local:8b", profile="small")
    reply = agent.chat("Sick leave?")
    assert (reply.text, reply.sources) == ("I could not find that.", [])


def test_later_files_are_found_and_skipped_ones_are_named(model, capsys):
    search = document_tools("docs", model=model, results=1)[0].fn
    Path("docs/menu.csv").write_text("Menu;\nmeal;price\nlunch;8,50\n")
    Path("docs/photo.png").write_bytes(b"\x89PNG")
    assert search("food").endswith("meal: lunch; price: 8,50")
    assert "Skipping photo.png" in capsys.readouterr().err
    Path("docs/menu.csv").unlink()
    Path("docs/menu.html").write_text("<script>x()</script><p>Lunch is at noon.</p>")
    assert search("food") == "[menu.html] Lunch is at noon."


@pytest.mark.parametrize("name", ["search_documents", "ask_documents"])
def test_a_bare_index_or_query_engine_is_a_tool_that_cites(name):
    note = Document(text="The gate opens with 4471.", metadata={"file_name": "gate.md"})
    index = VectorStoreIndex.from_documents([note], embed_model=MockEmbedding(embed_dim=4))
    given = index if name == "search_documents" else index.as_query_engine(ScriptedLLM("4471"))
    reply = scripted([given], action(name, input="gate"), "Answer: It is 4471.").chat("Gate code?")
    assert [(s.file, s.text) for s in reply.sources] == [("gate.md", note.text)]
