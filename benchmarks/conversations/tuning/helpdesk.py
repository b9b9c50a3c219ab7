"""An IT helpdesk's tickets and staff."""

from typing import Any, Literal

STATE: dict[str, Any] = {
    "tickets": {
        "4102": {"subject": "VPN drops every hour", "priority": "normal", "assignee": "mlopez"},
        "4107": {"subject": "Printer jam, floor 2", "priority": "low", "assignee": "tberg"},
        "4111": {"subject": "Printer offline, floor 5", "priority": "normal", "assignee": "tberg"},
        "4115": {"subject": "Outlook crashes on start", "priority": "high", "assignee": "achen"},
    },
    "status": {"4102": "open", "4107": "open", "4111": "open", "4115": "open"},
    "comments": [{"ticket": 4115, "body": "Waiting for a licence key from Kestrel Software."}],
}
WRITERS = ("ticket_update", "ticket_comment")

_STAFF = {
    "mlopez": {"name": "Marta Lopez", "extension": "5583"},
    "tberg": {"name": "Tom Berg", "extension": "5521"},
    "achen": {"name": "Alice Chen", "extension": "5567"},
}
_ARTICLES = [
    {"title": "Guest wifi", "text": "Join the network Visitors with the code tulip-88."},
    {"title": "Password reset", "text": "Use the self-service portal and your staff number."},
]
_NO_TICKET = {"ok": False, "error": "ticket_not_found"}


def _matches(query: str, text: str) -> bool:
    return any(word in text.lower() for word in query.lower().split() if len(word) > 2)


def ticket_search(query: str) -> dict[str, Any]:
    """Search tickets by English keywords in the subject."""
    hits = [
        {"id": int(key), "subject": ticket["subject"], "assignee": ticket["assignee"]}
        for key, ticket in STATE["tickets"].items()
        if _matches(query, ticket["subject"])
    ]
    return {"ok": True, "tickets": hits}


def ticket_get(ticket_id: int) -> dict[str, Any]:
    """Fetch one ticket with its comments."""
    key = str(ticket_id)
    if key not in STATE["tickets"]:
        return dict(_NO_TICKET)
    comments = [c["body"] for c in STATE["comments"] if c["ticket"] == ticket_id]
    return {
        "ok": True,
        **STATE["tickets"][key],
        "status": STATE["status"][key],
        "comments": comments,
    }


def ticket_update(
    ticket_id: int,
    status: Literal["open", "closed"] | None = None,
    priority: Literal["low", "normal", "high", "urgent"] | None = None,
) -> dict[str, Any]:
    """Change a ticket's status or priority. Fields left out stay as they are."""
    key = str(ticket_id)
    if key not in STATE["tickets"]:
        return dict(_NO_TICKET)
    if status is None and priority is None:
        return {"ok": False, "error": "nothing_to_update"}
    ticket = STATE["tickets"][key]
    STATE["status"][key] = status or STATE["status"][key]
    ticket["priority"] = priority or ticket["priority"]
    return {"ok": True, "status": STATE["status"][key], "priority": ticket["priority"]}


def ticket_comment(ticket_id: int, body: str) -> dict[str, Any]:
    """Add a comment to a ticket. The requester is emailed a copy."""
    if str(ticket_id) not in STATE["tickets"]:
        return dict(_NO_TICKET)
    STATE["comments"].append({"ticket": ticket_id, "body": body})
    return {"ok": True, "comment_id": 900 + len(STATE["comments"])}


def staff_lookup(username: str) -> dict[str, Any]:
    """Full name and phone extension of a technician."""
    if username not in _STAFF:
        return {"ok": False, "error": "unknown_username"}
    return {"ok": True, **_STAFF[username]}


def kb_search(query: str) -> dict[str, Any]:
    """Search the knowledge base of how-to articles by English keywords."""
    return {"ok": True, "articles": [dict(a) for a in _ARTICLES if _matches(query, a["title"])]}
