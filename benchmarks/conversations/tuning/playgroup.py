STATE = {
    "children": {
        "Amara Osei": {"today": "here", "collected_by": None},
        "Theo Lindqvist": {"today": "expected", "collected_by": None},
        "Mila Novak": {"today": "expected", "collected_by": None},
        "Ravi Shah": {"today": "here", "collected_by": None},
        "Mila Torres": {"today": "here", "collected_by": None},
        "Leo Chen": {"today": "expected", "collected_by": None},
    }
}
WRITERS = ("sign_in", "sign_out", "mark_absent")

# group, allergy, parent, parent's phone, other adult who may collect
_CARDS = {
    "Amara Osei": ("Ducklings", "sesame", "Kofi Osei", "555-0142", "Grace Osei"),
    "Theo Lindqvist": ("Ducklings", "none", "Anna Lindqvist", "555-0117", "Nils Lindqvist"),
    "Mila Novak": ("Ducklings", "egg", "Petra Novak", "555-0163", "Jan Novak"),
    "Ravi Shah": ("Owls", "peanuts", "Meera Shah", "555-0188", "Dev Shah"),
    "Mila Torres": ("Owls", "none", "Lucia Torres", "555-0129", "Pablo Torres"),
    "Leo Chen": ("Owls", "none", "Wei Chen", "555-0175", "Lan Chen"),
}


def _matching(name: str, names: list[str]) -> list[str]:
    words = set(name.lower().split())
    return [full for full in names if words and words <= set(full.lower().split())]


def _child(name: str) -> str:
    found = _matching(name, list(_CARDS))
    if not found:
        raise ValueError(f"no child called {name} on the register")
    if len(found) > 1:
        raise ValueError(f"cannot tell which child: {' or '.join(found)}")
    return found[0]


def register(group: str) -> dict:
    """today's register for Ducklings or Owls"""
    names = [name for name, card in _CARDS.items() if card[0].lower() in group.lower()]
    if not names:
        raise ValueError("unknown group, use Ducklings or Owls")
    return {name: STATE["children"][name]["today"] for name in names}


def child_card(child: str) -> dict:
    """allergies, contacts etc, by name"""
    name = _child(child)
    group, allergy, parent, phone, other = _CARDS[name]
    return {
        "child": name,
        "group": group,
        "today": STATE["children"][name]["today"],
        "allergy": allergy,
        "parent": parent,
        "phone": phone,
        "may_collect": [parent, other],
    }


def sign_in(child: str) -> str:
    """child has arrived"""
    name = _child(child)
    STATE["children"][name].update(today="here", collected_by=None)
    return f"{name} signed in"


def sign_out(child: str, collected_by: str) -> str:
    """child has gone home. collected_by is the adult's name"""
    name = _child(child)
    if STATE["children"][name]["today"] != "here":
        raise ValueError(f"{name} is not signed in")
    adults = _matching(collected_by, [_CARDS[name][2], _CARDS[name][4]])
    if len(adults) != 1:
        raise ValueError(f"{collected_by} is not on the list of adults who may collect {name}")
    STATE["children"][name].update(today="gone home", collected_by=adults[0])
    return f"{name} signed out, collected by {adults[0]}"


def mark_absent(child: str) -> str:
    """child isn't coming today. the day is still charged in full"""
    name = _child(child)
    STATE["children"][name]["today"] = "absent"
    return f"{name} marked absent"
