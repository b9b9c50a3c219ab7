"""An office worker's mail and contacts."""

from typing import Any, Literal

STATE: dict[str, Any] = {
    "messages": {
        "m41": {
            "from": "Olivia Grant <olivia.grant@harlow.example>",
            "subject": "Invoice 8826",
            "body": "Our invoice for October comes to $740, payable within 30 days.",
            "folder": "inbox",
        },
        "m42": {
            "from": "Marcus Bell <marcus.bell@acme.example>",
            "subject": "Offsite venue",
            "body": "The offsite is confirmed at Juniper Lodge. The bus leaves at 8:15.",
            "folder": "inbox",
        },
        "m43": {
            "from": "Marcus Bell <marcus.bell@acme.example>",
            "subject": "Parking permits",
            "body": "New permits can be collected from reception.",
            "folder": "inbox",
        },
        "m44": {
            "from": "Deskly <news@deskly.example>",
            "subject": "Deskly weekly newsletter",
            "body": "Ten ways to tidy your desk.",
            "folder": "inbox",
        },
        "m45": {
            "from": "刘芳 <fang.liu@acme.example>",
            "subject": "季度预算会议",
            "body": "季度预算会议改到 608 会议室，时间不变。",
            "folder": "inbox",
        },
    },
    "forwarded": [],
}
WRITERS = ("move_message", "forward_message")

_CONTACTS = [
    {"name": "Olivia Grant", "email": "olivia.grant@harlow.example", "phone": "555-0131"},
    {"name": "Marcus Bell", "email": "marcus.bell@acme.example", "phone": "555-0164"},
    {"name": "Nadia Karim", "email": "nkarim@acme.example", "phone": "555-0172"},
    {"name": "刘芳", "email": "fang.liu@acme.example", "phone": "555-0128"},
    {"name": "赵强", "email": "qzhao@acme.example", "phone": "555-0195"},
]


def _matches(query: str, *fields: str) -> bool:
    text = " ".join(fields).lower()
    words = query.lower().replace(",", " ").replace('"', " ").split()
    return all(word.rpartition(":")[2] in text for word in words)


def search_messages(
    query: str = "", folder: Literal["inbox", "archive", "trash", "all"] = "all"
) -> list[dict[str, str]]:
    """Search the mailbox.

    Args:
        query: Words from the sender, subject or body. Empty lists every message.
        folder: The folder to look in.

    Returns:
        The id, sender, subject and folder of each match, without its body.
    """
    return [
        {"id": key, **{field: message[field] for field in ("from", "subject", "folder")}}
        for key, message in STATE["messages"].items()
        if folder in ("all", message["folder"]) and _matches(query, key, *message.values())
    ]


def read_message(message_id: str) -> dict[str, str]:
    """Get the full text of a message.

    Args:
        message_id: An id from search_messages.
    """
    if message_id not in STATE["messages"]:
        return {"error": f"Message {message_id} not found"}
    return {"id": message_id, **STATE["messages"][message_id]}


def find_contact(name: str) -> list[dict[str, str]]:
    """Look up a person's email address and phone number.

    Args:
        name: All or part of a name or an address.
    """
    return [dict(person) for person in _CONTACTS if _matches(name, *person.values())]


def move_message(message_id: str, folder: Literal["inbox", "archive", "trash"]) -> dict[str, str]:
    """Move a message to another folder. Mail in the trash is erased after 45 days.

    Args:
        message_id: An id from search_messages.
        folder: Where to put it.
    """
    if message_id not in STATE["messages"]:
        return {"error": f"Message {message_id} not found"}
    if folder not in ("inbox", "archive", "trash"):
        return {"error": f"Unknown folder {folder}"}
    message = STATE["messages"][message_id]
    message["folder"] = folder
    return {"id": message_id, "subject": message["subject"], "folder": folder}


def forward_message(message_id: str, to: str) -> dict[str, str]:
    """Forward a message to one recipient.

    Args:
        message_id: An id from search_messages.
        to: The recipient's email address.
    """
    if message_id not in STATE["messages"]:
        return {"error": f"Message {message_id} not found"}
    if "@" not in to:
        return {"error": f"{to} is not an email address"}
    STATE["forwarded"].append({"message": message_id, "to": to.strip()})
    return {"status": "sent", "subject": STATE["messages"][message_id]["subject"], "to": to}
