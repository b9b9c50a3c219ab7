from pathlib import Path

import openpyxl
import pytest

from helpers import scripted
from surestep import UsageError
from surestep.durable.question_files import read_questions
from surestep.evals.task_files import read_tasks
from surestep.tools.loading import load_tools
from surestep_tools.demo import add

SUITE = Path(__file__).parents[2] / "benchmarks/suite"


def read(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return read_tasks(Path(name), scripted([add]).tool_schemas)


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("t.jsonl", '{"question": "和?", "answer_has": [2.5, "x"]}\n', "utf-8"),
        (
            "t.JSONL",
            '\r\n{"Question": "和?", "expected": ["2.5", "x"], "note": 1}\r\n',
            "utf-8-sig",
        ),
        ("t.json", '[\n {\n  "question": "和?",\n  "answer_has": [2.5, "x"]\n }\n]', "utf-16"),
        ("t.csv", "question,answer_has\n和?,2.5|x\n,\n", "utf-8"),
        ("t.csv", 'My tasks\r\n\r\n Answer Has ;QUESTION;\r\n"[2.5, ""x""]";和?;\r\n', "gbk"),
        ("t.csv", "```csv\nquestion,answer_has\n和?,2.5|x\n```\n", "utf-8"),
        ("t.txt", "问题\t答案\n和?\t2.5 | x", "utf-16"),
    ],
)
def test_files_as_people_save_them(name, text, encoding):
    [task] = read(name, text, encoding)
    assert (task.question, task.answer_has) == ("和?", (("2.5",), ("x",)))


def test_calls_follow_ups_and_booleans_in_a_table():
    first, second = read(
        "t.csv",
        'question;earlier;expected;calls;needs tools\nA;B|C;41,4;"add(a=1, b=2); add";\nD;;;;FALSE',
    )
    assert [(call.tool, call.args) for call in first.calls] == [
        ("add", {"a": 1, "b": 2}),
        ("add", {}),
    ]
    assert (first.earlier, first.answer_has) == (("B", "C"), (("41.4",),))
    assert (second.id, second.uses_tools) == ("line 3", False)


GOOD = '{"question": "A", "answer_has": 1}\n\n'


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.jsonl", GOOD + '{"question": "B",\n', "line 3: it is not valid JSON"),
        ("t.jsonl", GOOD + '{"answer_has": 1}', "line 3: question is missing"),
        ("t.jsonl", GOOD + '{"question": "B"}', "line 3: it expects nothing"),
        ("t.jsonl", GOOD + '{"question": "B", "anwser_has": 1}', "Did you mean answer_has"),
        ("t.jsonl", GOOD + '{"question": "B", "answer_has": [""]}', "would match any answer"),
        ("t.jsonl", GOOD + '{"question": "B", "calls": "ad()"}', "line 3.*Did you mean add"),
        ("t.jsonl", GOOD + '{"question": "B", "calls": "add(c=1)"}', 'no argument "c"'),
        ("t.csv", 'question,expected\n"A\nB",1\nC, D,2', "line 4: it has more cells"),
        ("t.csv", 'question,expected\nA,1\n"B,2\nC,3', "line 3: it is not valid CSV"),
        ("t.csv", "question;expected\nA;1.234", "line 2: 1.234 could be a decimal or thousands"),
        ("t.csv", "question,expected\nA,1.41E+06", "rounded by a spreadsheet"),
        ("t.csv", 'question,expected\nA,"20,30"', "20,30 is unclear"),
        ("t.csv", "A,1\n", "no header row"),
        ("t.csv", "", "holds no tasks"),
    ],
)
def test_a_bad_row_is_named_by_line(name, text, message):
    with pytest.raises(UsageError, match=message):
        read(name, text)


@pytest.mark.parametrize(
    "name", ["library", "maths", "office", "school", "servers", "shop", "travel"]
)
def test_the_suite_names_only_tools_and_arguments_that_exist(name):
    path = SUITE / f"{name}.jsonl"
    tools = scripted(load_tools([str(path.with_suffix(".py"))])).tool_schemas
    kinds = {task.kind for task in read_tasks(path, tools)}
    assert kinds == {"single", "several", "chain", "none", "follow-up", "failure"}


def test_a_column_that_looks_like_the_expected_answer_is_never_dropped():
    [task] = read("t.csv", 'question,Expected answer,calls\nSum?,5,"add(a=2, b=3)"')
    assert task.answer_has == read("u.csv", "question,answer_has\nSum?,5")[0].answer_has
    with pytest.raises(UsageError, match='no field "Correct result"'):
        read("t.csv", 'question,Correct result,calls\nSum?,5,"add(a=2, b=3)"')


def test_an_amount_with_a_decimal_comma_is_a_number():
    [task] = read("t.csv", "question;answer_has\nPrix?;1 212,50 €", "cp1252")
    assert task.answer_has == read("u.csv", "question,answer_has\nPrix?,1212.50")[0].answer_has


@pytest.mark.parametrize(
    ("question", "encoding"),
    [
        ("Qual a SITUAÇÃO do pedido?", "cp1252"),
        ("請問我的訂單現在送到哪裡了？", "big5"),
        ("注文の状況を教えてください。", "shift_jis"),
        ("Где сейчас мой заказ?", "cp1251"),
    ],
)
def test_questions_are_read_in_the_encoding_that_they_were_saved_in(question, encoding):
    Path("q.txt").write_bytes(question.encode(encoding))
    assert read_questions(Path("q.txt")) == [(question, None)]


def test_questions_are_read_from_a_table_whatever_its_name():
    Path("q.txt").write_text("id\tquestion\n7\tWhere is it?")
    book = openpyxl.Workbook()
    for row in (["Open questions"], ["ID", "Question"], [7, "Where is it?"]):
        book.active.append(row)
    book.save("q.xlsx")
    assert (
        read_questions(Path("q.txt")) == read_questions(Path("q.xlsx")) == [("Where is it?", "7")]
    )
