"""Hive records for a beekeeping co-operative."""

from dataclasses import dataclass

from pydantic import BaseModel


class Hive(BaseModel):
    """A colony and where it stands."""

    hive_id: int
    name: str
    yard_id: int
    supers: int
    honey_kg: int


@dataclass(frozen=True)
class Yard:
    """A piece of land on which the co-operative keeps hives."""

    yard_id: int
    name: str
    landowner: str
    accepts_hives: bool = True


@dataclass(frozen=True)
class Inspection:
    """What a keeper found on opening a hive."""

    hive_id: int
    date: str
    mite_count: int


STATE: dict[str, dict[int, Hive]] = {
    "hives": {
        101: Hive(hive_id=101, name="Juniper", yard_id=1, supers=2, honey_kg=18),
        102: Hive(hive_id=102, name="Matilda", yard_id=1, supers=1, honey_kg=7),
        103: Hive(hive_id=103, name="Bramble", yard_id=2, supers=3, honey_kg=26),
        104: Hive(hive_id=104, name="Pippin", yard_id=2, supers=1, honey_kg=0),
    },
}
WRITERS = ("move_hive", "set_super_count", "record_harvest")

_YARDS = {
    1: Yard(1, "Orchard", "Edda Voskuil"),
    2: Yard(2, "Millpond", "Tobias Renwick"),
    3: Yard(3, "Quarry", "Ines Calloway", accepts_hives=False),
}
_INSPECTIONS = (
    Inspection(101, "2031-06-02", 5),
    Inspection(102, "2031-06-02", 9),
    Inspection(103, "2031-06-09", 14),
)


def _get_hive(hive_id: int) -> Hive:
    if hive_id not in STATE["hives"]:
        raise ValueError(f"Hive {hive_id} does not exist.")
    return STATE["hives"][hive_id]


def search_hives(name: str | None = None, yard_id: int | None = None) -> list[Hive]:
    """Search the hive register.

    Args:
        name: Part of a hive's name, or its ID. Omit it to match every hive.
        yard_id: Only return hives that stand in this yard.

    Returns:
        The matching hives, each with the honey harvested from it this season.
    """
    return [
        hive.model_copy()
        for hive in STATE["hives"].values()
        if (name or "").lower() in f"{hive.name} {hive.hive_id}".lower()
        and yard_id in (None, hive.yard_id)
    ]


def list_yards() -> list[Yard]:
    """List the co-operative's yards.

    Returns:
        Every yard, with its ID and landowner.
    """
    return list(_YARDS.values())


def get_inspections(hive_id: int) -> list[Inspection]:
    """Fetch the inspections of a hive.

    Args:
        hive_id: The numeric ID of the hive.

    Returns:
        The inspections on record, oldest first.
    """
    _get_hive(hive_id)
    return [inspection for inspection in _INSPECTIONS if inspection.hive_id == hive_id]


def move_hive(hive_id: int, yard_id: int) -> Hive:
    """Move a hive to another yard.

    Args:
        hive_id: The numeric ID of the hive.
        yard_id: The numeric ID of the destination yard.

    Returns:
        The updated hive.

    Raises:
        ValueError: If the hive or the yard does not exist.
        PermissionError: If the yard is closed to new hives.
    """
    hive = _get_hive(hive_id)
    if yard_id not in _YARDS:
        raise ValueError(f"Yard {yard_id} does not exist.")
    if not _YARDS[yard_id].accepts_hives:
        raise PermissionError(f"Yard {yard_id} is closed for crop spraying.")
    hive.yard_id = yard_id
    return hive.model_copy()


def set_super_count(hive_id: int, supers: int) -> Hive:
    """Set how many supers (honey boxes) are on a hive.

    Args:
        hive_id: The numeric ID of the hive.
        supers: The new total number of supers.

    Returns:
        The updated hive.
    """
    hive = _get_hive(hive_id)
    if supers < 0:
        raise ValueError("The number of supers cannot be negative.")
    hive.supers = supers
    return hive.model_copy()


def record_harvest(hive_id: int, kilograms: int) -> Hive:
    """Add a honey harvest to a hive's total for the season.

    Args:
        hive_id: The numeric ID of the hive.
        kilograms: The weight of this harvest, in whole kilograms.

    Returns:
        The updated hive.
    """
    hive = _get_hive(hive_id)
    if kilograms <= 0:
        raise ValueError("A harvest must weigh at least one kilogram.")
    hive.honey_kg += kilograms
    return hive.model_copy()
