"""The front desk of a small hotel."""
# ruff: noqa: N802, N803

import re
from datetime import date
from typing import Any, Literal

STATE: dict[str, Any] = {
    "bookings": {
        "BK-5301": {"guest": "Priya Raman", "room": 204, "checkIn": "2031-05-12", "nights": 2},
        "BK-5318": {"guest": "Oliver Whitlock", "room": 311, "checkIn": "2031-05-14", "nights": 4},
        "BK-5326": {"guest": "Hana Novak", "room": 108, "checkIn": "2031-05-20", "nights": 1},
    },
    "status": {"BK-5301": "checked in", "BK-5318": "confirmed", "BK-5326": "confirmed"},
    "wakeUpCalls": {"108": "08:00"},
}
WRITERS = ("createBooking", "cancelBooking", "scheduleWakeUpCall")

_ROOMS = {
    108: {"type": "single", "view": "courtyard", "nightlyRateEur": 79},
    204: {"type": "double", "view": "garden", "nightlyRateEur": 118},
    311: {"type": "suite", "view": "lake", "nightlyRateEur": 245},
    402: {"type": "double", "view": "street", "nightlyRateEur": 109},
    405: {"type": "single", "view": "street", "nightlyRateEur": 74},
}
_FREE = {"single": 405, "double": 402}
_FEES = {"BK-5301": 236, "BK-5318": 165, "BK-5326": 0}


def findBookings(query: str) -> list[dict[str, Any]]:
    """Finds bookings.

    :param query: part of the guest's name, or a booking reference
    """
    return [
        {"ref": ref, **booking, "status": STATE["status"][ref], "cancelFeeEur": _FEES.get(ref, 0)}
        for ref, booking in STATE["bookings"].items()
        if query.lower() in f"{ref} {booking['guest']}".lower()
    ]


def getRoom(roomNumber: int) -> dict[str, Any]:
    """Returns a room's type, view and nightly rate.

    :param roomNumber: the number on the door
    """
    if roomNumber not in _ROOMS:
        raise LookupError(f"There is no room {roomNumber}")
    return dict(_ROOMS[roomNumber])


def createBooking(
    guestName: str, roomType: Literal["single", "double", "suite"], checkIn: str, nights: int
) -> dict[str, Any]:
    """Books a free room of the given type.

    :param guestName: the guest's full name
    :param roomType: the kind of room
    :param checkIn: day of arrival, YYYY-MM-DD
    :param nights: length of the stay
    """
    day = date.fromisoformat(checkIn).isoformat()
    if roomType not in _FREE:
        raise RuntimeError(f"No {roomType} is available from {day}")
    ref = f"BK-{5327 + len(STATE['bookings'])}"
    booking = {"guest": guestName, "room": _FREE[roomType], "checkIn": day, "nights": nights}
    STATE["bookings"][ref] = booking
    STATE["status"][ref] = "confirmed"
    return {"ref": ref, **booking}


def cancelBooking(bookingRef: str) -> dict[str, Any]:
    """Cancels a booking and charges its cancellation fee.

    :param bookingRef: the booking reference, such as BK-1234
    """
    if bookingRef not in STATE["bookings"]:
        raise LookupError(f"There is no booking {bookingRef}")
    STATE["status"][bookingRef] = "cancelled"
    return {"ref": bookingRef, "status": "cancelled", "chargedEur": _FEES.get(bookingRef, 0)}


def scheduleWakeUpCall(roomNumber: int, time: str) -> dict[str, Any]:
    """Schedules a room's next wake-up call, replacing any earlier one.

    :param roomNumber: the number on the door
    :param time: 24-hour time, HH:MM
    """
    if roomNumber not in _ROOMS:
        raise LookupError(f"There is no room {roomNumber}")
    if not re.fullmatch(r"([01]?\d|2[0-3]):[0-5]\d", time):
        raise ValueError("time must be HH:MM")
    STATE["wakeUpCalls"][str(roomNumber)] = time.zfill(5)
    return {"room": roomNumber, "wakeUpCall": time.zfill(5)}
