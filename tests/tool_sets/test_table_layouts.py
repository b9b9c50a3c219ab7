"""Sheets as people lay them out give the right figure, or words that say why there is none."""

from pathlib import Path

import openpyxl
import pytest

from surestep_tools import ToolError, table_tools


def saved(text, **options):
    Path("t.csv").write_text(text.replace(" / ", "\n"), "utf-8")
    return {tool.metadata.name: tool.fn for tool in table_tools("t.csv", **options)}


def table(text, **options):
    return saved(text, **options)["query_t"]


def workbook(rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    return table_tools("t.xlsx")[0].fn


@pytest.mark.parametrize(
    ("text", "total", "named"),
    [
        (
            "a,b,n / X,p,4 / X,q,6 / X Total,,10 / Y,p,7 / Y Total,,7 / Grand Total,,17",
            17,
            "X Total",
        ),
        ("a,b,n / X,p,4 / X,q,6 / ,Subtotal,10 / Y,p,7 / Y,q,1 / ,Subtotal,8", 18, "Subtotal"),
        ("a,n / X,4 / Y,6 / Z,9 / Total,19 /  / Counted in June,", 19, "Counted in June"),
        ("a,b,n,m / X,p,4,- / Y,q,6,- / Total,,10,-", 10, "Total"),
        ("a,b,n / Total,,10 / X,p,4 / Y,q,6", 10, "Total"),
        ("a,b,n / X,p,4 / Y,q,6 / Z,q,5 / ,,15", 15, "no label"),
        ("year,n / 2024,4 / 2025,6 / 2026,5 / Total,15", 15, "Total"),
        ("a,n / X,4 / Y,6 / Total for the year,10", 10, "Total for the year"),
        ("店,n / 甲,4 / 乙,6 / 华东小计,10 / 丙,1 / 丁,2 / 华北小计,3 / 合计,13", 13, "华东小计"),
        ("a;b;n / O;p;10 / O;q;20 / O Ergebnis;;30 / Gesamtergebnis;;30", 30, "O Ergebnis"),
        ("店,n / 甲,4 / 乙,6 / 合  计,10", 10, "合 计"),
        ("a,n / W,1 / X,2 / Total E,3 / Y,5 / Total W,5 / Total,8", 8, "Total W"),
        ("a,n / Total,10 / X,4 / Y,6", 10, "Total"),
        ("a,n / X,4 / Y,6 / Average,5", 10, "Average"),
        ("a;n / X;1.200,50 / Y;6,25 / Summe;1.206,75", 1206.75, "Summe"),
    ],
)
def test_a_row_of_totals_is_not_counted_and_the_result_names_it(text, total, named):
    found = table(text)(get="total", of="n")
    assert (found["total n"], named in found["notes"]) == (total, True)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("firm,town,n / Acme,Ely,5 / Total Energies,Rye,5 / Bolt,Wem,2", 3),
        ("firm,n / Acme,5 / Total Energies,5 / Bolt,2", 3),
        ("claim,kind,n / A,dent,1 / B,total loss,1 / C,dent,1", 3),
        ("a,n / W,1 / X,2 / Y,3 / Z,6", 4),
        ("a,n / lunch,10 / taxi,10 / ,20 / bus,5", 4),
        ("payee,qty,n,memo / Aldi,1,12,food / Total Wine,1,80, / Lidl,2,20,food", 3),
        ("item,cost, / rent,900, / food,300,check / car,150,late / gym,40,", 4),
        ("name,team, / Ann,A, / Bob,B,left / Cy,A,new / Di,B,", 4),
        ("item,cost,,, / a,10,,Total,60 / b,20,,Average,20 / c,30,,,", 3),
        ("title,stars / Dune,5 / The Lord of the Rings, / Emma, / It,4 / Sam Davis Jr.,", 5),
        ("name,mail / Ann,a@x / Bob,b@x /  / Cy, / Di,d@x", 4),
        ("name,dept,pay / Ann,A,10 / Bob,A,20 /  / Cy,B,tbd / Di,B,40 / Ed,B,50", 5),
        ("name,town,age / Ida,Ely,41 / Jon,, / Kit,Wem,33 / Lee,,", 4),
        ("name,town,age / Ida,Ely,unknown / Jon,Rye,58 / Kit,Wem,33", 3),
        ("name,age /  / Ida,41 /  / Jon, /  / Kit,33 /  / Lee,", 4),
        ("name,age / Ida,41 / Jon,58 /  / Kit,33 / Lee,20", 4),
        ("name / Ida / Jon /  / Kit", 3),
        ("name,town / Ida,Ely / Jon,Rye /  / Kit,Wem", 3),
        ("Staff, / name,age / Ida,41 / Jon,58 /  / Staff, / name,age / Kit,33", 3),
        ("region,2025,2026 / North,4,5 / South,6,7", 2),
    ],
)
def test_a_record_that_only_looks_odd_is_kept(text, count):
    assert table(text)(get="count")["count"] == count


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("a,b,n / X,p,4 / X,q,6 / X Total,,99 / Y,p,1", 'totals of other rows: "X Total"'),
        ("a,n / East,30 / Ann,10 / Bob,20 / Grand Total,30", "is 30, but its rows add up to 60"),
        ("a,b,n / Fruit,, / fig,p,4 / plum,q,6", 'headings or notes: "Fruit"'),
        ("Rent,900 / Food,300 / Car,150", 'the header, and no record: "Rent", "900"'),
        ("area,town,n / North,A,10 / ,B,20 / South,C,5", "Rows with no area"),
        ("town\tn / A\t1.200 / B\t15.300 / C\t800", "read as decimal points"),
    ],
)
def test_what_is_in_doubt_is_in_the_result(text, doubt):
    assert doubt in table(text)(get="count")["notes"]


def test_notes_above_and_below_are_not_rows():
    top = "People who sang,,,, / as,told,by,the secretary, / name,part,town,age,fee"
    rows = "Ida,alto,Ely,41,5 / Jon,bass,Rye,58,5 / Kit,alto,Wem,33,4"
    found = table(f"{top} / {rows} / Source: the register,,,, / ,as of June,,,")(get="count")
    assert found == {
        "count": 3,
        "notes": 'Left out as notes: "Source: the register", "as of June".',
    }


def test_tables_one_above_another_are_kept_apart():
    first = "Money in, / item,amount / fees,410 / raffle,95"
    second = "Money out, / item,amount / hall,160 / tea,22"
    tools = saved(f"{first} / , / {second} / , / who,role,hours / Ida,door,3 / Jon,bar,4")
    assert tools["query_t_money_in"](get="total")["total amount"] == 505
    assert tools["query_t_money_out"](get="total")["total amount"] == 182
    third = tools["query_t_table_3"](get="total")
    assert third == {"total hours": 7, "notes": "This is one of the 3 tables in t."}


TWO_ROWS = [
    ["Branch", "Online", None, "Counter", None],
    [None, "Orders", "Refunds", "Orders", "Refunds"],
    ["Ely", 11, 1, 40, 3],
    ["Rye", 17, 2, 52, 6],
]


@pytest.mark.parametrize("merged", [(), ("A1:A2", "B1:C1", "D1:E1")])
def test_a_header_of_two_rows_is_joined(merged):
    assert workbook(TWO_ROWS, *merged)(get="total", branch="Rye") == {
        "branch": "Rye",
        "total online_orders": 17,
        "total online_refunds": 2,
        "total counter_orders": 52,
        "total counter_refunds": 6,
    }


def test_years_under_a_label_are_headings():
    rows = [["Report"], ["Area", "Base", "Estimate", None], [None, None, 2025, 2026]]
    rows += [["North", 10, 11, 12], ["South", 20, 21, 22], ["West", 1, 1, 1]]
    found = workbook(rows, "A1:D1", "A2:A3", "B2:B3", "C2:D2")(get="total")
    assert found == {"total base": 31, "total estimate_2025": 33, "total estimate_2026": 35}


def test_a_row_of_units_belongs_to_the_header():
    found = table("item,weight,price / ,kg,EUR / oats,2,3 / rye,5,4")(get="total")
    assert found == {"total weight_kg": 7, "total price_eur": 7}


def test_a_header_may_lack_its_corner():
    assert table(",fruit,n / 0,plum,50 / 1,pear,7")(get="total", of="n") == {"total n": 57}


def test_a_merged_label_is_on_each_row_and_a_merged_amount_counts_once():
    rows = [
        ["farm", "crop", "rent"],
        ["Hill", "oats", 90],
        [None, "rye", None],
        ["Vale", "flax", 5],
    ]
    farms = workbook(rows, "A2:A3", "C2:C3")
    assert farms(get="count", farm="Hill")["count"] == 2
    assert farms(get="total")["total rent"] == 95


@pytest.mark.parametrize(
    "cells",
    [("0.045", "0.32", "0.08"), ("4.5%", "32%", "8%"), ("4.5", "32", "8"), ("0.5%", "32%", "0.8%")],
)
def test_a_percentage_is_compared_on_the_column_s_own_scale(cells):
    margins = table("item,margin / a,{} / b,{} / c,{}".format(*cells))
    assert margins(get="count", margin="<10%")["count"] == 2


@pytest.mark.parametrize(
    ("cells", "total"),
    [
        ((" $12.50 ", " $-   ", "USD 7"), 19.5),
        (('"₹2,40,000"', '"₹8,500"', "₹950"), 249450),
        (("1.200 €", "15.300 €", "800 €"), 17300),
    ],
)
def test_money_as_accountants_write_it(cells, total):
    assert table("a,n / X,{} / Y,{} / Z,{}".format(*cells))(get="total") == {"total n": total}


def test_currencies_are_not_added_to_each_other():
    with pytest.raises(ToolError, match="fare is not added up, since it has mixed units: \\$, €"):
        table("trip,fare / Oslo,$210 / Lyon,€90")(get="total")
    assert "mixed units" in table_tools("t.csv")[0].metadata.description


def test_a_stored_value_keeps_its_decimals():
    rates = table("pair,rate / a,1.0842 / b,0.1 / c,0.2")
    assert rates(get="list", pair="a")["rows"] == [{"pair": "a", "rate": 1.0842}]
    assert rates(get="total") == {"total rate": 1.3842}
    assert rates(get="average") == {"average rate": 0.4614}


def test_serial_numbers_are_dates_only_under_a_date_s_heading():
    bread = table("date,takings / 46030,46031 / 46058,46000 / 46070,46001")
    assert bread(get="total", date="2026-02")["total takings"] == 92001


EITHER_WAY = "day,n / 01/02/2026,5 / 02/01/2026,7 / 03/01/2026,1"


def test_dates_that_can_be_read_either_way_give_no_figure():
    with pytest.raises(ToolError, match="whether the day or the month is first"):
        table(EITHER_WAY)(get="total", day="January")


@pytest.mark.parametrize(("day_first", "total"), [(True, 8), (False, 5)])
def test_an_option_settles_them(day_first, total):
    assert table(EITHER_WAY, day_first=day_first)(get="total", day="January")["total n"] == total


def test_a_total_says_how_many_rows_had_no_value():
    expected = {"total n": 10, "rows with no n": 1}
    assert table("a,b,n / X,p,4 / Y,p,#DIV/0! / Z,p,6")(get="total") == expected
    rows = [["a", "b", "n"], ["X", "p", 4], ["Y", "p", "#DIV/0!"], ["Z", "p", 6]]
    assert workbook(rows)(get="total") == expected


def test_formulas_that_were_never_worked_out_are_named():
    found = workbook([["a", "n", "twice"], ["X", 4, "=B2*2"], ["Y", 6, "=B3*2"]])(get="count")
    assert found["notes"].startswith('Columns with no values: "twice". If they hold formulas')


def test_a_column_that_turns_to_text_while_in_use_is_named():
    stock = table("a,n / W,1 / X,2 / Y,9")
    Path("t.csv").write_text("a,n\nW,1\nX,2\nY,9\nZ,three\n")
    with pytest.raises(ToolError, match='n is text, since "three" is not a number'):
        stock(get="highest", of="n")


def test_sql_has_the_notes_of_the_tables_that_it_names():
    found = saved("a,n / X,4 / Y,6 / Total,10")["run_sql"](sql="SELECT sum(n) AS n FROM t")
    assert found == {"rows": [{"n": 10}], "notes": 't: Left out as totals: "Total".'}


def test_summaries_under_a_gap_and_statisticians_marks_are_no_figures():
    rows = "year,month,n / 2026,Jan,4 / ,Feb,[c] / ,Mar,.. / 2027,Jan,6 / ,, / Year to date,,6"
    result = table(rows)(get="total", of="n")
    assert (result["total n"], result["rows with no n"]) == (10, 2)
    assert "Year to date" in result["notes"]


def test_a_row_that_may_be_a_total_is_named_in_the_working():
    rows = " / ".join(f"item {n},{n}" for n in range(1, 8))
    result = table(f"what,n / {rows} / Total at home,28 / Abroad,5")(get="total")
    assert 'may be totals of other rows: "Abroad"' in result.working
