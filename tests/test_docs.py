"""The notebooks and the README's first example run as they are written."""

import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from fake_tools import write_model
from fakes import FakeOllama, Say
from helpers import action
from surestep_tools.documents.embedding import MULTILINGUAL

ROOT = Path(__file__).parents[1]
SUM = (action("multiply", a=2, b=4), action("add", a=20, b=8), "Answer: It is 28.")


def outputs_of(name):
    notebook = nbformat.read(ROOT / "notebooks" / name, as_version=4)
    NotebookClient(notebook, timeout=300, startup_timeout=120).execute()
    return str([cell.get("outputs") for cell in notebook.cells])


def test_the_quickstart_notebook(ollama: FakeOllama, collector):
    ollama.script(*SUM, action("get_weather", city="NY"), "Answer: 20 度")
    ollama.script(action("word_count", text="to be or not to be"), "Answer: Six.")
    shown = outputs_of("quickstart.ipynb")
    assert "add(a=20, b=8) -> 28" in shown
    assert "20 度" in shown
    assert '"to be or not to be") -> 6' in shown


def test_the_panel_notebook(anthropic, gemini, openai):
    table, cup = "On the table.", "In the fridge."
    anthropic.script(table, table, "All say the table.", cup, "All say the fridge.")
    anthropic.script(
        Say(calls=[("maths", {"task": "20+8"})]), Say(calls=[("add", {"a": 20, "b": 8})])
    )
    anthropic.script("28", "It is 28.")
    for server in (gemini, openai):
        server.script(cup, table, cup)
    shown = outputs_of("panel.ipynb")
    assert "The members agree. There were 2 rounds." in shown
    assert "add(a=20, b=8) -> 28" in shown
    assert shown.count("image/svg+xml") == 2


def test_the_documents_and_api_notebook(ollama, tmp_path):
    # A folder of the model's name stands in for the download.
    (tmp_path / MULTILINGUAL).parent.mkdir()
    write_model(tmp_path / MULTILINGUAL, "kettle camping", "returned days")
    ollama.script(action("search_documents", query="kettle"), action("get_stock", item_id="K41"))
    ollama.script("Answer: There are 17 of K41.")
    shown = outputs_of("documents_and_api.ipynb")
    assert all(receipt in shown for receipt in ("17 ← get_stock", "K41 ← search_documents"))


def test_the_own_data_notebook(ollama, tmp_path):
    (tmp_path / MULTILINGUAL).parent.mkdir()
    write_model(tmp_path / MULTILINGUAL, "honey", "market")
    total = action("query_sales", get="total", product="honey", date="May")
    ollama.script(total, "Answer: 72.5", action("search_documents", query="honey"))
    typed = '{"name": "Birch Hill Apiary", "days_between_deliveries": 14}'
    ollama.script("Answer: Birch Hill Apiary, every 14 days.", typed)
    shown = outputs_of("own_data.ipynb")
    assert '"total amount": 72.5' in shown
    assert "days_between_deliveries = 14 ← search_documents" in shown
    assert re.findall(r"Source: (\w+\.md)", shown) == ["suppliers.md"]


def test_the_readme_s_first_example(ollama, capsys):
    ollama.script(*SUM)
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1], {}
    )
    assert "It is 28." in capsys.readouterr().out


def test_the_chinese_readme_has_the_english_one_s_code_commands_and_figures():
    def facts(name):
        text = (ROOT / name).read_text("utf-8")
        blocks = re.findall(r"```\w+\n(.*?)```", text, re.DOTALL)
        commands = re.findall(r"`((?:make|pip|surestep) [^`]+)`", text.partition("\n## ")[0])
        figures = re.findall(r"^\|.*%.*", text, re.MULTILINE)
        return [re.sub(r" +# .*", "", block) for block in blocks], commands, figures

    assert all(facts("README.md"))
    assert facts("README.zh-CN.md") == facts("README.md")


def test_every_link_within_the_manual_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            text = target.read_text("utf-8") if anchor and target.exists() else ""
            headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
            slugs = ["", *(re.sub(r"[^\w-]", "", h.replace(" ", "-")) for h in headings)]
            broken += [] if target.exists() and anchor in slugs else [(page.name, name, anchor)]
    assert broken == []
