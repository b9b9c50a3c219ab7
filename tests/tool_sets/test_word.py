import zipfile
from pathlib import Path

from surestep_tools.documents import word


def cell(text, form=""):
    return f"<w:tc><w:tcPr>{form}</w:tcPr><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:tc>"


def test_each_cell_of_a_table_stands_beside_its_heading():
    rows = [
        cell("Room") + cell("Morning") + cell("Evening"),
        cell("Elm", '<w:vMerge w:val="restart"/>') + cell("") + cell("choir"),
        cell("", "<w:vMerge/>") + cell("closed", '<w:gridSpan w:val="2"/>'),
    ]
    table = "".join(f"<w:tr>{row}</w:tr>" for row in rows)
    with zipfile.ZipFile("rota.docx", "w") as file:
        file.writestr("word/document.xml", f'<w:body xmlns:w="w"><w:tbl>{table}</w:tbl></w:body>')
    assert word.read(Path("rota.docx")).split("\n\n") == [
        "Room | Morning | Evening",
        "Room: Elm; Evening: choir",
        "Room: Elm; Morning: closed; Evening: closed",
    ]
