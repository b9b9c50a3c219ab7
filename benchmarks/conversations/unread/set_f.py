"""Lending desk of a village library."""

from typing import Any, Literal

STATE: dict[str, Any] = {
    "books": {
        "B1804": {"title": "Middlemarch", "shelf": "F12"},
        "B2267": {"title": "Dune", "shelf": "S3"},
        "B3149": {"title": "The Salt Path", "shelf": "T8"},
        "B4530": {"title": "Persepolis", "shelf": "G5"},
        "B5712": {"title": "Wolf Hall", "shelf": "H9"},
    },
    "members": {
        "m41": {"name": "Joan Ashby", "fine": 0},
        "m58": {"name": "Peter Novak", "fine": 6.4},
        "m63": {"name": "Peter Lindqvist", "fine": 2.8},
        "m77": {"name": "Samira Haddad", "fine": 3.5},
    },
    "loans": {
        "B1804": {"member": "m41", "days_left": 4, "reservations": 0},
        "B3149": {"member": "m58", "days_left": 2, "reservations": 3},
        "B5712": {"member": "m77", "days_left": 17, "reservations": 0},
    },
}
WRITERS = ("lend_book", "return_book", "renew_loan", "waive_fine")


def _key(table: str, key: str) -> str:
    for known in STATE[table]:
        if known.lower() == key.strip().lower():
            return known
    raise ValueError(f"{key} was not found in {table}")


def find_books(query: str) -> list[dict[str, Any]]:
    """Find books by title or barcode, with their shelf and current loan."""
    return [
        {"barcode": code, **book, "loan": STATE["loans"].get(code)}
        for code, book in STATE["books"].items()
        if query.strip().lower() in f"{code} {book['title']}".lower()
    ]


def find_members(query: str) -> list[dict[str, Any]]:
    """Find members by name or id, with the fine that they owe in euros."""
    return [
        {"member_id": key, **member}
        for key, member in STATE["members"].items()
        if query.strip().lower() in f"{key} {member['name']}".lower()
    ]


def lend_book(barcode: str, member_id: str) -> dict[str, Any]:
    """Lend a book to a member for 21 days."""
    barcode, member_id = _key("books", barcode), _key("members", member_id)
    if barcode in STATE["loans"]:
        raise ValueError(f"{barcode} is already on loan")
    STATE["loans"][barcode] = {"member": member_id, "days_left": 21, "reservations": 0}
    return {"lent": barcode, "to": member_id, "days_left": 21}


def return_book(barcode: str) -> dict[str, str]:
    """Check a book back in, which ends its loan."""
    barcode = _key("loans", barcode)
    del STATE["loans"][barcode]
    return {"returned": barcode}


def renew_loan(barcode: str, weeks: Literal[1, 2, 3]) -> dict[str, Any]:
    """Add some weeks to a book's loan."""
    barcode = _key("loans", barcode)
    STATE["loans"][barcode]["days_left"] += 7 * int(weeks)
    return {"renewed": barcode, "days_left": STATE["loans"][barcode]["days_left"]}


def waive_fine(member_id: str) -> dict[str, Any]:
    """Write off all of a member's fine."""
    member = STATE["members"][_key("members", member_id)]
    waived, member["fine"] = member["fine"], 0
    return {"member": member["name"], "waived": waived}
