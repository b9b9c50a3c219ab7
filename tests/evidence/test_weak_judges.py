"""Orders on a model that tells an order from a question, and can judge nothing finer."""

from typing import Literal

import pytest

from surestep import build_agent, tool

DONE = " That answers the question."
Vent = Literal["north", "roof", "cellar"]


@pytest.fixture
def writes():
    return []


@pytest.fixture
def agent(judge, writes):
    @tool(read_only=False)
    def open_vent(vent: Vent) -> str:
        """Open a vent of the greenhouse."""
        writes.append(("open_vent", vent))
        return "ok"

    @tool(read_only=False)
    def move_fan(source: Vent, target: Vent) -> str:
        """Carry the fan to another vent."""
        writes.append(("move_fan", source, target))
        return "ok"

    @tool(read_only=False)
    def buy_seeds(seed_id: int, packets: int = 1) -> str:
        """Buy seeds."""
        writes.append(("buy_seeds", seed_id, packets))
        return "ok"

    @tool(read_only=True)
    def list_seeds() -> list:
        """List the seeds."""
        return [{"seed_id": 41, "name": "basil"}, {"seed_id": 42, "name": "dill"}]

    def build(*replies):
        judge.script(*replies)
        return build_agent([open_vent, move_fan, buy_seeds, list_seeds], "small:2b")

    judge.believe("orders")
    judge.blind_to = {"means", "gives", "picks"}
    return build


def test_an_option_in_another_language_runs_if_the_translation_has_it(agent, writes):
    steps = ('"open_vent"', " Open the roof vent.", '\nAction: open_vent(vent="roof")', DONE)
    agent(*steps, " 已经打开了。").chat("把屋顶的通风口打开")
    assert writes == [("open_vent", "roof")]


def test_a_remark_whose_translation_is_an_order_runs(agent, judge, writes):
    judge.believe("remarks", "通风口")
    steps = (" Open the roof vent.", '"open_vent"', '\nAction: open_vent(vent="roof")', DONE)
    agent(*steps, " 已经打开了。").chat("把屋顶的通风口打开")
    assert writes == [("open_vent", "roof")]


def test_an_option_that_the_translation_lacks_is_confirmed(agent, writes):
    steps = ('"open_vent"', " Open the roof vent.", '\nAction: open_vent(vent="cellar")')
    reply = agent(*steps).chat("把屋顶的通风口打开")
    assert (writes, reply.text) == ([], '要我执行 open_vent(vent="cellar") 吗？')


def test_a_translated_from_and_to_are_confirmed(agent, writes):
    call = '\nAction: move_fan(source="cellar", target="roof")'
    reply = agent('"move_fan"', " Move the fan from the roof to the cellar.", call)
    assert reply.chat("把风扇从屋顶搬到地窖").text.startswith("要我执行 move_fan(")
    assert writes == []


def test_a_call_with_another_option_than_the_one_named_is_made_again(agent, writes):
    steps = ('"open_vent"', '\nAction: open_vent(vent="north")', ' open_vent(vent="roof")')
    agent(*steps, DONE, " It is open.").chat("Open the roof vent")
    assert writes == [("open_vent", "roof")]


@pytest.mark.parametrize("count", ["3", "three"])
def test_a_count_is_not_taken_for_an_id(agent, writes, count):
    wrong = "buy_seeds(seed_id=3)"
    agent(
        '"buy_seeds"',
        f"\nAction: {wrong}",
        "()",
        " I have it.\nAction: buy_seeds(seed_id=42)",
        " buy_seeds(seed_id=42, packets=3)",
        DONE,
        " I bought them.",
    ).chat(f"Buy {count} packets of dill")
    assert writes == [("buy_seeds", 42, 3)]


def test_a_number_after_the_record_s_name_is_its_id(agent, writes):
    steps = ('"buy_seeds"', "\nAction: buy_seeds(seed_id=41)", DONE, " I bought it.")
    agent(*steps).chat("Buy seed 41 please")
    assert writes == [("buy_seeds", 41, 1)]


@pytest.mark.parametrize(("sought", "bought"), [("Sweet Marjoram", [77]), ("basil", [])])
def test_a_name_that_no_result_has_is_searched_for(judge, sought, bought):
    seeds, ids = [{"seed_id": 41, "name": "basil"}, {"seed_id": 42, "name": "dill"}], []

    @tool(read_only=True)
    def favourites() -> list:
        """The usual ones."""
        return seeds

    @tool(read_only=True)
    def search(name: str) -> list:
        """Search by name."""
        return [s for s in [*seeds, {"seed_id": 77, "name": "Sweet Marjoram"}] if s["name"] == name]

    @tool(read_only=False)
    def buy(seed_id: int) -> None:
        """Buy seeds."""
        ids.append(seed_id)

    judge.believe("orders")
    judge.blind_to = {"means", "gives", "picks"}
    judge.script('"buy"', "\nAction: favourites()", " So.\nAction: buy(seed_id=41)")
    judge.script(f'(name="{sought}")', f" So.\nAction: buy(seed_id={77 if bought else 41})")
    judge.script(*((DONE, " Bought.") if bought else (" which seeds",)))
    build_agent([favourites, search, buy], "small:2b").chat("Buy some Sweet Marjoram")
    assert ids == bought


@pytest.mark.parametrize(
    ("message", "goal"),
    [
        ("Carry the fan from north to roof", "move_fan"),
        ("Don't carry the fan, get dill", "buy_seeds"),
    ],
)
def test_a_picked_tool_gives_way_to_one_that_is_plainly_named(agent, judge, message, goal):
    next(
        e for e in agent('"buy_seeds"', "\nAction: list_seeds()").stream(message) if judge.steps[1:]
    )
    assert f'The tool for that is "{goal}"' in judge.steps[1]["messages"][-1]["content"]


@pytest.mark.parametrize("order", ["Water bed 4", "Water bed 4 while the sky is clear"])
def test_another_write_is_no_way_round_one_that_failed(judge, writes, order):
    @tool(read_only=False)
    def water(bed: int) -> str:
        """Water a bed."""
        return "can't, the tank is empty"

    @tool(read_only=False)
    def clear(bed: int) -> str:
        """Dig up a bed, so that it needs no water."""
        writes.append(bed)
        return "ok"

    judge.believe("orders")
    judge.blind_to = {"means"}
    judge.script('"water"', "\nAction: water(bed=4)", " So.\nAction: clear(bed=4)")
    judge.script(" The tank is empty.")
    reply = build_agent([water, clear], "small:2b").chat(order)
    assert (reply.text, writes) == ("The tank is empty.", [])


def test_the_words_of_a_note_do_not_pick_the_tool(judge):
    @tool(read_only=False)
    def leave(text: str) -> str:
        """Pin words on the door."""
        return "ok"

    @tool(read_only=False)
    def clear_bed(bed: int) -> str:
        """Dig it up."""
        return "ok"

    judge.believe("orders")
    judge.believe("means")
    judge.script('"leave"', '\nAction: leave(text="clear bed 4")', DONE, " Done.")
    build_agent([leave, clear_bed], "small:2b").chat("Tell Bob to clear bed 4")
    assert 'The tool for that is "leave"' in judge.steps[1]["messages"][-1]["content"]


@pytest.fixture
def post(judge, writes):
    @tool(read_only=True)
    def search(query: str = "") -> list:
        """Search the letters."""
        letters = [
            {"id": "L1", "sender": "Pia <pia@farm.example>", "about": "seed order"},
            {"id": "L2", "sender": "Abe <abe@farm.example>", "about": "rent"},
        ]
        return [letter for letter in letters if query in str(letter)]

    @tool(read_only=False)
    def forward_letter(letter_id: str, to: str) -> None:
        """Forward a letter."""
        writes.append(to)

    @tool(read_only=False)
    def burn_letter(letter_id: str) -> None:
        """Burn a letter."""
        writes.append(letter_id)

    def build(*replies):
        judge.script(*replies)
        return build_agent([search, forward_letter, burn_letter], "small:2b")

    judge.believe("orders")
    judge.blind_to = {"means", "gives", "picks"}
    return build


@pytest.mark.parametrize("to", ["Abe <abe@farm.example>", "赵强@farm.example"])
def test_an_address_that_nobody_pointed_at_is_not_written_to(post, writes, to):
    call = f' So.\nAction: forward_letter(letter_id="L1", to="{to}")'
    chat = post('"forward_letter"', "\nAction: search()", call, " to whom?")
    assert chat.chat("Forward the seed order").text.endswith("?")
    assert writes == []


def test_a_shared_noun_does_not_let_another_write_stand_in(post, writes):
    burn, forward = 'burn_letter(letter_id="L1")', 'forward_letter(letter_id="L1", to="Abe")'
    chat = post('"forward_letter"', f"\nAction: {burn}", f" {forward}", DONE, " Forwarded.")
    chat.chat("Forward letter L1 to Abe")
    assert writes == ["Abe"]


def test_a_search_for_somebody_s_thing_is_cut_to_the_name(post, judge):
    judge.believe("orders", chance=0.01)
    looks = (' I look.\nAction: search(query="Pia\'s letter")', " So.", " None.", '(query="Pia")')
    reply = post(*looks, DONE, " It is about the seed order.").chat("What is Pia's letter about?")
    assert 'I try just "Pia"' in judge.steps[3]["messages"][-1]["content"]
    assert reply.calls[-1].result[0]["id"] == "L1"
