import sqlite3
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fakes import Fail
from helpers import action, scripted
from surestep.tools.loading import ToolSpec
from surestep_tools import ToolError, calculate, current_time, get_weather


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("20+(2*4)", 28),
        ("0.1 + 0.2", 0.3),
        ("（３＋４）×２＝", 14),
        ("1,200 ÷ 8", 150),
        ("2^10 - 3²", 1015),
        ("15% of 80", 12),
        ("17 % 5", 2),
        ("max(100, 200) x 2", 400),
        ("$12,000 / 4", 3000),
        ("10 % -3", -2),
        ("round(2.5) + sqrt(16) + 007", 14),
        ("2**200 + 1 - 2**200", 1),
        ("(-1)**(10**30 + 1)", -1),
        ("round(1.0001**3650, 2)", 1.44),
    ],
)
def test_the_calculator(expression, result):
    assert calculate(expression) == result


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("9**9**9", "too large"),
        ("factorial(10**9)", "too large"),
        ("1e999", "too large"),
        ("round(12,500*1.2)", "comma is unclear"),
        ("1/0", "divides by zero"),
        ("(-8)**0.5", "cannot be worked out"),
        ("__import__('os').getcwd()", "not arithmetic"),
        ("'a' * 9", "not arithmetic"),
        ("1+" * 600, "over 1,000 characters"),
        ("(" * 400, "not an expression"),
    ],
)
def test_the_calculator_refuses(expression, words):
    with pytest.raises(ToolError, match=words):
        calculate(expression)


@given(st.text("0123456789.+-*/%^()e, ", max_size=30))
def test_the_calculator_gives_a_number_or_its_own_error(expression):
    with suppress(ToolError):
        assert type(calculate(expression)) in (int, float)


def test_the_time_in_a_zone_or_a_city():
    days = [f"{datetime.now(UTC):%Y-%m-%d}", current_time("utc"), f"{datetime.now(UTC):%Y-%m-%d}"]
    assert days[0] in days[1] or days[2] in days[1]
    assert current_time("GMT+8").endswith("(UTC+08:00)")
    assert current_time("北京").endswith("(Asia/Shanghai)")
    assert current_time("new york").endswith("(America/New_York)")
    with pytest.raises(ToolError, match="no time zone"):
        current_time("../../etc/passwd")


@pytest.fixture
def meteo(site, monkeypatch):
    places = {
        ("York", "en"): [
            {"name": "Yorktown", "latitude": 1, "population": 10**6},
            {"name": "York", "country": "United States", "latitude": 2},
            {"name": "York", "country": "United Kingdom", "latitude": 54, "population": 150_000},
        ],
        ("Wien", "en"): [
            {"name": "Vienna", "country": "Austria", "latitude": 48, "population": 10**6},
            {"name": "Wien", "country": "United States", "latitude": 39, "population": 90},
        ],
        ("北京市", "zh"): [
            {"name": "北京市", "admin1": "北京市", "country": "中国", "latitude": 40}
        ],
    }

    def search(_, query):
        found = places.get((query["name"][0], query["language"][0]))
        return {"generationtime_ms": 1} | ({"results": found} if found else {})

    daily = {"time": ["2027-03-03", "2027-03-04"], "weather_code": [0, None]}
    daily |= {"temperature_2m_min": [0, -2], "temperature_2m_max": [0, 6.5]}
    current = {"temperature_2m": 7.5, "weather_code": 3, "wind_speed_10m": 12}
    site.routes = {"/v1/search": search, "/v1/forecast": {"current": current, "daily": daily}}
    monkeypatch.setenv("OPEN_METEO_URL", site.url)
    return site


def test_the_weather_names_the_place_that_it_chose(meteo):
    assert (
        get_weather("York")
        == "York, United Kingdom: 7.5°C, overcast, wind 12 km/h (open-meteo.com)"
    )
    assert "latitude=54&longitude=0&timezone=auto" in meteo.log[-1][0]
    assert get_weather("Wien").startswith("Vienna, Austria")
    assert get_weather("北京").startswith("北京市, 中国: 7.5°C, 阴")
    assert "on 2027-03-04: -2 to 6.5°C (" in get_weather("York", 1)


def test_the_weather_never_makes_up_a_figure(meteo):
    with pytest.raises(ToolError, match='no place is called "NY&count=1"'):
        get_weather("NY&count=1")
    meteo.routes["/v1/forecast"] = {"current": {"temperature_2m": None}}
    with pytest.raises(ToolError, match="no temperature"):
        get_weather("York")
    meteo.routes["/v1/forecast"] = Fail(429, {"error": True, "reason": "Daily limit exceeded"})
    with pytest.raises(ToolError, match=r"429.*Daily limit"):
        get_weather("York")


def test_sets_work_by_name(cli, ollama):
    ollama.script(
        action("calculate", expression="6*7"), action("get_weather", city="York"), "Answer: 42"
    )
    err = cli("ask", "-t", "calculator", "-t", "Clock", "-t", "weather", "-t", "web", "Go").err
    assert ("-> 42" in err, "-> cannot reach 127.0.0.1" in err) == (True, True)


def test_llamahub_s_database_spec_works_by_name(tmp_path, monkeypatch):
    with sqlite3.connect("shop.db") as db:
        db.executescript("CREATE TABLE stock (n); INSERT INTO stock VALUES (41)")
    db.close()
    monkeypatch.setenv("DATABASE", f"sqlite:///{tmp_path}/shop.db")
    entry = {"set": "llama_index.tools.database:DatabaseToolSpec", "uri": "${DATABASE}"}
    query = action("load_data", query="SELECT n FROM stock")
    reply = scripted(ToolSpec.parse(entry).load(), query, "Answer: 41").chat("Stock?")
    assert "41" in reply.calls[0].observation


def test_llamahub_s_requests_spec_works_as_it_is(site):
    from llama_index.tools.requests import RequestsToolSpec

    site.routes["/stock"] = {"left": 41}
    call = action("get_request", url_template=f"{site.url}/stock")
    reply = scripted([RequestsToolSpec()], call, "Answer: 41").chat("Stock?")
    assert reply.calls[0].result == {"left": 41}
