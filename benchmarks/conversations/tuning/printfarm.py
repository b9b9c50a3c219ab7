# makerspace 3d printer queue

STATE = {
    "q": {
        "j41": {"f": "bracket.stl", "who": "tamsin", "prn": "otter", "copies": 4},
        "j42": {"f": "gear.stl", "who": "idris", "prn": "heron", "copies": 12},
        "j43": {"f": "knob.stl", "who": "idris", "prn": "otter", "copies": 2},
        "j44": {"f": "vase.stl", "who": "marit", "prn": "heron", "copies": 1},
    },
}
WRITERS = ("enq", "nuke", "set_n")

PRN = {
    "otter": {"up": True, "nozzle_c": 215, "bed_c": 60, "spool": "S7"},
    "heron": {"up": True, "nozzle_c": 240, "bed_c": 85, "spool": "S2"},
    "badger": {"up": False, "nozzle_c": 21, "bed_c": 21, "spool": "S9"},
}
SPOOLS = {"S2": ("PETG", 370), "S7": ("PLA", 815), "S9": ("TPU", 95)}
_ids = iter(range(45, 10_000))


def lsq(who: str = "") -> list:
    """queued jobs, all or one person's"""
    return [{"jid": k, **j} for k, j in STATE["q"].items() if who.lower() in j["who"]]


def prn_stat(printer: str) -> dict:
    return dict(PRN[printer.lower()])


def spool_left(spool_id: str) -> dict:
    mat, g = SPOOLS[spool_id.upper()]
    return {"mat": mat, "grams": g}


def enq(f: str, prn: str, copies: int = 1) -> str:
    """queue file f on printer prn -> jid"""
    if not PRN[prn.lower()]["up"]:
        raise ConnectionError(f"{prn} offline")
    jid = f"j{next(_ids)}"
    STATE["q"][jid] = {"f": f, "who": "desk", "prn": prn.lower(), "copies": copies}
    return jid


def nuke(jid: str) -> str:
    """rm job"""
    del STATE["q"][jid.lower()]
    return "ok"


def set_n(jid: str, copies: int) -> str:
    STATE["q"][jid.lower()]["copies"] = copies
    return "ok"
