"""Each page's Python examples run, in order, after the README's first."""

import re
from pathlib import Path

import pytest

from fakes import Say
from helpers import sent
from surestep import build_agent

ROOT = Path(__file__).parents[1]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def anything(body):
    return Say('{"units": 412}' if '"units"' in sent(body) else "Answer: It is so.")


@pytest.mark.parametrize(
    "page", filter(examples, sorted(ROOT.glob("docs/*.md"))), ids=lambda p: p.name
)
def test_a_page_s_examples_run(page, ollama, collector, served):
    ollama.add("qwen3.5:4b")
    ollama.script(*[anything] * 40)
    Path("shop.csv").write_text("date,units\n2027-05-04,412\n")
    code, names = "\n".join([examples(ROOT / "README.md")[0], *examples(page)]), {}
    if "127.0.0.1:8000" in code:
        url = served({name: build_agent([], name=name) for name in ("agent", "maths")})
        code = code.replace("http://127.0.0.1:8000", url)
    exec(compile(code, page.name, "exec"), names)
    assert names["reply"].status == "answered"
