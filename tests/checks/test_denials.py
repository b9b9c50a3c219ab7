"""An answer that says there is none, and where a small model's question goes first."""

from pathlib import Path

import pandas
import pytest

from fake_tools import write_model
from helpers import action
from surestep import build_agent
from surestep_tools import document_tools, table_tools

COUNT = action("query_bills", get="count", client="Acme")


@pytest.fixture
def tables():
    return table_tools({"bills": pandas.DataFrame({"client": ["Acme"] * 3, "n": [4, 5, 6]})})


@pytest.fixture
def documents(tmp_path):
    Path("rules.md").write_text("Holiday is 27 days.")
    return document_tools("rules.md", model=write_model(tmp_path / "model", "holiday", "car"))


def test_an_answer_may_not_deny_a_result_that_it_has(tables, ollama):
    ollama.script(COUNT, "Answer: There are no bills for Acme.", "Answer: 3 bills.")
    assert build_agent(tables, "plain:8b").chat("Any bills for Acme?").text.startswith("3 bills.")


def test_none_after_a_query_that_failed_becomes_not_known(tables, ollama):
    ollama.script(action("run_sql", sql="FROM nowhere"), *["Answer: There are no bills."] * 2)
    reply = build_agent(tables, "plain:8b").chat("Any bills for Birch?")
    assert reply.text.endswith("\nI could not work that out.")


def test_none_after_a_clean_query_stands(tables, ollama):
    ollama.script(action("query_bills", get="count", client="Birch"), "Answer: There are none.")
    assert build_agent(tables, "plain:8b").chat("Any for Birch?").text == "There are none."


@pytest.mark.parametrize("first", [[], [action("query_bills", get="count", client="holiday")]])
def test_the_documents_are_searched_before_i_don_t_know(tables, documents, ollama, first):
    search = action("search_documents", query="holiday")
    ollama.script(*first, "Answer: I don't know.", search, "Answer: 27 days.")
    reply = build_agent([*tables, *documents], "plain:8b").chat("How much holiday do I get?")
    assert (reply.text, str(reply.sources[0])) == ("27 days.", "rules.md")


def test_a_small_model_s_question_goes_where_it_judges_the_answer_to_be(tables, documents, judge):
    judge.believe("records", "bills")
    judge.script(" count(*) FROM bills WHERE client = 'Acme'", " Acme has 3 bills.")
    judge.script(" That answers the question.", " It is 27 days.")
    agent = build_agent([*tables, *documents], "small:2b")
    [call] = agent.chat("How many bills has acme?").calls
    assert str(call) == 'ask_tables(question="How many bills has acme?") -> {"count of rows": 3}'
    assert len(judge.steps) == 2
    reply = agent.conversation().chat("How much holiday do I get?")
    assert [call.tool for call in reply.calls] == ["search_documents"]
