"""The front desk of a recording studio."""

import datetime as dt
from typing import Any, Literal

STATE: dict[str, Any] = {
    "sessions": {
        number: {"artist": artist, "room": room, "day": day, "start": start, "end": end}
        for number, artist, room, day, start, end in (
            (801, "The Velvet Turnips", "A", "2026-11-09", "10:00", "14:00"),
            (802, "Mabel Thistlewhistle", "B", "2026-11-10", "13:00", "15:00"),
            (803, "纸飞象乐队", "A", "2026-11-11", "09:00", "12:00"),
            (804, "Os Pinguins de Veludo", "C", "2026-11-12", "18:00", "21:00"),
            (805, "Gravy Comet", "B", "2026-11-13", "11:00", "17:00"),
            (806, "橘猫汽水", "C", "2026-11-14", "14:00", "16:00"),
        )
    },
    "new_bookings": [],
    "cancelled": {},
    "notes": {},
    "mixes_shared": {},
}
WRITERS = ("book_room", "change_hours", "cancel_session", "note_for_engineer", "share_mix")


def _session(number: int) -> dict[str, Any]:
    if number not in STATE["sessions"] or number in STATE["cancelled"]:
        raise LookupError(f"Session {number} is not in the diary.")
    session: dict[str, Any] = STATE["sessions"][number]
    return session


def _hours(start: dt.time, end: dt.time) -> dict[str, str]:
    first, last = (f"{dt.time.fromisoformat(str(value)):%H:%M}" for value in (start, end))
    if first >= last:
        raise ValueError("A session must end after it starts.")
    return {"start": first, "end": last}


def diary(artist: str | None = None) -> str:
    """Show the sessions in the diary, each with its number.

    :param artist: only the sessions of artists whose name contains this
    """
    lines = [
        "#{} {artist}, room {room}, {day} {start}-{end}".format(number, **session)
        for number, session in STATE["sessions"].items()
        if number not in STATE["cancelled"]
        and (artist or "").casefold() in session["artist"].casefold()
    ]
    return "\n".join(lines) or "No sessions match."


def book_room(
    artist: str, room: Literal["A", "B", "C"], day: dt.date, start: dt.time, end: dt.time
) -> str:
    """Book a room for a new session.

    :param artist: who is recording
    :param room: the room
    :param day: the day of the session
    :param start: when it starts, as 24-hour HH:MM
    :param end: when it ends, as 24-hour HH:MM
    """
    if room not in ("A", "B", "C"):
        raise ValueError(f"There is no room {room}.")
    when = {"day": dt.date.fromisoformat(str(day)).isoformat(), **_hours(start, end)}
    STATE["new_bookings"].append({"artist": artist, "room": room, **when})
    return "Booked room {} for {} on {day}, {start}-{end}.".format(room, artist, **when)


def change_hours(session: int, start: dt.time, end: dt.time) -> str:
    """Change the hours of a session. Its day and room stay the same.

    :param session: the session's number
    :param start: the new start, as 24-hour HH:MM
    :param end: the new end, as 24-hour HH:MM
    """
    hours = _hours(start, end)
    _session(session).update(hours)
    return f"Session {session} now runs {hours['start']}-{hours['end']}."


def cancel_session(session: int, refund_deposit: bool) -> str:
    """Cancel a session.

    :param session: the session's number
    :param refund_deposit: whether the artist gets the deposit back
    """
    _session(session)
    STATE["cancelled"][session] = {"refunded": refund_deposit}
    return f"Session {session} is cancelled, deposit {'refunded' if refund_deposit else 'kept'}."


def note_for_engineer(session: int, text: str) -> str:
    """Leave a note for the engineer of a session.

    :param session: the session's number
    :param text: the note
    """
    _session(session)
    STATE["notes"].setdefault(session, []).append(text)
    return f"Noted on session {session}: {text}"


def share_mix(
    session: int, email: str, file_format: Literal["wav", "mp3", "flac"], valid_days: int = 7
) -> str:
    """Email a download link for a session's latest mix.

    :param session: the session's number
    :param email: the address that gets the link
    :param file_format: the format of the audio
    :param valid_days: for how many days the link works
    """
    _session(session)
    if "@" not in email or file_format not in ("wav", "mp3", "flac"):
        raise ValueError("Give an email address, and wav, mp3 or flac as the format.")
    link = {"email": email, "format": file_format, "valid_days": valid_days}
    STATE["mixes_shared"].setdefault(session, []).append(link)
    return f"Sent {email} the {file_format} of session {session}, valid for {valid_days} days."
