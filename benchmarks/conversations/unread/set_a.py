"""Race secretary's tools for a racing pigeon club."""

from typing import Any, Literal

STATE: dict[str, Any] = {
    "birds": {
        "GB23-4417": {"name": "Duchess", "owner": "Alf Pickering", "vaccinated": True},
        "GB24-0862": {"name": "Smudge", "owner": "Alf Pickering", "vaccinated": True},
        "GB22-7305": {"name": "Comet", "owner": "Greta Vogel", "vaccinated": True},
        "GB24-1958": {"name": "Pepper", "owner": "Lin Qiao", "vaccinated": False},
        "GB23-6021": {"name": "Canela", "owner": "Nuria Soler", "vaccinated": True},
    },
    "races": {
        "R11": {"from": "Thurso", "km": 612, "status": "flown", "winner": "GB22-7305"},
        "R12": {"from": "Falaise", "km": 438, "status": "open", "winner": None},
        "R13": {"from": "Truro", "km": 386, "status": "open", "winner": None},
    },
    "entries": {
        "R12": {"GB23-4417": "members", "GB23-6021": "open"},
        "R13": {"GB23-4417": "open"},
    },
    "lost": {},
}
WRITERS = ("enter_bird", "withdraw_bird", "report_lost")


def _ring(ring: str) -> str:
    ring = ring.strip().upper()
    if ring not in STATE["birds"]:
        raise ValueError(f"No bird has the ring number {ring}")
    return ring


def _entries(race_id: str) -> dict[str, str]:
    race_id = race_id.strip().upper()
    if race_id not in STATE["races"]:
        raise ValueError(f"Unknown race id {race_id}")
    if STATE["races"][race_id]["status"] != "open":
        raise ValueError(f"Race {race_id} has already been flown")
    return STATE["entries"][race_id]


def search_birds(query: str) -> list[dict[str, Any]]:
    """Search the club's register of birds.

    Args:
        query: Part of a bird's name, ring number or owner's name.

    Returns:
        The matching birds, each with the ids of the races it is entered in.
    """
    return [
        {"ring": ring, **bird, "entered_in": [r for r, e in STATE["entries"].items() if ring in e]}
        for ring, bird in STATE["birds"].items()
        if query.strip().lower() in f"{ring} {bird['name']} {bird['owner']}".lower()
    ]


def list_races(status: Literal["open", "flown"] | None = None) -> list[dict[str, Any]]:
    """List this season's races with release point, distance and the winner's ring number.

    Args:
        status: Only list races in this state. Lists all of them by default.
    """
    return [{"id": i, **r} for i, r in STATE["races"].items() if status in (None, r["status"])]


def enter_bird(
    ring: str, race_id: str, section: Literal["members", "open"] = "members"
) -> dict[str, str]:
    """Enter a bird in a race.

    Args:
        ring: The bird's ring number, such as "GB21-0001".
        race_id: The id of the race, such as "R01".
        section: The section that the bird competes in.

    Raises:
        ValueError: If the bird or the race is unknown, or the bird may not race.
    """
    ring = _ring(ring)
    entries = _entries(race_id)
    if not STATE["birds"][ring]["vaccinated"]:
        raise ValueError(f"Entry refused: {ring} has no paramyxovirus vaccination on record")
    entries[ring] = section
    return {"entered": ring, "race": race_id, "section": section}


def withdraw_bird(ring: str, race_id: str) -> dict[str, str]:
    """Take a bird out of a race that it is entered in.

    Args:
        ring: The bird's ring number.
        race_id: The id of the race.
    """
    ring = _ring(ring)
    entries = _entries(race_id)
    if ring not in entries:
        raise ValueError(f"{ring} is not entered in {race_id}")
    del entries[ring]
    return {"withdrawn": ring, "race": race_id}


def report_lost(ring: str, last_seen: str) -> str:
    """Put a bird on the strays list that goes out to the neighbouring clubs.

    Args:
        ring: The bird's ring number.
        last_seen: The town or village where the bird was last seen.
    """
    ring = _ring(ring)
    STATE["lost"][ring] = last_seen
    return f"{ring} is on the strays list, last seen at {last_seen}."
