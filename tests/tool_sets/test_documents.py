import subprocess
import sys
from pathlib import Path

import pytest

from fake_tools import write_docx, write_model, write_pdf
from surestep_tools import ToolError, document_tools
from surestep_tools.common.text import decode
from surestep_tools.documents.embedding import Encoder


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
    embedded, embed = [], Encoder.embed
    monkeypatch.setattr(
        Encoder, "embed", lambda self, text: embedded.append(text) or embed(self, text)
    )
    Path("docs/a.txt").touch()
    Path("docs/b.txt").write_text("Parking is dear.")
    Path("docs/c.txt").unlink()
    assert (search("car"), embedded) == ("[b.txt] Parking is dear.", ["Parking is dear.", "car"])
    assert "long" not in search("Leave is long.")


def test_an_empty_folder_is_refused_before_a_model_is_fetched(cli):
    with pytest.raises(ToolError, match="no text, Markdown, PDF or Word files"):
        document_tools(".")
    assert "documents:SOURCE" in cli("ask", "-t", "documents", "Hi").err


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ("Informações sobre condições".encode("cp1252"), "Informações sobre condições"),
        ("会议室 5€".encode("gb18030"), "会议室 5€"),
        ("会议室".encode("gbk") + b" 5\x80", "会议室 5€"),
        ("会议室每天早上八点开门".encode() + b"\xff", "会议室每天早上八点开门\ufffd"),
    ],
)
def test_encodings_that_look_alike_are_told_apart(data, text):
    assert decode(data) == text


def test_reading_a_pdf_leaves_the_program_s_logging_alone():
    write_pdf("a.pdf", "Hello")
    script = """
import logging, pathlib
from surestep_tools.documents.reading import pages
print(pages(pathlib.Path("a.pdf")), logging.root.level, logging.root.handlers)"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b"[(1, 'Hello')] 30 []\n"
