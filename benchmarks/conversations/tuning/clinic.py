"""The appointment book of a veterinary clinic."""

from typing import Any

STATE: dict[str, Any] = {
    "slots": {
        "S41": {"start": "2031-03-10 09:00", "vet": "Dr. Okafor", "pet_id": "P12"},
        "S42": {"start": "2031-03-10 14:30", "vet": "Dr. Lindqvist", "pet_id": "P27"},
        "S43": {"start": "2031-03-11 08:40", "vet": "Dr. Okafor", "pet_id": None},
        "S44": {"start": "2031-03-11 11:20", "vet": "Dr. Lindqvist", "pet_id": None},
        "S45": {"start": "2031-03-11 16:10", "vet": "Dr. Okafor", "pet_id": None},
        "S46": {"start": "2031-03-12 10:15", "vet": "Dr. Lindqvist", "pet_id": "P33"},
    },
    "weights_kg": {"P12": 11.4, "P27": 4.2, "P33": 27.5, "P48": 1.9, "P56": 5.3},
}
WRITERS = ("book_appointment", "cancel_appointment", "record_weight")

_PETS = {
    "P12": {"name": "Biscuit", "species": "dog", "owner": "Nora Hale", "phone": "555-0142"},
    "P27": {"name": "Mochi", "species": "cat", "owner": "Ken Arai", "phone": "555-0177"},
    "P33": {"name": "Rufus", "species": "dog", "owner": "Tom Ibarra", "phone": "555-0119"},
    "P48": {"name": "Clover", "species": "rabbit", "owner": "Ada Brandt", "phone": "555-0163"},
    "P56": {"name": "豆豆", "species": "cat", "owner": "陈静", "phone": "555-0188"},
}
_CANCELLATION_FEES = {"S41": 35, "S42": 20}


def _check_pet(pet_id: str) -> None:
    if pet_id not in _PETS:
        raise ValueError(f"Unknown pet id {pet_id!r}")


def _slot(slot_id: str) -> dict[str, Any]:
    if slot_id not in STATE["slots"]:
        raise ValueError(f"Unknown slot id {slot_id!r}")
    return STATE["slots"][slot_id]


def search_pets(name: str) -> list[dict[str, Any]]:
    """Search patients, with their upcoming appointments.

    Args:
        name: The pet's name or the owner's name.
    """
    return [
        {
            "pet_id": pet_id,
            **pet,
            "weight_kg": STATE["weights_kg"][pet_id],
            "appointments": [
                {
                    "slot_id": slot_id,
                    "start": slot["start"],
                    "vet": slot["vet"],
                    "cancellation_fee_usd": _CANCELLATION_FEES.get(slot_id, 0),
                }
                for slot_id, slot in STATE["slots"].items()
                if slot["pet_id"] == pet_id
            ],
        }
        for pet_id, pet in _PETS.items()
        if name.lower() in f"{pet['name']} {pet['owner']}".lower()
    ]


def list_open_slots() -> list[dict[str, str]]:
    """List the upcoming appointment slots that are still free."""
    return [
        {"slot_id": slot_id, "start": slot["start"], "vet": slot["vet"]}
        for slot_id, slot in STATE["slots"].items()
        if slot["pet_id"] is None
    ]


def book_appointment(pet_id: str, slot_id: str) -> dict[str, Any]:
    """Book a pet into a free slot.

    Args:
        pet_id: Patient id, e.g. P10.
        slot_id: Slot id, e.g. S10.
    """
    _check_pet(pet_id)
    slot = _slot(slot_id)
    if slot["pet_id"] is not None:
        raise ValueError(f"Slot {slot_id} is already taken")
    slot["pet_id"] = pet_id
    return {"slot_id": slot_id, **slot, "status": "booked"}


def cancel_appointment(slot_id: str) -> dict[str, Any]:
    """Cancel the appointment in a slot and bill any cancellation fee.

    Args:
        slot_id: Slot id, e.g. S10.
    """
    slot = _slot(slot_id)
    if slot["pet_id"] is None:
        raise ValueError(f"Slot {slot_id} has no appointment")
    slot["pet_id"] = None
    fee = _CANCELLATION_FEES.get(slot_id, 0)
    return {"slot_id": slot_id, "status": "cancelled", "billed_usd": fee}


def record_weight(pet_id: str, weight_kg: float) -> dict[str, Any]:
    """Save a new weight on a pet's chart.

    Args:
        pet_id: Patient id, e.g. P10.
        weight_kg: Weight in kilograms.
    """
    _check_pet(pet_id)
    if weight_kg <= 0:
        raise ValueError("weight_kg must be positive")
    STATE["weights_kg"][pet_id] = weight_kg
    return {"pet_id": pet_id, "weight_kg": weight_kg}
