"""what's in the freezer"""

STATE = {
    "chili": {"drawer": 1, "portions": 6, "weeks": 5},
    "peas": {"drawer": 1, "portions": 8, "weeks": 10},
    "pumpkin soup": {"drawer": 1, "portions": 3, "weeks": 17},
    "falafel": {"drawer": 2, "portions": 12, "weeks": 7},
    "fish pie": {"drawer": 2, "portions": 5, "weeks": 26},
    "lentil soup": {"drawer": 2, "portions": 4, "weeks": 2},
    "pesto": {"drawer": 3, "portions": 7, "weeks": 14},
    "ratatouille": {"drawer": 3, "portions": 2, "weeks": 4},
}
WRITERS = ("put", "take", "move", "toss")


def _line(item: str) -> str:
    row = STATE[item]
    return f"{item}: {row['portions']} portions, drawer {row['drawer']}, {row['weeks']} weeks old"


def _blocked(drawer: int) -> str:
    if drawer == 4:
        return "can't, drawer 4 is iced shut"
    return "" if drawer in (1, 2, 3) else f"there is no drawer {drawer}"


def contents() -> str:
    return "\n".join(map(_line, STATE)) or "freezer is empty"


def find(item: str) -> str:
    word = item.strip().lower().removesuffix("s")
    return "\n".join(_line(name) for name in STATE if word in name) or f"no {item} in the freezer"


def put(item: str, portions: int, drawer: int) -> str:
    item = item.strip().lower()
    if why := _blocked(drawer):
        return why
    if portions < 1:
        return "can't put in less than a portion"
    if item in STATE and STATE[item]["drawer"] != drawer:
        return f"{item} already lives in drawer {STATE[item]['drawer']}, not added"
    STATE.setdefault(item, {"drawer": drawer, "portions": 0, "weeks": 0})["portions"] += portions
    return f"ok, {_line(item)}"


def take(item: str, portions: int) -> str:
    """take portions out to eat"""
    item = item.strip().lower()
    if item not in STATE:
        return f"no {item} in the freezer"
    have = STATE[item]["portions"]
    if not 0 < portions <= have:
        return f"can't take {portions}, there are {have}"
    STATE[item]["portions"] -= portions
    if portions == have:
        del STATE[item]
    return f"took {portions} {item}, {have - portions} left"


def move(item: str, drawer: int) -> str:
    item = item.strip().lower()
    if item not in STATE:
        return f"no {item} in the freezer"
    if why := _blocked(drawer):
        return why
    STATE[item]["drawer"] = drawer
    return f"{item} now in drawer {drawer}"


def toss(item: str) -> str:
    """bin all of it"""
    item = item.strip().lower()
    return f"binned {item}" if STATE.pop(item, None) else f"no {item} in the freezer"
