import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import duckdb
import openpyxl
import pandas
import pytest

from helpers import action, scripted, sent
from surestep import build_agent
from surestep_tools import ToolError, table_tools

HEADER = ("Day", "Shop", "Item", "Units", "Amount")
ROWS = [
    (date(2025, 5, 20), "Leeds", "kettle", 1, 30.0),
    (date(2026, 4, 30), "Leeds", "toaster", 2, 1250.5),
    (date(2026, 5, 1), "Köln", "kettle", 3, 90.25),
    (date(2026, 5, 31), "Leeds", "kettle", 4, 120.0),
    (date(2026, 6, 13), "York", "iron", 5, 75.5),
]


def lines(mark=",", day="%Y-%m-%d", amount=str):
    body = [[d.strftime(day), s, i, str(u), amount(a)] for d, s, i, u, a in ROWS]
    return "".join(mark.join(row) + "\n" for row in [HEADER, *body])


def german(amount):
    return f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))


def tools_at(path, **options):
    return {tool.metadata.name: tool.fn for tool in table_tools(path, **options)}


@pytest.fixture
def sales():
    Path("sales.csv").write_text(lines())
    return tools_at("sales.csv")["query_sales"]


@pytest.mark.parametrize(
    ("args", "result"),
    [
        ({"get": "count"}, {"count": 5}),
        ({"get": "count", "shop": "koln"}, {"shop": "Köln", "count": 1}),
        ({"get": "count", "shop": "York or Köln"}, {"shop": "York, Köln", "count": 2}),
        ({"get": "count", "shop": "not Leeds"}, {"shop": "not Leeds", "count": 2}),
        ({"get": "count", "amount": ">=120"}, {"amount": ">=120", "count": 2}),
        ({"get": "count", "units": "2..4"}, {"units": "2..4", "count": 3}),
        ({"get": "total", "of": "units", "item": "Kettles"}, {"item": "kettle", "total units": 8}),
        ({"get": "average", "of": "units"}, {"average units": 3}),
        (
            {"get": "total", "of": "units", "by": "shop", "top": 2},
            {
                "total units of all": 15,
                "rows": [{"shop": "Leeds", "total units": 7}, {"shop": "York", "total units": 5}],
            },
        ),
        (
            {"get": "count", "by": "year"},
            {
                "count of all": 5,
                "rows": [{"year": "2025", "count": 1}, {"year": "2026", "count": 4}],
            },
        ),
        ({"get": "total", "shop": "all"}, {"total units": 15, "total amount": 1566.25}),
        ({"get": "count", "of": "units"}, {"count": 5, "total units": 15}),
    ],
)
def test_a_table_s_own_tool_counts_adds_and_groups(sales, args, result):
    assert sales(**args) == result


@pytest.mark.parametrize("may", ["May", "may 2026", "2026-05", "5月", "2026年5月"])
def test_a_month_is_the_latest_that_has_rows_and_the_result_says_which(sales, may):
    found = sales(get="total", of="amount", day=may)
    assert found == {"day": "2026-05-01 to 2026-05-31", "total amount": 210.25}


@pytest.mark.parametrize(
    ("words", "meaning"),
    [
        ("before May", "< 2026-05-01"),
        ("since May", ">= 2026-05-01"),
        ("from April to May", "2026-04-01 to 2026-05-31"),
        ("November..May", "2025-11-01 to 2026-05-31"),
    ],
)
def test_a_span_in_words_is_not_taken_for_one_month(sales, words, meaning):
    assert sales(get="count", day=words)["day"] == meaning


def test_the_highest_row_is_given_whole(sales):
    row = {"day": "2026-04-30", "shop": "Leeds", "item": "toaster", "units": 2, "amount": 1250.5}
    assert sales(get="highest", of="amount") == {"rows": [row]}


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"shop": "Leds"}, 'no row has shop "Leds". The nearest are: Leeds'),
        ({"shop": "kettle"}, 'so use item="kettle"'),
        ({"shop": "York", "item": "kettle"}, "no row has shop York and item kettle"),
        ({"day": "2022-05"}, "day has 2025-05-20 to 2026-06-13"),
        ({"shop": "x' OR '1'='1"}, "no row has shop"),
        ({"day": "May last year"}, "day is a date"),
        ({"day": "May, June"}, "day is a date"),
        ({"by": "colour"}, "by is one of: shop"),
        ({"units": "many"}, "units is a number"),
    ],
)
def test_a_filter_that_matches_nothing_is_not_a_total_of_nought(sales, filters, message):
    with pytest.raises(ToolError, match=message):
        sales(get="total", of="amount", **filters)


SAVED = {
    "semicolons": lambda: lines(";", "%d.%m.%Y", german).encode("cp1252"),
    "tabs": lambda: lines("\t", "%m/%d/%Y").encode("utf-16"),
    "titled": lambda: f"Sales report,,,,\n\n{lines(day='%d %b %Y')}\n,,,,\n".encode("utf-8-sig"),
    "dollars": lambda: lines(amount='"${:,.2f}"'.format).replace("\n", "\r\n").encode(),
    "totalled": (lines() + "Total,,,15,1566.25\n").encode,
    "declared": ("sep=|\n" + lines("|", "%Y/%m/%d")).encode,
}


def excel():
    book = openpyxl.Workbook()
    for row in [["Sales report"], [], HEADER, *ROWS]:
        book.active.append(row)
    book.save("sales.xlsx")
    return "sales.xlsx"


def parquet():
    Path("plain.csv").write_text(lines())
    duckdb.connect().execute("COPY (FROM 'plain.csv') TO 'sales.parquet'")
    return "sales.parquet"


def database():
    with closing(sqlite3.connect("shop.db")) as db, db:
        db.execute("CREATE TABLE Sales (Day TEXT, Shop TEXT, Item TEXT, Units INT, Amount REAL)")
        db.executemany("INSERT INTO Sales VALUES (?,?,?,?,?)", [(str(d), *r) for d, *r in ROWS])
    return "shop.db"


@pytest.mark.parametrize("form", [*SAVED, excel, parquet, database])
def test_a_table_gives_the_same_answer_however_it_was_saved(form):
    if form in SAVED:
        Path("sales.csv").write_bytes(SAVED[form]())
    sales = tools_at("sales.csv" if form in SAVED else form())["query_sales"]
    assert sales(get="total", of="amount")["total amount"] == 1566.25
    assert sales(get="total", of="amount", day="May")["total amount"] == 210.25
    assert sales(get="count", shop="Köln")["count"] == 1


def test_a_column_of_another_table_is_used_with_no_join_to_write():
    Path("shop").mkdir()
    Path("shop/customers.csv").write_text("id,name,city\n1,Ada,Ely\n2,Bo,Rye\n3,Cy,Ely\n")
    Path("shop/orders.csv").write_text("id,customer_id,price\n1,1,10\n2,3,5\n3,2,7\n4,1,1\n5,9,2\n")
    orders = tools_at("shop")["query_orders"]
    assert orders(get="total", city="Ely") == {"city": "Ely", "total price": 16}
    assert orders(get="total") == {"total price": 25}
    best = orders(get="total", by="customer", top=1)
    assert best["rows"] == [{"customer": "Ada", "total price": 11}]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("inside", ["\n", "\r\n", "\r"])
def test_a_cell_can_hold_a_line_break(ending, inside):
    rows = ["Note,Units", f'"left at{inside}the door",2', "signed for,3"]
    Path("parcels.csv").write_bytes(ending.join(rows).encode())
    assert tools_at("parcels.csv")["query_parcels"](get="total") == {"total units": 5}


def test_full_width_digits_are_numbers():
    Path("t.csv").write_text("item,price\ntea,１２．５\njam,３\n", "utf-8")
    assert tools_at("t.csv")["query_t"](get="total") == {"total price": 15.5}


def test_a_code_keeps_its_leading_zero_and_an_odd_cell_is_named(capsys):
    rows = "".join(f"0{n}1,{n}\n" for n in range(9))
    Path("t.csv").write_text(f"zip,weight\n{rows}091,about 4\n")
    assert tools_at("t.csv")["query_t"](get="list", top=1)["rows"][0]["zip"] == "001"
    assert '"about 4" is not a number' in capsys.readouterr().err


@pytest.mark.parametrize(
    "sql",
    [
        "DROP TABLE sales",
        "SELECT 1; DELETE FROM sales",
        "COPY sales TO 'out.csv'",
        "FROM read_text('secret.txt')",
        "FROM 'sales.csv'",
        "ATTACH 'other.db'",
        "SET enable_external_access = true",
        "FROM read_csv('{url}/x.csv')",
    ],
)
def test_sql_cannot_write_or_reach_anything_else(sales, site, sql):
    Path("secret.txt").write_text("hush")
    run = tools_at("sales.csv")["run_sql"]
    with pytest.raises(ToolError):
        run(sql=sql.format(url=site.url))
    assert run(sql="SELECT count(*) AS n FROM sales") == {"rows": [{"n": 5}]}
    assert (site.log, [*Path().glob("o*")]) == ([], [])


def test_a_query_has_limits_of_rows_and_time(sales):
    tools = tools_at("sales.csv", rows=2, seconds=1)
    assert tools["query_sales"](get="list")["rows not shown"] == 3
    assert tools["run_sql"](sql="FROM sales")["cut"] == "there are more rows"
    with pytest.raises(ToolError, match="took over 1 s"):
        tools["run_sql"](sql="SELECT sum(hash(range)) FROM range(1000000000000)")


def test_a_file_that_is_saved_again_is_read_again(sales):
    Path("sales.csv").write_text(lines() + "2026-07-01,Ely,fan,1,9\n")
    assert sales(get="count") == {"count": 6}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.csv", b"", "no table with rows"),
        ("wide.csv", b"a,b\n1,2\n1,2\n1,2,3\n", "more cells than its header"),
        ("junk.xlsx", b"junk", "as a workbook"),
        ("junk.db", b"junk" * 100, "cannot read"),
        ("junk.parquet", b"junk", "cannot read"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(ToolError, match=message):
        table_tools(name)


def test_a_strong_model_sees_every_tool_and_a_small_one_only_passes_the_question_on(sales, ollama):
    ollama.add("tiny:1b", "1.0B")
    ollama.script(*["Answer: Hello."] * 2)
    for model in ("plain:8b", "tiny:1b"):
        build_agent(table_tools("sales.csv"), model, checks=False).chat("Hi")
    assert ["run_sql(" in sent(chat) for chat in ollama.chats] == [True, False]
    assert ["Leeds, Köln, York" in sent(chat) for chat in ollama.chats] == [True, False]
    assert "ask_tables(question: str)" in sent(ollama.chats[1])


def test_a_number_is_taken_as_a_filter(sales):
    call = action("query_sales", get="count", units=5)
    reply = scripted(table_tools("sales.csv"), call, "Answer: One.").chat("How many of 5 units?")
    assert reply.calls[0].result["count"] == 1


def test_the_flag_loads_them(sales, cli, ollama):
    ollama.script(action("query_sales", get="total", of="units"), "Answer: 15 units.")
    ran = cli("ask", "--tools", "tables:sales.csv", "How many units?")
    assert ran.out == "15 units.\n\n↳ sales: total units\n"
    assert '15 ← query_sales(get="total"' in ran.err


def test_an_empty_result_names_the_filter_that_emptied_it(sales):
    with pytest.raises(ToolError, match="Without the filter on units, 3 match") as raised:
        sales(get="count", shop="Leeds", units=">50")
    assert "filter on shop" not in str(raised.value)


def members(**options):
    people = pandas.DataFrame({"id": [1, 2, 3], "town": ["Ely", "Rye", "Ely"]}).set_index("id")
    ends = pandas.to_datetime(["2001-01-01", "2099-01-01", "2002-01-01"])
    cards = pandas.DataFrame({"member_id": [1, 2, 3], "Renewal date": ends, "fee": [5, 7, 9]})
    return table_tools({"members": people, "cards": cards}, **options)


def test_a_term_is_a_filter_and_a_group_in_each_table_that_it_fits():
    terms = {"lapsed": "renewal_date < today", "lost local": "lapsed = 'yes' AND town = 'Ely'"}
    people, cards, _, sql = members(terms=terms, description={"cards": "Library cards."})
    assert cards.fn(get="total", of="fee", lapsed="yes") == {"lapsed": "yes", "total fee": 14}
    assert cards.fn(get="count", by="lost_local")["rows"][0] == {"lost_local": "yes", "count": 2}
    assert cards.fn(get="list", lapsed="no")["rows"][0]["town"] == "Rye"
    assert cards.metadata.description.startswith("Library cards.")
    assert ["lapsed" in t.metadata.description for t in (people, cards, sql)] == [False, True, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"terms": {"late": "due < today"}}, '"late" fits no table.*due'),
        ({"terms": {"dear": "fee"}}, "not true or false"),
        ({"terms": {"fee": "fee > 1"}}, "has a column of that name"),
        ({"description": {"card": "Cards."}}, "Did you mean cards"),
    ],
)
def test_words_that_fit_no_table_are_refused(options, message):
    with pytest.raises(ToolError, match=message):
        members(**options)


def test_a_reply_has_each_query_s_whole_result(sales):
    steps = [
        action("query_sales", get="list", shop="Leeds"),
        action("query_sales", get="total", of="units", by="item", top=2),
    ]
    agent = scripted(table_tools("sales.csv", rows=1), *steps, "Answer: There.")
    listed, grouped = agent.chat("What did Leeds sell, and which two items sell best?").tables
    assert list(listed["units"]) == [1, 2, 4]
    assert grouped.to_dict("list") == {"item": ["kettle", "iron"], "total units": [8, 5]}


def test_the_repl_saves_a_result_with_its_text_as_text(cli, ollama):
    Path("t.csv").write_text("name,n\n=1+1,-2\n北京,3\n", "utf-8")
    Path("surestep.toml").write_text(
        '[agents.a]\ntools = [{set = "tables:t.csv", terms = {low = "n < 0"}}]\n'
    )
    ollama.script(action("query_t", get="list"), "Answer: Two.")
    ran = cli(stdin="/save a.csv\nList them\n/save a.csv\n/save a.xlsx\n/save t.csv\n/save a.txt\n")
    assert Path("a.csv").read_text("utf-8-sig") == "name,n,low\n'=1+1,-2,yes\n北京,3,no\n"
    cell = openpyxl.load_workbook("a.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert all(told in ran.err for told in ("from no table", "File exists", ".csv or .xlsx"))
