"""A courier's self-service for people who expect parcels."""
# ruff: noqa: N802

from datetime import date
from typing import Any

STATE: dict[str, Any] = {
    "parcels": {
        "PX48213": {"sender": "Bookhaven", "status": "in transit", "delivery": "2031-03-11"},
        "PX48377": {"sender": "Alpine Gear", "status": "in transit", "delivery": "2031-03-13"},
        "PX47902": {"sender": "Alpine Gear", "status": "delivered", "delivery": "2031-02-24"},
        "PX48455": {"sender": "Teahouse", "status": "at pickup point", "point": "PP-6"},
        "PX48520": {"sender": "Voltix", "status": "out for delivery", "delivery": "2031-03-10"},
    },
}
WRITERS = ("changeDeliveryDate", "leaveDriverNote", "returnToSender")

_HUBS = {"PX48213": "Leipzig", "PX48377": "Rotterdam"}
_POINTS = {"PP-6": "Marlow Kiosk, 42 Cedar Street, open 08:00-19:30"}


def _refusal(tracking_no: str) -> str:
    if tracking_no not in STATE["parcels"]:
        return f"ERROR: unknown tracking number {tracking_no}"
    status = STATE["parcels"][tracking_no]["status"]
    return "" if status == "in transit" else f"ERROR: too late, the parcel is already {status}"


def listMyParcels(sender: str = "") -> list[str]:
    """Lists the user's parcels (tracking number, sender, status). Can filter by sender."""
    return [
        f"{number}, from {parcel['sender']}, {parcel['status']}"
        for number, parcel in STATE["parcels"].items()
        if sender.lower() in parcel["sender"].lower()
    ]


def trackParcel(tracking_no: str) -> dict[str, Any] | str:
    """Shows where a parcel is, and its delivery date or pickup point."""
    if tracking_no not in STATE["parcels"]:
        return f"ERROR: unknown tracking number {tracking_no}"
    scan = {"last_scan": _HUBS[tracking_no]} if tracking_no in _HUBS else {}
    return {**STATE["parcels"][tracking_no], **scan}


def getPickupPoint(point_id: str) -> str:
    """Gives the address and opening hours of a pickup point."""
    return _POINTS.get(point_id, f"ERROR: unknown pickup point {point_id}")


def changeDeliveryDate(tracking_no: str, new_date: str) -> str:
    """Moves a delivery to another day. new_date is YYYY-MM-DD."""
    if refusal := _refusal(tracking_no):
        return refusal
    try:
        day = date.fromisoformat(new_date).isoformat()
    except ValueError:
        return "ERROR: new_date must be YYYY-MM-DD"
    STATE["parcels"][tracking_no]["delivery"] = day
    return f"OK, {tracking_no} will arrive on {day}"


def leaveDriverNote(tracking_no: str, message: str) -> str:
    """Leaves a message for the driver who delivers a parcel."""
    if refusal := _refusal(tracking_no):
        return refusal
    STATE["parcels"][tracking_no]["note"] = message
    return "OK, note saved"


def returnToSender(tracking_no: str) -> str:
    """Sends a parcel in transit back. Costs 4.90 EUR and cannot be undone."""
    if refusal := _refusal(tracking_no):
        return refusal
    STATE["parcels"][tracking_no]["status"] = "returning"
    return f"OK, {tracking_no} is going back to the sender"
