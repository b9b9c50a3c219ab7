"""The office tools of a dog boarding kennel."""

from typing import Any, Literal

STATE: dict[str, Any] = {
    "stays": {
        key: {"dog": dog, "owner": owner, "arrives": arrives, "nights": nights, "status": "booked"}
        for key, dog, owner, arrives, nights in (
            ("S-201", "Biscuit", "Helen Marsh", "Monday", 4),
            ("S-202", "Juno", "Owen Pryce", "Tuesday", 3),
            ("S-203", "Otto", "Katrin Vogel", "Friday", 7),
            ("S-204", "豆豆", "王丽", "Wednesday", 5),
            ("S-205", "Canela", "Marta Ibarra", "Thursday", 2),
            ("S-206", "Pepper", "Owen Pryce", "Saturday", 2),
            ("S-207", "旺财", "陈刚", "Sunday", 6),
        )
    },
    "grooming": {"S-203": {"nail_trim": True}},
    "reminders_sent": {},
}
WRITERS = ("cancel_stay", "change_nights", "book_grooming", "send_vaccination_reminder")

_NIGHTLY_EUR = 32
_GROOMING_EUR = {"bath": 25, "nail_trim": 12, "full_groom": 55}
_VACCINATION_OVERDUE = ("S-201", "S-205", "S-207")


def _stay(stay_id: str) -> dict[str, Any]:
    if stay_id not in STATE["stays"]:
        raise ValueError(f"There is no stay {stay_id}.")
    stay: dict[str, Any] = STATE["stays"][stay_id]
    return stay


def _booked_stay(stay_id: str) -> dict[str, Any]:
    stay = _stay(stay_id)
    if stay["status"] != "booked":
        raise ValueError(f"Stay {stay_id} is cancelled.")
    return stay


def find_stays(query: str = "") -> list[dict[str, Any]]:
    """Find next week's stays, with their price, grooming and vaccination status.

    Args:
        query: Part of a dog's name, an owner's name or a stay id. Omit to list every stay.
    """
    return [
        {
            "stay_id": key,
            **stay,
            "boarding_eur": stay["nights"] * _NIGHTLY_EUR,
            "grooming": list(STATE["grooming"].get(key, {})),
            "vaccination": "overdue" if key in _VACCINATION_OVERDUE else "up to date",
        }
        for key, stay in STATE["stays"].items()
        if query.strip().lower() in f"{key} {stay['dog']} {stay['owner']}".lower()
    ]


def list_prices() -> dict[str, int]:
    """List the prices in euros of a night's boarding and of each grooming service."""
    return {"night": _NIGHTLY_EUR, **_GROOMING_EUR}


def cancel_stay(stay_id: str) -> dict[str, Any]:
    """Cancel a stay and free its kennel.

    Args:
        stay_id: The stay, such as "S-123".
    """
    stay = _booked_stay(stay_id)
    stay["status"] = "cancelled"
    return {"stay_id": stay_id, **stay}


def change_nights(stay_id: str, nights: int) -> dict[str, Any]:
    """Make a stay longer or shorter. The day of arrival stays the same.

    Args:
        stay_id: The stay, such as "S-123".
        nights: The new total number of nights, from 1 to 28.
    """
    stay = _booked_stay(stay_id)
    if not 1 <= nights <= 28:
        raise ValueError("A stay lasts from 1 to 28 nights.")
    stay["nights"] = nights
    return {"stay_id": stay_id, **stay}


def book_grooming(
    stay_id: str, service: Literal["bath", "nail_trim", "full_groom"]
) -> dict[str, Any]:
    """Book a grooming service for a dog during its stay, and add it to the owner's bill.

    Args:
        stay_id: The stay, such as "S-123".
        service: The service to book.
    """
    stay = _booked_stay(stay_id)
    if service not in _GROOMING_EUR:
        raise ValueError(f"There is no service {service}.")
    if service in STATE["grooming"].get(stay_id, {}):
        raise ValueError(f"{stay['dog']} is already booked for {service}.")
    STATE["grooming"].setdefault(stay_id, {})[service] = True
    return {"dog": stay["dog"], "booked": service, "price_eur": _GROOMING_EUR[service]}


def send_vaccination_reminder(stay_id: str) -> dict[str, Any]:
    """Text the owner a reminder to bring the dog's current vaccination certificate.

    Args:
        stay_id: The stay, such as "S-123".
    """
    stay = _booked_stay(stay_id)
    STATE["reminders_sent"][stay_id] = STATE["reminders_sent"].get(stay_id, 0) + 1
    return {"dog": stay["dog"], "reminder_sent_to": stay["owner"]}
