"""The back office of a firm that leases machines to small businesses."""

from datetime import date
from typing import Any, Literal

STATE: dict[str, Any] = {
    "leases": {
        key: {
            "customer": customer,
            "machine": machine,
            "monthly": monthly,
            "ends": ends,
            "auto_renew": auto_renew,
            "credit": credit,
        }
        for key, customer, machine, monthly, ends, auto_renew, credit in (
            ("LS-4410", "Wobblefern Bakery", "dough mixer", 312.5, "2027-01-31", True, 0),
            ("LS-4425", "Quillmoss Dental", "copier", 89, "2027-02-28", True, 400),
            ("LS-4438", "Quillmoss Dental", "water cooler", 24, "2027-04-30", False, 0),
            ("LS-4452", "Snorkelby Freight", "forklift", 1250, "2027-03-31", False, 0),
            ("LS-4467", "云朵鲸茶馆", "制冰机", 680, "2027-05-31", False, 150),
            ("LS-4473", "胖月亮印社", "切纸机", 3200, "2026-12-31", True, 0),
            ("LS-4489", "Café Nebelzwerg", "espresso machine", 215, "2027-06-30", True, 0),
        )
    },
    "payments": {},
    "statements_sent": {},
}
WRITERS = ("record_payment", "change_end_date", "set_auto_renew", "move_credit", "email_statement")


def _lease(lease_id: str) -> dict[str, Any]:
    if lease_id not in STATE["leases"]:
        raise ValueError(f"There is no lease {lease_id}.")
    lease: dict[str, Any] = STATE["leases"][lease_id]
    return lease


def find_leases(query: str = "") -> list[dict[str, Any]]:
    """Find leases, with their monthly rate, end date and unused credit.

    Args:
        query: Part of a customer's name, a machine or a lease id. Omit to list every lease.
    """
    return [
        {"lease_id": key, **lease}
        for key, lease in STATE["leases"].items()
        if query.strip().casefold() in f"{key} {lease['customer']} {lease['machine']}".casefold()
    ]


def record_payment(
    lease_id: str,
    amount: float,
    method: Literal["bank_transfer", "card", "cash", "cheque"],
    reference: str | None = None,
) -> dict[str, Any]:
    """Record a payment that a customer has made on a lease.

    Args:
        lease_id: The lease, such as "LS-1234".
        amount: How much was paid, in the lease's own currency.
        method: How it was paid.
        reference: The bank's reference or the cheque's number, if there is one.
    """
    _lease(lease_id)
    if amount <= 0:
        raise ValueError("The amount must be above zero.")
    if method not in ("bank_transfer", "card", "cash", "cheque"):
        raise ValueError(f"There is no method {method}.")
    payment = {"amount": amount, "method": method} | ({"reference": reference} if reference else {})
    STATE["payments"].setdefault(lease_id, []).append(payment)
    return {"lease_id": lease_id, "recorded": payment}


def change_end_date(lease_id: str, ends: date) -> dict[str, Any]:
    """Extend or shorten a lease.

    Args:
        lease_id: The lease, such as "LS-1234".
        ends: The new last day of the lease.
    """
    lease = _lease(lease_id)
    lease["ends"] = date.fromisoformat(str(ends)).isoformat()
    return {"lease_id": lease_id, **lease}


def set_auto_renew(lease_id: str, enabled: bool) -> dict[str, Any]:
    """Choose whether a lease renews by itself when it ends.

    Args:
        lease_id: The lease, such as "LS-1234".
        enabled: True to renew it, false to let it run out.
    """
    lease = _lease(lease_id)
    lease["auto_renew"] = enabled
    return {"lease_id": lease_id, **lease}


def move_credit(from_lease: str, to_lease: str, amount: float) -> dict[str, Any]:
    """Move unused credit from one lease to another.

    Args:
        from_lease: The id of the lease that gives the credit.
        to_lease: The id of the lease that receives it.
        amount: How much to move.
    """
    giver, receiver = _lease(from_lease), _lease(to_lease)
    if not 0 < amount <= giver["credit"]:
        raise ValueError(f"{from_lease} has {giver['credit']} of credit to move.")
    giver["credit"] -= amount
    receiver["credit"] += amount
    return {"moved": amount, "credit": {from_lease: giver["credit"], to_lease: receiver["credit"]}}


def email_statement(lease_id: str, to: str, message: str = "") -> dict[str, Any]:
    """Email the current statement of a lease.

    Args:
        lease_id: The lease, such as "LS-1234".
        to: The email address to send it to.
        message: A covering line, if one is wanted.
    """
    _lease(lease_id)
    if "@" not in to:
        raise ValueError(f"{to} is not an email address.")
    email = {"to": to} | ({"message": message} if message else {})
    STATE["statements_sent"].setdefault(lease_id, []).append(email)
    return {"lease_id": lease_id, "sent": email}
