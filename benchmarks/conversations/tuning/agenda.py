"""Today's meetings and the office's rooms, as plain text."""

import re

STATE = {
    "meetings": {
        "m14": {"title": "Budget review", "start": "09:30", "room": "Birch", "people": 4},
        "m15": {"title": "Design sync", "start": "11:00", "room": "Cedar", "people": 6},
        "m19": {"title": "Interview with Priya", "start": "13:00", "room": "Birch", "people": 3},
        "m22": {"title": "Vendor call", "start": "16:30", "room": "Cedar", "people": 2},
    }
}
WRITERS = ("move_meeting", "switch_room", "drop_meeting")

_ROOMS = {"Birch": 4, "Cedar": 8, "Maple": 16, "Willow": 10}
_CLOSED = {"Willow": "closed for repainting"}


def _line(key: str) -> str:
    row = STATE["meetings"][key]
    return f"[{key}] {row['start']} {row['title']} - room {row['room']}, {row['people']} people"


def agenda(containing: str = "") -> str:
    """Today's meetings with their ids, optionally only those with a word in the title."""
    keys = [k for k, row in STATE["meetings"].items() if containing.lower() in row["title"].lower()]
    return "\n".join(map(_line, keys)) or "No meetings match."


def rooms(min_seats: int = 0) -> str:
    """The meeting rooms."""
    lines = [
        f"{name}: {seats} seats, {_CLOSED.get(name, 'open')}"
        for name, seats in _ROOMS.items()
        if seats >= min_seats
    ]
    return "\n".join(lines) or "No room is that big."


def move_meeting(meeting_id: str, start: str) -> str:
    """Give a meeting a new start time (24h HH:MM)."""
    if meeting_id not in STATE["meetings"]:
        return f"ERROR: no meeting with id {meeting_id}"
    time = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", start.strip())
    if not time:
        return "ERROR: start must be HH:MM"
    STATE["meetings"][meeting_id]["start"] = f"{time[1]:0>2}:{time[2]}"
    return f"Moved.\n{_line(meeting_id)}"


def switch_room(meeting_id: str, room: str) -> str:
    """Put a meeting in another room."""
    name = room.strip().title()
    if meeting_id not in STATE["meetings"]:
        return f"ERROR: no meeting with id {meeting_id}"
    if name not in _ROOMS:
        return f"ERROR: no room called {room}\nRooms: {', '.join(_ROOMS)}"
    if name in _CLOSED:
        return f"ERROR: {name} is {_CLOSED[name]}"
    STATE["meetings"][meeting_id]["room"] = name
    return f"Room switched.\n{_line(meeting_id)}"


def drop_meeting(meeting_id: str) -> str:
    """Cancel a meeting. Everyone invited is told by email."""
    if meeting_id not in STATE["meetings"]:
        return f"ERROR: no meeting with id {meeting_id}"
    return f"Cancelled: {STATE['meetings'].pop(meeting_id)['title']}\nAttendees emailed."
