"""Live weather from Open-Meteo. It needs no key, and is free for non-commercial use."""

import json
import os
import re
import time
from collections.abc import Iterator
from typing import Any

import httpx

from surestep_tools.common.errors import ToolError
from surestep_tools.common.http import send, web_address
from surestep_tools.common.making import marked
from surestep_tools.common.text import short

__all__ = ["get_weather"]

_PLACES = "https://geocoding-api.open-meteo.com"
_FORECAST = "https://api.open-meteo.com"
_SECONDS = 20
_MOST_DAYS = 15
# WMO weather codes.
_SKIES = {
    (0,): ("clear", "晴"),
    (1,): ("mostly clear", "大致晴朗"),
    (2,): ("partly cloudy", "多云"),
    (3,): ("overcast", "阴"),
    (45, 48): ("fog", "雾"),
    (51, 53, 55): ("drizzle", "毛毛雨"),
    (56, 57, 66, 67): ("freezing rain", "冻雨"),
    (61,): ("light rain", "小雨"),
    (63,): ("rain", "中雨"),
    (65,): ("heavy rain", "大雨"),
    (71, 77): ("light snow", "小雪"),
    (73,): ("snow", "中雪"),
    (75,): ("heavy snow", "大雪"),
    (80, 81, 82): ("rain showers", "阵雨"),
    (85, 86): ("snow showers", "阵雪"),
    (95,): ("thunderstorm", "雷暴"),
    (96, 99): ("thunderstorm with hail", "雷暴伴冰雹"),
}


def _get(base: str, path: str, **query: Any) -> dict[str, Any]:
    url = web_address((os.environ.get("OPEN_METEO_URL") or base).rstrip("/") + path)
    fetched = send(httpx.Request("GET", url, params=query), time.monotonic() + _SECONDS, 2**20)
    try:
        data = dict(json.loads(fetched.body))
    except (ValueError, TypeError):
        data = {"error": True, "reason": "its reply cannot be read"}
    if data.get("error") or not fetched.response.is_success:
        status = fetched.response.status_code
        raise ToolError(f"Open-Meteo failed (HTTP {status}): {short(data.get('reason'), 200)}")
    return data


def _spellings(name: str, chinese: bool) -> Iterator[str]:
    yield name
    if chinese:  # A name of two characters must match exactly, with or without its "city".
        yield name.removesuffix("市") if name.endswith("市") else f"{name}市"


def _population(place: dict[str, Any]) -> int:
    return int(place.get("population") or 0)


def _place(city: str, chinese: bool) -> dict[str, Any]:
    name = " ".join(city.replace("，", ", ").split())[:100]
    for spelling in _spellings(name, chinese) if len(name) > 1 else ():
        language = "zh" if chinese else "en"
        found = _get(_PLACES, "/v1/search", name=spelling, count=10, language=language)
        if places := found.get("results"):
            start = spelling.partition(",")[0].casefold().removesuffix("市")
            same = [p for p in places if p["name"].casefold().removesuffix("市") == start]
            # The first may match in another language, as Rome does Roma, or only in part, as
            # Yorktown does York.
            first = places[0]["name"].casefold()
            in_part = same and start in first and not first.startswith(f"{start} ")
            return dict(max(same if in_part else [places[0], *same], key=_population))
    raise ToolError(f'no place is called "{name}". Give a city, such as "Paris, France".')


def _sky(code: object, chinese: bool) -> str:
    return next((words[chinese] for codes, words in _SKIES.items() if code in codes), "")


@marked(read_only=True)
def get_weather(city: str, days_ahead: int = 0) -> str:
    """Get the weather in a city.

    Args:
        days_ahead: 1 for tomorrow
    """
    if not 0 <= days_ahead <= _MOST_DAYS:
        raise ToolError(f"days_ahead is {days_ahead}. Give 0 to {_MOST_DAYS}.")
    chinese = bool(re.search("[\u3400-\u9fff]", city))
    place = _place(city, chinese)
    query = {name: place.get(name, 0) for name in ("latitude", "longitude")} | {"timezone": "auto"}
    if days_ahead:
        wanted = "temperature_2m_min,temperature_2m_max,weather_code"
        daily = _get(_FORECAST, "/v1/forecast", **query, daily=wanted, forecast_days=days_ahead + 1)
        day = {name: values[-1] for name, values in daily.get("daily", {}).items() if values}
        degrees = [day.get("temperature_2m_min"), day.get("temperature_2m_max")]
    else:
        wanted = "temperature_2m,weather_code,wind_speed_10m"
        day = _get(_FORECAST, "/v1/forecast", **query, current=wanted).get("current", {})
        degrees = [day.get("temperature_2m")]
    where = ", ".join(dict.fromkeys(filter(None, map(place.get, ("name", "admin1", "country")))))
    if None in degrees:
        raise ToolError(f"Open-Meteo has no temperature for {where} then.")
    facts = [
        " to ".join(f"{value:g}" for value in degrees) + "°C",
        _sky(day.get("weather_code"), chinese),
    ]
    if (wind := day.get("wind_speed_10m")) is not None:
        facts.append(f"{'风速' if chinese else 'wind'} {wind:g} km/h")
    when = f" on {day.get('time')}" if days_ahead else ""
    return f"{where}{when}: {', '.join(filter(None, facts))} (open-meteo.com)"
