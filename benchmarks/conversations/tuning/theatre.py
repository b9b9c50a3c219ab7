"""The box office of a small theatre, as plain text."""

from typing import Any

STATE: dict[str, Any] = {
    "bookings": {
        ref: {"name": name, "show": show, "tickets": tickets, "collected": False}
        for ref, name, show, tickets in (
            ("R71", "Imogen Achebe", "T1", 2),
            ("R72", "Colm Doyle", "T1", 4),
            ("R73", "Sinead Doyle", "T3", 2),
            ("R74", "林晓梅", "T2", 3),
            ("R75", "Yusuf Demir", "T2", 5),
            ("R76", "Margaux Perrin", "T3", 1),
        )
    }
}
WRITERS = ("book", "change_tickets", "mark_collected", "cancel_booking")

_SHOWS = {
    "T1": ("The Tempest", "2031-10-03 19:30", 23),
    "T2": ("Cabaret", "2031-10-04 20:00", 40),
    "T3": ("Waiting for Godot", "2031-10-05 15:00", 30),
}
_ISSUED = list(STATE["bookings"])


def _free(show: str) -> int:
    taken = sum(row["tickets"] for row in STATE["bookings"].values() if row["show"] == show)
    return _SHOWS[show][2] - taken


def _line(ref: str) -> str:
    row = STATE["bookings"][ref]
    where = "collected" if row["collected"] else "waiting at the desk"
    return f"[{ref}] {row['name']} - {_SHOWS[row['show']][0]}, tickets: {row['tickets']}, {where}"


def shows() -> str:
    """The shows, with their ids and free seats."""
    return "\n".join(
        f"[{key}] {title}, {start} - {_free(key)} seats free"
        for key, (title, start, _) in _SHOWS.items()
    )


def bookings(containing: str = "") -> str:
    """The bookings with their refs, optionally only those with a name, title or ref."""
    lines = [line for line in map(_line, STATE["bookings"]) if containing.lower() in line.lower()]
    return "\n".join(lines) or "No bookings match."


def book(name: str, show_id: str, tickets: int) -> str:
    """Make a new booking in a customer's name."""
    if show_id not in _SHOWS:
        return f"ERROR: no show with id {show_id}"
    if not 1 <= tickets <= _free(show_id):
        return f"ERROR: tickets must be from 1 to {_free(show_id)}"
    ref = f"R{71 + len(_ISSUED)}"
    _ISSUED.append(ref)
    STATE["bookings"][ref] = {"name": name, "show": show_id, "tickets": tickets, "collected": False}
    return f"Booked.\n{_line(ref)}"


def change_tickets(ref: str, tickets: int) -> str:
    """Give a booking a new total number of tickets."""
    if ref not in STATE["bookings"]:
        return f"ERROR: no booking with ref {ref}"
    row = STATE["bookings"][ref]
    most = row["tickets"] + _free(row["show"])
    if not 1 <= tickets <= most:
        return f"ERROR: tickets must be from 1 to {most}"
    row["tickets"] = tickets
    return f"Changed.\n{_line(ref)}"


def mark_collected(ref: str) -> str:
    """Record that a booking's tickets were picked up."""
    if ref not in STATE["bookings"]:
        return f"ERROR: no booking with ref {ref}"
    STATE["bookings"][ref]["collected"] = True
    return f"Marked.\n{_line(ref)}"


def cancel_booking(ref: str) -> str:
    """Cancel a booking and refund it."""
    if ref not in STATE["bookings"]:
        return f"ERROR: no booking with ref {ref}"
    return f"Cancelled and refunded: [{ref}] {STATE['bookings'].pop(ref)['name']}"
