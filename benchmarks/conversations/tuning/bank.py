"""Personal banking: accounts, payees, transfers and cards."""

from typing import Any, Literal

STATE: dict[str, Any] = {
    "balances": {"checking": 842.5, "savings": 6310.0},
    "cards": {
        "card_81": {"type": "debit", "last4": "4417", "frozen": False},
        "card_82": {"type": "credit", "last4": "9025", "frozen": False},
        "card_83": {"type": "virtual", "last4": "3368", "frozen": True},
    },
    "payments": [{"payee_id": "P-12", "amount": 690.0, "reference": "March rent"}],
}
WRITERS = ("move_money", "pay_payee", "set_card_frozen")

_PAYEES = {"P-12": "Harbour Lettings", "P-27": "Nadia Okafor", "P-35": "Jonas Brandt"}


def _withdraw(account: str, amount: float) -> None:
    if amount <= 0:
        raise ValueError("The amount must be positive")
    if amount > STATE["balances"][account]:
        raise ValueError(f"Insufficient funds in {account}")
    STATE["balances"][account] = round(STATE["balances"][account] - amount, 2)


def get_balance(account: Literal["checking", "savings"]) -> dict[str, Any]:
    """Get the current balance of one of the customer's accounts.

    Args:
        account: Which account to look at.
    """
    return {"account": account, "balance": STATE["balances"][account], "currency": "EUR"}


def list_payees() -> list[dict[str, str]]:
    """List the customer's saved payees."""
    return [{"payee_id": key, "name": name} for key, name in _PAYEES.items()]


def move_money(
    source: Literal["checking", "savings"], target: Literal["checking", "savings"], amount: float
) -> dict[str, Any]:
    """Move money between the customer's own accounts.

    Args:
        source: The account the money leaves.
        target: The account the money goes to.
        amount: Amount in euros.
    """
    if source == target:
        raise ValueError("Source and target are the same account")
    balance = STATE["balances"][target]
    _withdraw(source, amount)
    STATE["balances"][target] = round(balance + amount, 2)
    return {"moved": amount, "balances": dict(STATE["balances"])}


def pay_payee(payee_id: str, amount: float, reference: str = "") -> dict[str, Any]:
    """Pay a saved payee from the checking account.

    Args:
        payee_id: The id of a saved payee, as given by list_payees.
        amount: Amount in euros.
        reference: Optional text shown on the payee's statement.
    """
    if payee_id not in _PAYEES:
        raise ValueError(f"Unknown payee id: {payee_id}")
    _withdraw("checking", amount)
    STATE["payments"].append({"payee_id": payee_id, "amount": amount, "reference": reference})
    return {"status": "sent", "to": _PAYEES[payee_id], "amount": amount}


def list_cards() -> list[dict[str, Any]]:
    """List the customer's cards."""
    return [{"card_id": key, **card} for key, card in STATE["cards"].items()]


def set_card_frozen(card_id: str, frozen: bool) -> dict[str, Any]:
    """Freeze or unfreeze a card. Freezing is free and can be undone at any time.

    Args:
        card_id: The card's id, as given by list_cards.
        frozen: True to freeze, False to unfreeze.
    """
    if card_id not in STATE["cards"]:
        raise ValueError(f"Unknown card id: {card_id}")
    STATE["cards"][card_id]["frozen"] = frozen
    return {"card_id": card_id, **STATE["cards"][card_id]}
