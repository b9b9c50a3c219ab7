"""Client for the front-desk endpoints of a gym's membership API (v2)."""

from typing import Any

STATE: dict[str, Any] = {
    "members": {
        "m.ellery@example.com": {"name": "Maren Ellery", "plan": 2, "status": 1},
        "tobi88@example.org": {"name": "Tobias Renwick", "plan": 1, "status": 1},
        "ines.v@example.net": {"name": "Ines Valcourt", "plan": 3, "status": 2},
        "cdunmore@example.com": {"name": "Callum Dunmore", "plan": 1, "status": 1},
        "pia.h@example.org": {"name": "Pia Halloran", "plan": 2, "status": 1},
    },
    "bookings": {
        "cls_410": {"m.ellery@example.com": True},
        "cls_411": {},
        "cls_412": {"tobi88@example.org": True, "pia.h@example.org": True},
        "cls_413": {"cdunmore@example.com": True},
    },
}
WRITERS = ("create_booking", "cancel_booking", "update_member")

_CLASSES: dict[str, dict[str, Any]] = {
    "cls_410": {"title": "Yoga", "weekday": 2, "start": "07:30", "capacity": 12},
    "cls_411": {"title": "Yoga", "weekday": 4, "start": "18:15", "capacity": 12},
    "cls_412": {"title": "Boxing", "weekday": 3, "start": "19:00", "capacity": 2},
    "cls_413": {"title": "Pilates", "weekday": 6, "start": "10:00", "capacity": 15},
}
_MONTHLY_FEES = {1: 24, 2: 39, 3: 58}


def _page(items: list[dict[str, Any]]) -> dict[str, Any]:
    return {"items": items, "total": len(items)}


def _error(code: int, message: str) -> dict[str, Any]:
    return {"error": {"code": code, "message": message}}


def search_members(query: str | None = None, status: int | None = None) -> dict[str, Any]:
    """Search the member directory.

    Members are identified by their email address in every other endpoint.

    Args:
        query: Part of a name or of an email address, in any case. Omit to list everyone.
        status: Only return members with this status: 1 = active, 2 = paused.

    Returns:
        {"items": [...], "total": n}. Each item has email, name, plan (1 = Off-Peak,
        2 = Standard, 3 = Premium), status (1 = active, 2 = paused) and monthly_fee_eur.
    """
    return _page(
        [
            {"email": email, **member, "monthly_fee_eur": _MONTHLY_FEES[member["plan"]]}
            for email, member in STATE["members"].items()
            if (query or "").strip().lower() in f"{member['name']} {email}".lower()
            and status in (None, member["status"])
        ]
    )


def list_classes(title: str | None = None, weekday: int | None = None) -> dict[str, Any]:
    """List the group classes on the timetable for the coming week.

    Args:
        title: Only return classes whose title contains this text, in any case.
        weekday: Only return classes on this ISO weekday: 1 = Monday, 2 = Tuesday,
            3 = Wednesday, 4 = Thursday, 5 = Friday, 6 = Saturday, 7 = Sunday.

    Returns:
        {"items": [...], "total": n}. Each item has class_id, title, weekday (as above),
        start (24-hour HH:MM), capacity and spots_left.
    """
    return _page(
        [
            {"class_id": key, **row, "spots_left": row["capacity"] - len(STATE["bookings"][key])}
            for key, row in _CLASSES.items()
            if (title or "").strip().lower() in row["title"].lower()
            and weekday in (None, row["weekday"])
        ]
    )


def list_bookings(email: str | None = None, class_id: str | None = None) -> dict[str, Any]:
    """List the class bookings for the coming week.

    Args:
        email: Only return the bookings of the member with this email address.
        class_id: Only return the bookings for this class, in the format "cls_NNN".

    Returns:
        {"items": [...], "total": n}. Each item has email, name, class_id, title, weekday
        (1 = Monday to 7 = Sunday) and start (24-hour HH:MM). Error 404 if a filter names a
        member or a class that does not exist.
    """
    email = (email or "").strip().lower()
    if email and email not in STATE["members"]:
        return _error(404, f"No member has the email address {email}")
    if class_id and class_id not in _CLASSES:
        return _error(404, f"No class has the id {class_id}")
    return _page(
        [
            {"email": who, "name": STATE["members"][who]["name"], "class_id": key}
            | {field: _CLASSES[key][field] for field in ("title", "weekday", "start")}
            for key, booked in STATE["bookings"].items()
            for who in booked
            if email in ("", who) and class_id in (None, "", key)
        ]
    )


def create_booking(email: str, class_id: str) -> dict[str, Any]:
    """Book a member into a class.

    Args:
        email: The member's email address, as it is in the member directory.
        class_id: The class, in the format "cls_NNN", as returned by list_classes.

    Returns:
        The booking, or {"error": {"code": ..., "message": ...}}, where 403 = the membership is
        paused, 404 = unknown member or class, 409 = the class is full or already booked.
    """
    email = email.strip().lower()
    if email not in STATE["members"]:
        return _error(404, f"No member has the email address {email}")
    if class_id not in _CLASSES:
        return _error(404, f"No class has the id {class_id}")
    if STATE["members"][email]["status"] == 2:
        return _error(403, "The membership is paused")
    booked = STATE["bookings"][class_id]
    if email in booked:
        return _error(409, "The member is already booked into this class")
    if len(booked) >= _CLASSES[class_id]["capacity"]:
        return _error(409, "The class is full")
    booked[email] = True
    return {"email": email, "class_id": class_id, "booked": True}


def cancel_booking(email: str, class_id: str) -> dict[str, Any]:
    """Cancel a member's booking and release the spot. The membership is not affected.

    Args:
        email: The member's email address, as it is in the member directory.
        class_id: The class, in the format "cls_NNN", as returned by list_bookings.

    Returns:
        A confirmation, or error 404 if there is no such booking.
    """
    email = email.strip().lower()
    if not STATE["bookings"].get(class_id, {}).pop(email, False):
        return _error(404, f"{email} has no booking for {class_id}")
    return {"email": email, "class_id": class_id, "cancelled": True}


def update_member(email: str, plan: int | None = None, status: int | None = None) -> dict[str, Any]:
    """Change a member's plan, or pause or resume the membership, with immediate effect.

    Fields that are omitted stay as they are. A paused member pays nothing and cannot make new
    bookings, but keeps the bookings that were made before the pause.

    Args:
        email: The member's email address, as it is in the member directory.
        plan: The new plan: 1 = Off-Peak (24 EUR a month), 2 = Standard (39 EUR a month),
            3 = Premium (58 EUR a month).
        status: The new status: 1 = active, 2 = paused.

    Returns:
        The updated member, or an error, where 404 = unknown member, 422 = invalid fields.
    """
    email = email.strip().lower()
    if email not in STATE["members"]:
        return _error(404, f"No member has the email address {email}")
    fields = {key: code for key, code in (("plan", plan), ("status", status)) if code is not None}
    if not fields or plan not in (None, 1, 2, 3) or status not in (None, 1, 2):
        return _error(422, "Give a plan (1, 2 or 3), a status (1 or 2), or both")
    STATE["members"][email].update(fields)
    return {"email": email, **STATE["members"][email]}
