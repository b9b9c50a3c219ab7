"""Billing back office."""

from dataclasses import dataclass
from typing import Literal

STATE = {
    "subs": {
        9104: {"plan": "team", "seats": 12, "status": "active"},
        9117: {"plan": "starter", "seats": 3, "status": "active"},
        9152: {"plan": "business", "seats": 40, "status": "active"},
        9153: {"plan": "starter", "seats": 5, "status": "active"},
        9188: {"plan": "team", "seats": 18, "status": "active"},
    }
}
WRITERS = ("update_subscription", "pause_subscription", "cancel_subscription")

_CUSTOMERS = {201: "Fernhill Studio", 202: "Okapi Labs", 203: "Brightwell", 204: "Tidewater Co"}
_OWNERS = {
    9104: (201, "Docs"),
    9117: (202, "Docs"),
    9152: (203, "Docs"),
    9153: (203, "Analytics"),
    9188: (204, "Analytics"),
}
_LOCKED = {9188}


@dataclass
class Customer:
    customer_id: int
    name: str


@dataclass
class Subscription:
    subscription_id: int
    product: str
    plan: str
    seats: int
    status: str


def _view(key: int) -> Subscription:
    return Subscription(key, _OWNERS[key][1], **STATE["subs"][key])


def _edit(key: int, **fields: object) -> Subscription:
    key = int(key)
    if key not in STATE["subs"]:
        raise LookupError(f"No subscription with id {key}")
    if key in _LOCKED:
        raise PermissionError(f"Subscription {key} cannot be changed: locked by a payment dispute")
    STATE["subs"][key].update({name: value for name, value in fields.items() if value is not None})
    return _view(key)


def find_customer(name: str) -> list[Customer]:
    """Search customers by company name."""
    return [Customer(key, full) for key, full in _CUSTOMERS.items() if name.lower() in full.lower()]


def list_subscriptions(customer_id: int) -> list[Subscription]:
    """A customer's subscriptions."""
    return [_view(key) for key, (owner, _) in _OWNERS.items() if owner == int(customer_id)]


def update_subscription(
    subscription_id: int,
    plan: Literal["starter", "team", "business"] | None = None,
    seats: int | None = None,
) -> Subscription:
    """Change the plan, the total number of seats, or both.

    :param plan: leave out to keep the current plan
    :param seats: leave out to keep the current number
    """
    if plan is None and seats is None:
        raise ValueError("No plan or seats given")
    return _edit(subscription_id, plan=plan, seats=seats)


def pause_subscription(subscription_id: int) -> Subscription:
    """Stop billing for a while. The customer's data is kept."""
    return _edit(subscription_id, status="paused")


def cancel_subscription(subscription_id: int) -> Subscription:
    """End a subscription for good. The customer's data is deleted after 45 days."""
    return _edit(subscription_id, status="cancelled")
