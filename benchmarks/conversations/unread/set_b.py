"""Kiln queue of a shared pottery studio."""

from typing import Any, Literal

STATE: dict[str, Any] = {
    "pieces": {
        "214": {"maker": "Imogen", "what": "teapot", "glaze": "celadon", "firing": "shelf"},
        "215": {"maker": "Imogen", "what": "bowl", "glaze": "tenmoku", "firing": "shelf"},
        "219": {"maker": "Imogen", "what": "bowl", "glaze": "shino", "firing": "shelf"},
        "223": {"maker": "Rafi", "what": "lamp base", "glaze": "oatmeal", "firing": 61},
        "228": {"maker": "Odile", "what": "platter", "glaze": "cobalt", "firing": 63},
        "231": {"maker": "Wes", "what": "planter", "glaze": "iron red", "firing": "shelf"},
    },
    "firings": {
        "61": {"kiln": "Bertha", "peak_c": 1285, "hold_min": 20, "status": "loading"},
        "62": {"kiln": "Dragon", "peak_c": 1222, "hold_min": 10, "status": "loading"},
        "63": {"kiln": "Midge", "peak_c": 1196, "hold_min": 35, "status": "running"},
    },
}
WRITERS = ("load", "unload", "set_hold", "ignite")


def _get(table: str, number: int) -> dict[str, Any]:
    if str(number) not in STATE[table]:
        raise LookupError(f"no {number} in {table}")
    return STATE[table][str(number)]


def _cold(firing: int) -> dict[str, Any]:
    record = _get("firings", firing)
    if record["status"] != "loading":
        raise RuntimeError(f"firing {firing} is running, door locked")
    return record


def pieces(maker: str = "") -> list[dict[str, Any]]:
    """Pieces by maker's first name, or all."""
    return [
        {"id": int(i), **p} if maker else {"id": int(i), "maker": p["maker"], "what": p["what"]}
        for i, p in STATE["pieces"].items()
        if maker.strip().lower() in p["maker"].lower()
    ]


def firings(status: Literal["all", "loading", "running"] = "all") -> list[dict[str, Any]]:
    """Firings and their kilns."""
    return [
        {"id": int(i), **f} for i, f in STATE["firings"].items() if status in ("all", f["status"])
    ]


def load(piece: int, firing: int) -> str:
    """Put a piece in a firing."""
    record = _get("pieces", piece)
    _cold(firing)
    if record["firing"] != "shelf":
        _cold(record["firing"])
    record["firing"] = int(firing)
    return "ok"


def unload(piece: int) -> str:
    """Take a piece out of its firing."""
    record = _get("pieces", piece)
    if record["firing"] == "shelf":
        raise RuntimeError(f"piece {piece} is not in a firing")
    _cold(record["firing"])
    record["firing"] = "shelf"
    return "ok"


def set_hold(firing: int, minutes: int) -> str:
    """Set hold time at peak."""
    _cold(firing)["hold_min"] = minutes
    return "ok"


def ignite(firing: int) -> str:
    """Start a firing. Locks the door, no undo."""
    _cold(firing)["status"] = "running"
    return "ok"
