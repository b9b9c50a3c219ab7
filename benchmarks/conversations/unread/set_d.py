"""Water orders and head gates of a small irrigation district."""

from typing import Annotated, Any, Literal

from pydantic import Field

STATE: dict[str, Any] = {
    "parcels": {
        "301": {"holder": "Marta Ibarra", "crop": "almonds", "gate": "G-4", "quota_m3": 8450},
        "302": {"holder": "Dale Whitcomb", "crop": "alfalfa", "gate": "G-7", "quota_m3": 5200},
        "305": {"holder": "Dale Whitcomb", "crop": "onions", "gate": "G-9", "quota_m3": 1730},
        "318": {"holder": "Luc Perrin", "crop": "melons", "gate": "G-2", "quota_m3": 2960},
    },
    "gates": {
        "G-2": {"position": "closed", "flow_l_s": 0, "keeper": "Ana Reyes"},
        "G-4": {"position": "half", "flow_l_s": 85, "keeper": "Tobias Lund"},
        "G-7": {"position": "open", "flow_l_s": 164, "keeper": "Priya Nair"},
        "G-9": {"position": "open", "flow_l_s": 92, "keeper": "Priya Nair"},
    },
    "orders": [],
}
WRITERS = ("gate_set", "water_order")

_FULL_FLOW = {"G-2": 120, "G-4": 170, "G-7": 164, "G-9": 92}
_OFFLINE = ("G-9",)


def parcel_search(
    holder: Annotated[str, Field(description="Full or partial name of the rights holder")],
) -> list[dict[str, Any]]:
    """Find the parcels of a rights holder, with crop, gate and remaining quota."""
    return [
        {"parcel_no": int(number), **parcel}
        for number, parcel in STATE["parcels"].items()
        if holder.strip().lower() in parcel["holder"].lower()
    ]


def parcel_get(parcel_no: int) -> dict[str, Any] | str:
    """Show one parcel: holder, crop, the gate that feeds it and its remaining quota."""
    parcel = STATE["parcels"].get(str(parcel_no))
    if parcel is None:
        return f"ERROR: parcel {parcel_no} is not on the roll"
    return {"parcel_no": parcel_no, **parcel}


def gate_status(
    gate: Annotated[str, Field(description="Gate code, like G-1")],
) -> dict[str, Any] | str:
    """Show a head gate's position, its flow in litres per second and its keeper."""
    gate = gate.strip().upper()
    if gate not in STATE["gates"]:
        return f"ERROR: unknown gate {gate}"
    return {"gate": gate, **STATE["gates"][gate]}


def gate_set(
    gate: Annotated[str, Field(description="Gate code, like G-1")],
    position: Literal["open", "half", "closed"],
) -> str:
    """Move a head gate by remote control."""
    gate = gate.strip().upper()
    if gate not in STATE["gates"]:
        return f"ERROR: unknown gate {gate}"
    if gate in _OFFLINE:
        return f"ERROR: the actuator of {gate} is not responding; position unchanged"
    flow = _FULL_FLOW[gate] * {"open": 2, "half": 1, "closed": 0}[position] // 2
    STATE["gates"][gate].update(position=position, flow_l_s=flow)
    return f"{gate} is now {position}, {flow} l/s"


def water_order(
    parcel_no: int,
    volume_m3: Annotated[int, Field(gt=0, description="Cubic metres to deliver")],
    shift: Literal["day", "night"] | None = None,
) -> str:
    """Order a delivery for a parcel and take it off the quota. The keeper works the gate.

    Without a shift, the water comes in whichever is free first.
    """
    parcel = STATE["parcels"].get(str(parcel_no))
    if parcel is None:
        return f"ERROR: parcel {parcel_no} is not on the roll"
    if volume_m3 > parcel["quota_m3"]:
        return f"ERROR: only {parcel['quota_m3']} m3 of quota left"
    parcel["quota_m3"] -= volume_m3
    STATE["orders"].append({"parcel_no": parcel_no, "m3": volume_m3, "shift": shift or "any"})
    return f"Ordered {volume_m3} m3 for parcel {parcel_no}; {parcel['quota_m3']} m3 of quota left"
