"""The office's one tool that writes. It sends nothing, and only adds a line to a file."""

import tempfile
from pathlib import Path

from surestep import tool

OUTBOX = Path(tempfile.gettempdir(), "village-hall-reminders.txt")


@tool(read_only=False)
def send_reminder(booking_no: str, message: str) -> str:
    """Send the hirer of a booking a reminder to pay."""
    with OUTBOX.open("a", encoding="utf-8") as outbox:
        outbox.write(f"{booking_no}: {message}\n")
    return "sent"
