"""`ask_tables`: a model writes the query, and code finds its values and checks it."""

import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pandas
import pytest

from helpers import action, scripted, sent
from surestep import UsageError, build_agent
from surestep_tools import ToolError, table_tools
from surestep_tools.tables.periods import periods

TODAY = "Today is 2027-05-18."
CLIENTS = {
    "client": ["Acme Holdings", "Birch & Co", "西湖贸易公司"],
    "town": ["Ely", "Rye", "Ely"],
    "credit": [9, 8, 7],
}
BILLS = [
    ("Acme Holdings", "2027-04-30 15:00", "2027-05-10", "Paid", 100),
    ("Acme Holdings", "2027-05-02 09:00", "2027-05-17", "Open", 40),
    ("Birch & Co", "2027-04-01 09:00", "2027-06-01", "Open", 7),
    ("西湖贸易公司", "2026-11-03 09:00", "2026-12-01", None, 500),
]


def tools(**options):
    bills = pandas.DataFrame(BILLS, columns=["client", "sent", "due", "state", "amount"])
    bills = bills.astype({"sent": "datetime64[s]", "due": "datetime64[s]"})
    return table_tools({"bills": bills, "clients": pandas.DataFrame(CLIENTS)}, **options)


def asked(question, *queries, **options):
    steps = (action("ask_tables", question=question), *queries, "Answer: Done.")
    agent = scripted(tools(**options), *steps, instructions=TODAY)
    reply = agent.chat(question)
    assert not agent.llm.replies
    return reply.calls[0], agent.llm.prompts[1:-1]


@pytest.mark.parametrize(
    ("question", "where", "total"),
    [
        ("What has acme had?", "client = 'acme'", 140),
        ("西湖贸易的总额", "client = '西湖贸易'", 500),
        ("And in Ely?", "town = 'Ely'", 640),
        ("Not paid?", "state <> 'paid'", 547),
        ("Not paid?", "state NOT IN ('paid', 'void')", 547),
        ("Not paid?", "state NOT LIKE 'paid'", 547),
        (
            "The last 16 days?",
            "sent BETWEEN now() - INTERVAL 20 DAY AND now() - INTERVAL 16 DAY",
            140,
        ),
        ("In the last 30 days?", "sent > date('now', '-30 days')", 140),
        ("Over two weeks overdue?", "due < '2027-05-04'", 500),
        ("Year to date?", "sent >= '2027-01-01'", 147),
        ("Since 02/04/2027?", "sent >= '2027-04-02'", 140),
        ("In the afternoon?", "hour(sent) >= 12", 100),
        ("What is paid?", 'state = "Paid"', 100),
        ("Last month?", "sent BETWEEN '2027-04-01' AND '2027-04-30'", 107),
        ("Last month?", "sent LIKE '2027-04%'", 107),
        ("What is past due?", "due < CURRENT_DATE", 640),
        ("What is past due?", "due < DATE('now')", 640),
        ("Over 20 days to pay?", "DATEDIFF(`due`, `sent`) > 20", 507),
        ("Over 20 days to pay?", "julianday(due) - julianday(sent) > 20", 507),
        ("What is late?", "late", 40),
    ],
)
def test_a_query_means_what_people_would_take_it_to_mean(question, where, total):
    sql = f"```sql\nSELECT SUM(amount) AS profit FROM bills WHERE {where};\n```"
    call, _ = asked(question, sql, terms={"late": "due < today AND state = 'Open'"})
    assert [*call.result.values()] == [total]
    assert "profit" not in call.result


def test_the_prompt_has_the_values_and_the_dates_that_the_question_names():
    sql = "SELECT amount FROM bills WHERE client = 'Birch & Co' AND sent >= '2027-04-01'"
    _, [prompt] = asked("what did birch get in April?", sql)
    assert "bills.client has 'Birch & Co'." in prompt
    assert "BETWEEN '2027-04-01' AND '2027-04-30'" in prompt
    assert "client TEXT REFERENCES clients(client)" in prompt
    assert "2027-05-18" not in prompt


@pytest.mark.parametrize(
    ("wrong", "advice"),
    [
        ("SELECT sum(cost) FROM bills", "cost"),
        ("SELECT sent, sum(amount) FROM bills GROUP BY month(sent)", "GROUP BY"),
        ("SELECT sum(credit) FROM bills WHERE client = 'Acme'", "a column of clients"),
        ("DROP TABLE bills", "give one SELECT"),
        ("SELECT sum(amount) FROM bills", "names 'Acme Holdings'"),
        ("SELECT sum(amount) FROM bills WHERE client = 'Acme' AND amount > 50", "not give 50"),
        ("SELECT sum(amount) * 1.2 FROM bills WHERE client = 'Acme'", "not give 1.2"),
        ("SELECT sum(amount) FROM bills WHERE client = 'Acme' AND due > '2027-02-03'", "2027-02"),
        ("SELECT sum(amount) FROM bills WHERE client = 'Acme' AND state = 'Due'", "Paid"),
        ("SELECT sum(amount) FROM bills WHERE state = 'Acme'", "a value of client"),
    ],
)
def test_a_query_that_is_not_the_question_s_is_sent_back(wrong, advice):
    right = "SELECT sum(amount) FROM bills WHERE client = 'Acme'"
    call, prompts = asked("What has acme had?", wrong, right)
    assert advice in prompts[1].rpartition("That query is wrong.")[2]
    assert call.result == {"total amount": 140}


def test_a_value_that_a_strong_model_stands_by_or_leaves_out_is_named():
    padded = "SELECT sum(amount) FROM bills WHERE amount > 50"
    assert str(asked("What is the sum?", padded, padded)[0].working[0]).endswith("assumed: 50")
    call, _ = asked("What has acme had?", *["SELECT sum(amount) FROM bills"] * 2)
    assert str(call.working[0]) == "bills: total amount; not used: Acme Holdings"


def test_two_figures_by_two_groupings_and_the_row_of_a_highest_value():
    sql = "SELECT town, state, count(*), sum(amount) FROM bills GROUP BY town ORDER BY 4"
    call, _ = asked("Split it up", sql)
    first = {"town": "Rye", "state": "Open", "count of rows": 1, "total amount": 7}
    assert (call.result["rows"][0], call.result.whole().shape) == (first, (4, 4))
    call, _ = asked("Whose is biggest?", "SELECT client, max(amount) FROM bills")
    assert call.result == {"client": "西湖贸易公司", "highest amount": 500}


def test_an_empty_result_names_the_filter_that_emptied_it():
    sql = "SELECT amount FROM bills WHERE client = 'Birch' AND state = 'Paid'"
    call, _ = asked("What has birch paid?", sql)
    assert call.result["rows"] == []
    assert "rows without the filter state = Paid: 1" in str(call.working[0])


def test_a_follow_up_is_shown_the_query_before_it_and_not_the_working(ollama):
    sql = "SELECT sum(amount) FROM bills WHERE client = 'Acme Holdings' AND amount > 50"
    ollama.script(action("ask_tables", question="Acme's sum over 50"), sql, "Answer: 100.")
    ollama.script(action("ask_tables", question="Birch?"), sql.replace("Acme Holdings", "Birch"))
    ollama.script("Answer: Birch has none.")
    agent = build_agent(tools(), "plain:8b")
    working = "bills: total amount, where client = Acme Holdings and amount > 50"
    assert agent.chat("What has Acme had over 50?").text == f"100.\n\n↳ {working}"
    assert "no row has client = Birch & Co and amount > 50" in agent.chat("And Birch?").text
    assert "amount > 50" in sent(ollama.chats[4])
    assert "↳" not in sent(ollama.chats[3])


def test_the_working_is_in_the_user_s_language_and_comes_up_from_a_specialist(ollama):
    clerk = build_agent(tools(), "plain:8b", name="clerk")
    ollama.script(action("clerk", task="未付的账单总额是多少？"))
    ollama.script(
        action("query_bills", get="total", of="amount", state="open"),
        "Answer: 47",
        "Answer: 共 47。",
    )
    reply = build_agent([clerk], "plain:8b").chat("未付的账单总额是多少？")
    assert reply.text == "共 47。\n\n↳ bills: 合计 amount, 条件 state = Open"


def test_a_taught_term_is_kept_and_used():
    steps = (action("ask_tables", question="How many are big?"), "SELECT count(*) FROM bills")
    teacher = scripted(tools())
    with pytest.raises(UsageError, match="fits no table"):
        teacher.teach_term("big", "size > 5")
    assert "[[term]]" in teacher.teach_term("big", "amount >= 100").read_text()
    agent = scripted(tools(), *steps, "SELECT count(*) FROM bills WHERE big", "Answer: 2.")
    assert agent.chat("How many are big?").calls[0].result == {"count of rows": 2}
    assert '"big" means amount >= 100' in agent.llm.prompts[0]


def test_the_repl_teaches_a_term(cli, ollama):
    Path("t.csv").write_text("a,n\nx,1\ny,9\n")
    ran = cli("--tools", "tables:t.csv", stdin="/teach big = n > 5\n")
    assert "Taught: big means n > 5." in ran.out


def test_another_framework_is_told_to_use_the_other_tools():
    with pytest.raises(ToolError, match="needs a surestep agent"):
        tools()[-2].call(question="How many?")


@pytest.mark.parametrize(
    ("text", "language", "spans"),
    [
        ("last month", "en", ["2027-04-01 2027-04-30"]),
        ("上个月和今年", "zh", ["2027-01-01 2027-12-31", "2027-04-01 2027-04-30"]),
        ("im März", "de", ["2027-03-01 2027-03-31"]),
        ("Q3 of last year", "en", ["2026-07-01 2026-09-30"]),
        ("2026年11月3日", "zh", ["2026-11-03 2026-11-03"]),
        ("in November", "en", ["2026-11-01 2026-11-30"]),
        ("last quarter", "en", ["2027-01-01 2027-03-31"]),
        ("the next 30 days", "en", ["2027-05-18 2027-06-17"]),
        ("this week", "en", ["2027-05-17 2027-05-23"]),
        ("in 2026", "en", ["2026-01-01 2026-12-31"]),
        ("May I see job J-2026, or those over 1950?", "en", []),
    ],
)
def test_a_period_is_worked_out_by_code(text, language, spans):
    def has_rows(period):
        return period.last >= date(2026, 1, 1) and period.first <= date(2027, 6, 1)

    found = periods(text, language, date(2027, 5, 18), has_rows)
    assert [f"{period.first} {period.last}" for period in found] == spans


def test_a_small_model_s_value_from_nowhere_gives_no_figure(judge):
    padded = " sum(amount) FROM bills WHERE amount > 50"
    judge.script(padded, padded, " That answers the question.", " There are no bills.")
    reply = build_agent(tools(), "small:2b").chat("What is the sum of the bills?")
    assert reply.text == "I could not work that out."


@pytest.mark.parametrize(
    ("sql", "working"),
    [
        (
            "SELECT town, sum(amount) AS n FROM bills GROUP BY 1 ORDER BY n DESC LIMIT 1",
            "bills: town, total amount, by town, first 1 (total amount ↓); client → clients",
        ),
        ("SELECT amount FROM bills ORDER BY 1 LIMIT 1 OFFSET 1", "OFFSET 1"),
        ("SELECT amount FROM bills FETCH FIRST 1 ROWS ONLY", "SELECT amount"),
        ("SELECT sum(CASE WHEN state = 'Open' THEN 1 ELSE amount END) FROM bills", "ELSE amount"),
        (
            "SELECT count(*) FROM bills b JOIN clients c ON b.client = c.client AND state = 'Open'",
            "Open",
        ),
        ("SELECT -amount AS owed FROM bills WHERE owed > 0", "no row has owed > 0"),
    ],
)
def test_the_working_leaves_no_clause_unsaid(sql, working):
    assert working in str(asked("Go on", sql)[0].working[0])


def test_no_link_is_guessed_from_row_numbers_and_two_links_to_one_table_are_told_apart():
    staff = pandas.DataFrame({"person": ["Al", "Bo", "Cy"], "team": ["Desk", "Field", "Field"]})
    tickets = {
        "no": [1, 2, 3, 4],
        "opened_by": [*staff.person, "Al"],
        "closed_by": ["Bo", *staff.person],
    }
    costs = pandas.DataFrame({"no": [1, 2, 3, 4], "kind": [*"abcd"]})
    tool = table_tools({"tickets": pandas.DataFrame(tickets), "staff": staff, "costs": costs})[0]
    assert not {"team", "kind"} & tool.metadata.fn_schema.model_fields.keys()
    assert tool.fn(get="count", closed_by_team="Field")["count"] == 3


def test_a_key_that_is_text_in_one_table_and_a_number_in_another_is_compared():
    with closing(sqlite3.connect("club.db")) as club:
        club.executescript(
            "CREATE TABLE members (id INTEGER, name TEXT); CREATE TABLE visits (member TEXT);"
            "INSERT INTO members VALUES (1, 'Ada'), (2, 'Bo'); INSERT INTO visits VALUES ('2');"
        )
    sql = "SELECT name FROM members WHERE id IN (SELECT member FROM visits)"
    agent = scripted(table_tools("club.db"), action("ask_tables", question="Who came?"), sql, "Bo")
    assert agent.chat("Who came?").calls[0].result == {"name": "Bo"}
