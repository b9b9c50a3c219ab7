import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from fake_tools import write_docx, write_model, write_pdf
from helpers import action, scripted
from surestep import build_agent
from surestep_tools import ToolError, document_tools
from surestep_tools.common.text import decode
from surestep_tools.documents.embedding import SentenceEmbedding


@pytest.fixture
def search(tmp_path):
    model = write_model(tmp_path / "model", "holiday leave 假", "parking car", "lunch food")
    Path("docs/sub").mkdir(parents=True)

    def index_and_search(query):
        return document_tools("docs", model=model, results=1)[0].fn(query)

    return index_and_search


def test_a_passage_is_found_by_meaning_or_by_a_code_and_cites_its_page(search):
    write_pdf("docs/sub/Rules.PDF", "Parking costs 4 euros.", "", "Holiday is 27 days.")
    write_docx("docs/menu.docx", "Lunch is at noon.")
    Path("docs/codes.md").write_text("# Faults\nZX81 means a jam.")
    assert search("假") == "[sub/Rules.PDF, page 3] Holiday is 27 days."
    assert search("food") == "[menu.docx] Lunch is at noon."
    assert search('zx81 "(') == "[codes.md] # Faults ZX81 means a jam."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_text_is_read_as_it_was_saved(search, encoding):
    Path("docs/规定.txt").write_bytes("年假是\r\n二十七天。".encode(encoding))
    assert search("年假") == "[规定.txt] 年假是 二十七天。"


def test_a_long_file_is_split_between_sentences(search):
    Path("docs/long.md").write_text(
        "Words go here. " * 200 + "Parking is free. " + "天气好。" * 200
    )
    found = search("car")
    assert ("Parking is free." in found, found.endswith((".", "。")), len(found) < 900) == (
        True,
    ) * 3


def test_an_unreadable_file_is_named_and_skipped(search, capsys):
    Path("docs/good.txt").write_text("Lunch is at noon.")
    for name in ("bad.pdf", "bad.docx", "bad.txt", "old.doc", "~$lock.docx"):
        Path("docs", name).write_bytes(b"\0\x81junk")
    write_pdf("docs/scan.pdf", "")
    Path("docs/gone.md").symlink_to("nowhere")
    assert "noon" in search("lunch")
    skipped = [
        line.split()[1] for line in capsys.readouterr().err.splitlines() if "Skipping" in line
    ]
    assert skipped == ["bad.docx:", "bad.pdf:", "bad.txt:", "gone.md:", "old.doc:", "scan.pdf:"]


def test_only_what_changed_is_embedded_again(search, monkeypatch):
    for name, text in {
        "a": "Lunch is at noon.",
        "b": "Parking is free.",
        "c": "Leave is long.",
    }.items():
        Path(f"docs/{name}.txt").write_text(text)
    search("car")
    embedded, embed = [], SentenceEmbedding._get_text_embedding
    monkeypatch.setattr(
        SentenceEmbedding,
        "_get_text_embedding",
        lambda self, text: embedded.append(text) or embed(self, text),
    )
    Path("docs/a.txt").touch()
    Path("docs/b.txt").write_text("Parking is dear.")
    Path("docs/c.txt").unlink()
    assert (search("car"), embedded) == ("[b.txt] Parking is dear.", ["Parking is dear.", "car"])
    assert "long" not in search("Leave is long.")


def test_an_empty_folder_is_refused_before_a_model_is_fetched(cli):
    with pytest.raises(ToolError, match="no text, Markdown, PDF, Word, HTML or CSV files"):
        document_tools(".")
    assert "documents:SOURCE" in cli("ask", "-t", "documents", "Hi").err


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Onde fica a ESTAÇÃO mais próxima?", "cp1252"),
        ("Informações sobre condições", "cp1252"),
        ("Preis;12,50 €", "cp1252"),
        ("会议室 5€", "gb18030"),
        ("今天台北的天氣如何？", "big5"),
        ("今日の天気はどうですか", "shift_jis"),
        ("Какая сегодня погода?", "cp1251"),
        ("a \x1b[31mlog\x1b[0m, é", "utf-8"),
        ("item,price\nTea,£5\nCake,£12\n", "cp1252"),
        ("name,city\nJan,Łódź\n", "cp1250"),
        ("1 +AGE- ~{ab~}", "ascii"),
        pytest.param("x" * 300_000 + "é", "utf-8", id="late accent"),
    ],
)
def test_encodings_that_look_alike_are_told_apart(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_model_with_weights_alone_gives_the_vector_that_transformers_does(tmp_path):
    model = SentenceEmbedding(write_model(tmp_path / "model", "a b", "c", noise=0.3))
    vector = model.get_text_embedding("b c a c")
    assert vector[:4] == pytest.approx([0.474, -0.0073, 1.3155, -0.2094], abs=1e-3)


def test_a_model_s_own_onnx_export_is_run(tmp_path):
    folder = Path(write_model(tmp_path / "model", "a", "b"))
    (folder / "model.safetensors").unlink()
    (folder / "onnx").mkdir()
    graph = """<ir_version: 9, opset_import: ["": 20]>
        lookup (int64[1, n] input_ids) => (float[1, n, 2] out) <float[3, 2] t = {0, 0, 1, 2, 3, 8}>
        { out = Gather(t, input_ids) }"""
    onnx.save(onnx.parser.parse_model(graph), folder / "onnx/model.onnx")
    assert SentenceEmbedding(str(folder)).get_text_embedding("a b") == [2, 5]


def test_reading_a_pdf_leaves_the_program_s_logging_alone():
    write_pdf("a.pdf", "Hello")
    script = """
import logging, pathlib
from surestep_tools.documents.reading import pages
print(pages(pathlib.Path("a.pdf")), logging.root.level, logging.root.handlers)"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b"[(1, 'Hello')] 30 []\n"


def versions():
    Path("docs/leave 2026.md").write_text("Holiday is 25 days.")
    Path("docs/leave.md").write_text("From 1 March 2027 the leave is 28 days.")
    Path("docs/cars.md").write_text("Parking costs 4 euros.")


def test_a_later_version_comes_with_the_earlier_one_and_before_it(search):
    versions()
    assert search("25 holiday 2026").splitlines() == [
        "[leave.md, the latest version] From 1 March 2027 the leave is 28 days.",
        "[leave 2026.md, an earlier version than leave.md] Holiday is 25 days.",
    ]


def test_an_answer_from_the_earlier_version_alone_gets_the_later_one_too(search, ollama, tmp_path):
    versions()
    ollama.script(action("search_documents", query="holiday"), *["Answer: 25 days."] * 2)
    agent = build_agent(document_tools("docs", model=str(tmp_path / "model")), "plain:8b")
    assert "leave is 28 days" in agent.chat("How much holiday do I get?").text


def test_the_user_s_own_words_are_searched_for_as_well_as_the_model_s(search, tmp_path):
    for name, text in (
        ("a", "Lunch at noon."),
        ("b", "Food costs 9."),
        ("cars", "Parking costs 4."),
    ):
        Path(f"docs/{name}.md").write_text(text)
    [tool] = document_tools("docs", model=str(tmp_path / "model"), results=2)
    agent = scripted([tool], action("search_documents", query="food"), "Answer: 4 euros.")
    assert "Parking" not in tool.fn("food")
    assert [source.file for source in agent.chat("Parking price?").sources] == ["cars.md"]
