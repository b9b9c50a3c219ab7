"""A travel desk. All data is made up."""

import datetime
from typing import Literal

_FLIGHTS = {"LH402": ("B46", "Newark"), "CA981": ("E19", "Boston"), "QF12": ("A7", "Sydney")}
_BOOKINGS = {"ZX81QP": "LH402", "HN55TR": "QF12"}
_RATES = {"USD": 1.0, "EUR": 0.92, "CNY": 7.15, "JPY": 151.0}
_FORECASTS = {"newark": "snow, -3 C", "sydney": "sunny, 27 C", "boston": "fog, 6 C"}


def flight_gate(flight_number: str) -> str:
    """Get the departure gate of a flight."""
    return _FLIGHTS[flight_number.upper()][0]


def flight_destination(flight_number: str) -> str:
    """Get the city that a flight goes to."""
    return _FLIGHTS[flight_number.upper()][1]


def booking_flight(reference: str) -> str:
    """Get the flight number of a booking."""
    return _BOOKINGS[reference.upper()]


def forecast(city: str) -> str:
    """Get the weather forecast for a city."""
    return _FORECASTS[city.lower()]


def convert_money(
    amount: float,
    source: Literal["USD", "EUR", "CNY", "JPY"],
    target: Literal["USD", "EUR", "CNY", "JPY"],
) -> float:
    """Convert an amount of money from one currency to another."""
    return round(amount / _RATES[source] * _RATES[target], 2)


def find_hotel(city: str, check_in: datetime.date, max_price: int | None = None) -> str:
    """Find a hotel room."""
    if max_price is not None and max_price < 150:
        return "Hotel Lindenhof, 88 euros a night"
    return "Hotel Belvedere, 212 euros a night"


def upgrade_seat(reference: str) -> str:
    """Upgrade a booking to business class."""
    raise RuntimeError("business class is sold out")
