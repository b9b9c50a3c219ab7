"""Boat hire hut on the lake. Everything comes back as a sentence that staff can read out."""

STATE = {
    "out": {"K3": "Wendell Oakes", "C1": "Sunniva Berg"},
    "prices": {"kayak": 14, "canoe": 19, "pedalo": 23},
}
WRITERS = ("hire_out", "take_back", "change_price")

BOATS = {
    "K1": ("kayak", "red"),
    "K2": ("kayak", "yellow"),
    "K3": ("kayak", "blue"),
    "C1": ("canoe", "green"),
    "C2": ("canoe", "white"),
    "P1": ("pedalo", "pink"),
}
BROKEN = {"P1": "a cracked rudder"}
LOST_PROPERTY = {"sunglasses": 12, "straw hat": 15}


def whats_free() -> str:
    """Tells you which boats are on the rack and ready to hire."""
    free = [
        f"{tag} (a {colour} {kind})"
        for tag, (kind, colour) in BOATS.items()
        if tag not in STATE["out"] and tag not in BROKEN
    ]
    return f"Ready to hire: {', '.join(free)}." if free else "The rack is empty."


def whos_out() -> str:
    """Tells you who is on the water and which boat they have."""
    lines = [f"{name} has {tag}, a {BOATS[tag][0]}." for tag, name in STATE["out"].items()]
    return " ".join(lines) or "Nobody is on the water."


def price_of(kind: str) -> str:
    """Tells you the hourly price of a kayak, canoe or pedalo."""
    kind = kind.lower().removesuffix("s")
    if kind not in STATE["prices"]:
        return "ERROR: kind must be kayak, canoe or pedalo"
    return f"A {kind} is {STATE['prices'][kind]} euros an hour."


def lost_property(item: str) -> str:
    """Looks for an item in the lost property lockers. One English word works best."""
    hits = [
        f"Locker {locker} has the {thing}."
        for thing, locker in LOST_PROPERTY.items()
        if item.lower() in thing or thing in item.lower()
    ]
    return " ".join(hits) or f"Nothing like '{item}' has been handed in."


def hire_out(tag: str, customer: str) -> str:
    """Signs a boat out. Give it the tag on the hull (like K9) and the customer's name."""
    tag = tag.upper()
    if tag not in BOATS:
        return f"ERROR: no boat is tagged {tag}"
    if tag in BROKEN:
        return f"ERROR: {tag} is in the workshop with {BROKEN[tag]}"
    if tag in STATE["out"]:
        return f"ERROR: {tag} is already out with {STATE['out'][tag]}"
    if not customer.strip():
        return "ERROR: the customer's name is required"
    STATE["out"][tag] = customer
    return f"{tag} is signed out to {customer}."


def take_back(tag: str) -> str:
    """Signs a boat back in by its tag, which ends the hire."""
    tag = tag.upper()
    if tag not in STATE["out"]:
        return f"ERROR: {tag} is not the tag of a boat that is out"
    return f"{STATE['out'].pop(tag)} has returned {tag}. It is back on the rack."


def change_price(kind: str, euros: float) -> str:
    """Changes the hourly price of a kayak, canoe or pedalo."""
    kind = kind.lower().removesuffix("s")
    if kind not in STATE["prices"]:
        return "ERROR: kind must be kayak, canoe or pedalo"
    if euros <= 0:
        return "ERROR: the price must be above zero"
    STATE["prices"][kind] = euros
    return f"From now on a {kind} is {euros:g} euros an hour."
