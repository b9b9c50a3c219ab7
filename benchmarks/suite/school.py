"""A school's office. All data is made up."""

from typing import Literal

_PUPILS = {"mara": "S204", "tobias": "S311", "yuki": "S128"}
_RECORDS = {"S204": ("7B", 14, 86), "S311": ("9A", 3, 71), "S128": ("7B", 22, 93)}
_CLASSES = {"7B": (27, "R-114"), "9A": (31, "R-205")}
_MENUS = {"monday": "lentil soup", "tuesday": "fish pie", "friday": "mushroom risotto"}
_RULES = {"phone": "Phones are handed in at 08:20.", "uniform": "Blazers are worn until 15 May."}


def find_pupil(name: str) -> str:
    """Find a pupil's id by first name."""
    return _PUPILS[name.lower()]


def class_of(pupil_id: str) -> str:
    """Get the class that a pupil is in."""
    return _RECORDS[pupil_id.upper()][0]


def days_absent(pupil_id: str) -> int:
    """Get how many days a pupil has missed this year."""
    return _RECORDS[pupil_id.upper()][1]


def exam_score(pupil_id: str) -> int:
    """Get a pupil's latest exam score."""
    return _RECORDS[pupil_id.upper()][2]


def class_size(class_name: str) -> int:
    """Get the number of pupils in a class."""
    return _CLASSES[class_name.upper()][0]


def lunch_menu(weekday: str) -> str:
    """Get what the canteen serves on a weekday."""
    return _MENUS[weekday.lower()]


def search_handbook(query: str) -> str:
    """Search the school's rules."""
    return next((rule for word, rule in _RULES.items() if word in query.lower()), "No match.")


def order_bus(seats: int, size: Literal["small", "large"] = "small") -> str:
    """Order a bus for a trip."""
    return f"Ordered bus {(900 if size == 'large' else 400) + seats}"


def print_report(pupil_id: str) -> str:
    """Print a pupil's report."""
    raise OSError("the printer is out of toner")


def multiply(a: float, b: float) -> float:
    """Multiply two numbers."""
    return a * b
