"""The chat page, in headless Chromium."""

from pathlib import Path

import httpx
import pandas
import pytest
from playwright.sync_api import expect

from fake_tools import write_model
from fakes import Fail, Say
from helpers import action, scripted, sent
from surestep import UsageError, build_agent, build_panel, tool, ui
from surestep.language.sentences import Language
from surestep.page import uploads
from surestep_tools import document_tools, table_tools
from surestep_tools.documents.embedding import MULTILINGUAL

PICK = (action("list_items"), action("take_out", sku="BX-20", units=2))
SALES = pandas.DataFrame({"shop": ["Ely", "Rye", "=Ely"], "units": [4, 9, 5]})


def test_an_answer_shows_its_table_source_and_doubts_and_its_text_stays_text(
    page_of, visit, ollama, site, tmp_path
):
    Path("rules.md").write_text("Holiday is 27 days. <b>Bold</b>")
    documents = document_tools("rules.md", model=write_model(tmp_path / "model", "holiday"))
    ollama.script(action("query_sales", get="total", of="units", by="shop"))
    tricks = f"![x]({site.url}/a.png) <img src={site.url}/b.png> {site.url}/c"
    ollama.script(f"Answer: Rye sold 9, and 77 in all. {tricks}")
    ollama.script(action("search_documents", query="holiday"), "Answer: It is 27 days.")
    with page_of(build_agent([*table_tools({"sales": SALES}), *documents], "plain:8b")) as url:
        me = visit(url)
        me.say("Units by shop?")
        me.sees("sales: total units, by shop")
        me.sees("<img src=")
        expect(me.page.locator("#chat mark").first).to_have_text("77")
        expect(me.page.locator("#chat table")).to_contain_text("=Ely")
        expect(me.page.locator("#chart").locator("canvas, svg.marks").first).to_be_visible()
        [link] = me.page.get_by_role("link", name="CSV").evaluate_all("all => all.map(a => a.href)")
        assert "'=Ely,5" in me.context.request.get(link).text()
        assert httpx.get(link).status_code == 404
        me.say("How much holiday?")
        me.page.get_by_text("Source: rules.md").click()
        expect(me.page.get_by_text("Holiday is 27 days. <b>Bold</b>", exact=True)).to_be_visible()
        assert [each for each in me.requests if not each.startswith((url, "data:", "blob:"))] == []
        assert (site.log, me.page.locator(f"#chat a[href^='{site.url}']").count()) == ([], 0)


def test_a_held_write_outlasts_a_restart_is_edited_and_runs_once(page_of, visit, ollama, room):
    ollama.opine("reads", "take_out(")
    ollama.script(*PICK, "Answer: Taken out.")
    with page_of(build_agent(room.tools, "plain:8b")) as url:
        me = visit(url)
        me.say("Take out 2 of an item")
        me.sees("another record could be the one", "#card")
    with page_of(build_agent(room.tools, "plain:8b")) as me.url:
        me.page, second = me.tab(), me.tab()
        expect(second.locator("#card")).to_be_visible()
        me.page.get_by_role("radio", name="parcel tape").check()
        me.page.get_by_text("Edit", exact=True).click()
        me.page.get_by_role("textbox", name="units").fill("0")
        me.page.get_by_role("button", name="Confirm").dblclick()
        me.sees('Changed: take_out(sku="TP-31", units=0)')
        second.get_by_role("button", name="Confirm").click()
        expect(second.locator("body")).to_contain_text("has had its reply already")
        assert room.writes == [("take_out", "TP-31", 0, "")]
        stranger = visit(me.url)
        expect(stranger.page.get_by_role("button", name="New conversation")).to_be_visible()
        expect(stranger.page.locator("body")).not_to_contain_text("Take out")
        me.press("Delete this conversation")
        expect(me.page.locator("body")).not_to_contain_text("Take out")
        assert not any(
            b"Take out" in file.read_bytes() for file in Path("home/page").rglob("*.db*")
        )


def test_approval_stop_and_a_model_that_is_down_on_a_chinese_phone(page_of, visit, ollama):
    ran = []

    @tool(needs_approval=True)
    def ring() -> str:
        ran.append(1)
        return "ok"

    ollama.script(Fail(500, {"error": "out of order"}), action("ring"), "Answer: 好的，没有响。")
    ollama.script(Say("Answer: " + "".join(f"词{n} " for n in range(900)), delay=0.05))
    with page_of(build_agent([ring], "plain:8b")) as url:
        me = visit(url, locale="zh-CN", viewport={"width": 375, "height": 700})
        me.say("请按铃")
        me.sees("out of order")
        expect(me.page.locator("#box textarea")).to_have_value("请按铃")
        me.page.locator("#box textarea").press("Enter")
        me.press("拒绝")
        me.sees("没有响")
        me.say("数一数？")
        me.sees("词3")
        me.press("停止")
        me.sees("已停止")
        assert (ran, ollama.hung_up.wait(10)) == ([], True)
        assert me.page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_file_is_for_its_own_conversation_alone(page_of, visit, ollama, tmp_path):
    (tmp_path / MULTILINGUAL).parent.mkdir()
    write_model(tmp_path / MULTILINGUAL, "holiday")
    SALES.to_csv("sales.csv", index=False)
    Path("bad.xlsx").write_text("not a workbook")
    Path("rules.md").write_text("Holiday is 27 days.")
    ollama.script(action("query_sales", get="total"), "Answer: 18 units.", "Hello.")
    with page_of(build_agent([], "plain:8b")) as url:
        me = visit(url)
        for names, shown in (
            (["bad.xlsx"], "as a workbook"),
            (["sales.csv", "rules.md"], "18 units"),
        ):
            me.page.locator("#box input[type=file]").set_input_files(names)
            expect(me.page.locator("#box .thumbnail-item")).to_have_count(len(names))
            me.say("How many units?")
            me.sees(shown)
            if names == ["bad.xlsx"]:  # The message is put back, which would drop the next files.
                expect(me.page.locator("#box textarea")).to_have_value("How many units?")
        me.press("New conversation")
        expect(me.page.locator("#chat")).not_to_contain_text("18 units")
        me.say("Hi")
        me.sees("Hello.")
    assert "search_documents" in sent(ollama.chats[0])
    assert "sales" not in sent(ollama.chats[-1])


def test_a_person_logs_in_and_sees_a_panel_side_by_side(page_of, visit):
    members = [scripted([], "Paris.", name=name) for name in ("ann", "bob")]
    agents = {"solo": scripted([]), "jury": build_panel(members, scripted([], "Both say Paris."))}
    with page_of(agents, logins={"ida": "0123456789"}) as url:
        assert httpx.get(f"{url}/config").status_code == 401
        me = visit(url)
        me.page.get_by_label("username").fill("ida")
        me.page.get_by_label("password").fill("0123456789")
        me.press("Login")
        me.page.get_by_label("Agent").click()
        me.page.get_by_role("option", name="jury").click()
        me.say("What is the capital of France?")
        me.sees("The members agree.")
        expect(me.page.locator("#chat th")).to_have_text(["ann", "bob"])


def test_only_this_machine_is_let_in_without_logins_and_no_file_is_served(page_of):
    with pytest.raises(UsageError, match="Give each person a login"):
        ui(scripted([]), "0.0.0.0")
    with page_of(scripted([])) as url:
        assert httpx.get(url, headers={"Host": "example.com"}).status_code == 403
        [kept] = httpx.post(f"{url}/gradio_api/upload", files={"files": ("a.txt", b"x")}).json()
        assert httpx.get(f"{url}/gradio_api/file={kept}").status_code == 404


def test_a_notebook_shows_a_reply_with_its_text_escaped():
    steps = (action("query_sales", get="list"), "Answer: <b>Rye</b> sold 77.")
    shown = scripted(table_tools({"sales": SALES}), *steps).chat("List them")._repr_html_()
    assert all(part in shown for part in ("&lt;b&gt;Rye", "No source", "=Ely", "Calls (1)"))


def test_enter_twice_asks_once_and_a_reload_finds_the_turn_that_waits(page_of, visit):
    paid = []

    @tool(needs_approval=True)
    def pay(euros: int):
        paid.append(euros)

    lines = "Paid.\n1. Ann\n7. Cy\n- 40 EUR"
    agent = scripted([pay], action("pay", euros=5), f"Answer: {lines}", action("pay", euros=5))
    with page_of(agent) as url:
        me = visit(url)
        me.say("Pay 5")
        me.page.locator("#box textarea").press("Enter")
        me.sees("pay(euros=5)", "#card")
        me.page.reload()
        me.press("Confirm")
        for line in lines.splitlines():
            me.sees(line)
        assert (paid, len(agent.llm.prompts)) == ([5], 2)


def test_two_people_can_attach_the_same_file(tmp_path):
    (file := tmp_path / "sales.csv").write_text("shop,units\nEly,4\n")
    for person in "ab":
        uploads.take(file, tmp_path / person, Language("en"))
    assert [uploads.names_in(tmp_path / person) for person in "ab"] == [["sales.csv"]] * 2
