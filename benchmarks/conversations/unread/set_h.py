# ruff: noqa: N802, N803
"""Cake orders of a neighbourhood bakery."""

from typing import Any

STATE: dict[str, Any] = {
    "orders": {
        "ck_4f2": {"customer": "Nadia Petrov", "cake": "lemon", "slices": 12, "pickup": "10:30"},
        "ck_7b9": {"customer": "Owen Pryce", "cake": "chocolate", "slices": 16, "pickup": "14:00"},
        "ck_8d1": {"customer": "Owen Pryce", "cake": "carrot", "slices": 8, "pickup": "14:00"},
        "ck_2e6": {"customer": "Lucia Ferri", "cake": "almond", "slices": 24, "pickup": "16:15"},
        "ck_9a3": {"customer": "Jonas Weber", "cake": "cherry", "slices": 10, "pickup": "09:45"},
    },
    "icing": {"ck_2e6": "Auguri Nonna"},
    "deposits": {"ck_4f2": 15, "ck_7b9": 20, "ck_8d1": 10, "ck_2e6": 35, "ck_9a3": 0},
}
WRITERS = ("setSlices", "setPickupTime", "setIcingText", "cancelOrder")

_UNKNOWN = {"ok": False, "error": "unknown orderId"}


def searchOrders(query: str) -> dict[str, Any]:
    """Finds cake orders by customer name or order id."""
    return {
        "orders": [
            {"orderId": i, **o, "icing": STATE["icing"].get(i), "depositPaid": STATE["deposits"][i]}
            for i, o in STATE["orders"].items()
            if query.strip().lower() in f"{i} {o['customer']}".lower()
        ]
    }


def setSlices(orderId: str, slices: int) -> dict[str, Any]:
    """Sets the size of a cake, as its total number of slices."""
    if orderId not in STATE["orders"]:
        return dict(_UNKNOWN)
    STATE["orders"][orderId]["slices"] = slices
    return {"ok": True, "orderId": orderId, "slices": slices}


def setPickupTime(orderId: str, time: str) -> dict[str, Any]:
    """Sets when a cake is collected, as 24-hour HH:MM."""
    if orderId not in STATE["orders"]:
        return dict(_UNKNOWN)
    hours, _, minutes = time.strip().partition(":")
    if not (hours.isdigit() and minutes.isdigit()):
        return {"ok": False, "error": "time must be HH:MM"}
    STATE["orders"][orderId]["pickup"] = pickup = f"{int(hours):02}:{int(minutes):02}"
    return {"ok": True, "orderId": orderId, "pickup": pickup}


def setIcingText(orderId: str, text: str) -> dict[str, Any]:
    """Sets the words that are piped on a cake."""
    if orderId not in STATE["orders"]:
        return dict(_UNKNOWN)
    STATE["icing"][orderId] = text
    return {"ok": True, "orderId": orderId, "icing": text}


def cancelOrder(orderId: str) -> dict[str, Any]:
    """Cancels an order for good. The bakery keeps the deposit."""
    if orderId not in STATE["orders"]:
        return dict(_UNKNOWN)
    del STATE["orders"][orderId]
    return {"ok": True, "cancelled": orderId}
