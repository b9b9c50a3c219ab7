from pathlib import Path

import pytest

from helpers import scripted
from surestep import UsageError
from surestep.tools.loading import load_tools

SOURCE = '''from os.path import join
import functools

class Thing: ...

def _helper(): ...

@functools.cache
def greet(name: str):
    """问好"""

async def wave(): ...

def main(): ...
'''


def names(*specs):
    return [tool.name for tool in scripted(load_tools(specs)).tool_schemas]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_gives_the_public_functions_defined_in_it(encoding):
    Path("calendar.PY").write_text(SOURCE, encoding=encoding, newline="\r\n")
    assert names("calendar.PY") == ["greet", "wave"]


def test_sets_modules_and_single_names_mix():
    Path("mine.py").write_text(SOURCE, encoding="utf-8")
    found = names("Demo", "mine.py:wave", "textwrap:dedent")
    assert found == ["multiply", "add", "get_weather", "wave", "dedent"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\nimport not_installed", "line 2: ModuleNotFoundError.*\nInstall"),
        ("def f(:", "SyntaxError.*line 1"),
        ("raise SystemExit(2)", "SystemExit"),
        ("x = 1", "defines no public function"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(source, message):
    Path("bad.py").write_text(source)
    with pytest.raises(UsageError, match=message):
        load_tools(["bad.py"])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("dmeo", "Did you mean demo"),
        ("no.py", "no tools file"),
        ("json:lods", "Did you mean loads"),
    ],
)
def test_a_wrong_name_gets_the_nearest(spec, message):
    with pytest.raises(UsageError, match=message):
        load_tools([spec])
