"""A hire desk's cars and vans."""

from typing import Any

STATE: dict[str, Any] = {
    "hires": {
        "H-510": {"customer": "Grace Okafor", "vehicle": "V11", "days": 3, "status": "out"},
        "H-511": {"customer": "Ben Harris", "vehicle": "V12", "days": 2, "status": "out"},
        "H-512": {"customer": "孙伟", "vehicle": "V13", "days": 4, "status": "out"},
        "H-513": {"customer": "Lucía Romero", "vehicle": "V14", "days": 5, "status": "out"},
    },
}
WRITERS = ("book_vehicle", "extend_hire", "return_vehicle")

_FLEET = {
    "V11": ("Toyota Corolla", "car", 45),
    "V12": ("Ford Transit", "van", 85),
    "V13": ("Honda Civic", "car", 48),
    "V14": ("Kia Sportage", "car", 62),
    "V15": ("Renault Kangoo", "van", 58),
    "V16": ("Mercedes Sprinter", "van", 96),
    "V17": ("Nissan Micra", "car", 34),
}
_RESERVED_AFTER = {"H-511"}


def _on_hire(vehicle_id: str) -> bool:
    return any(h["vehicle"] == vehicle_id and h["status"] == "out" for h in STATE["hires"].values())


def _describe(hire_id: str) -> str:
    hire = STATE["hires"][hire_id]
    model, kind, rate = _FLEET[hire["vehicle"]]
    return (
        f"{hire_id}: {hire['customer']}, {model} {kind} ({hire['vehicle']}), "
        f"{hire['days']} days, total ${rate * hire['days']}, {hire['status']}"
    )


def list_vehicles() -> str:
    """Show the fleet: vehicle ids, daily rates and what is available."""
    return "\n".join(
        f"{key}: {model} ({kind}), ${rate}/day, {'on hire' if _on_hire(key) else 'available'}"
        for key, (model, kind, rate) in _FLEET.items()
    )


def find_hires(search: str = "") -> str:
    """Find hires by customer name, vehicle or hire id. Leave search empty to see them all."""
    words = search.lower().replace(",", " ").split()
    lines = [_describe(key) for key in STATE["hires"]]
    found = [line for line in lines if all(word in line.lower() for word in words)]
    return "\n".join(found) or f"No hires match '{search}'."


def book_vehicle(vehicle_id: str, customer: str, days: int) -> str:
    """Hire out an available vehicle (id like V10) to a named customer, starting today."""
    vehicle_id = vehicle_id.strip().upper()
    if vehicle_id not in _FLEET:
        return f"Error: unknown vehicle id {vehicle_id}."
    if _on_hire(vehicle_id):
        return f"Error: {vehicle_id} is already on hire."
    if days < 1 or not customer.strip():
        return "Error: a hire needs a customer and at least one day."
    hire_id = f"H-{510 + len(STATE['hires'])}"
    hire = {"customer": customer, "vehicle": vehicle_id, "days": days, "status": "out"}
    STATE["hires"][hire_id] = hire
    return f"Booked. {_describe(hire_id)}"


def extend_hire(hire_id: str, extra_days: int) -> str:
    """Add days to a running hire (id like H-100), at the same daily rate."""
    hire_id = hire_id.strip().upper()
    if STATE["hires"].get(hire_id, {}).get("status") != "out":
        return f"Error: no running hire with id {hire_id}."
    if extra_days < 1:
        return "Error: extra_days must be at least 1."
    if hire_id in _RESERVED_AFTER:
        return f"Error: cannot extend {hire_id}, the vehicle is reserved for another customer."
    STATE["hires"][hire_id]["days"] += extra_days
    return f"Extended. {_describe(hire_id)}"


def return_vehicle(hire_id: str) -> str:
    """Close a hire (id like H-100) when the vehicle is back. Releases the $250 deposit."""
    hire_id = hire_id.strip().upper()
    if STATE["hires"].get(hire_id, {}).get("status") != "out":
        return f"Error: no running hire with id {hire_id}."
    STATE["hires"][hire_id]["status"] = "returned"
    return f"Closed, deposit released. {_describe(hire_id)}"
