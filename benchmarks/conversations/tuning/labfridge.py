"""The register of the reagents in a laboratory's cold storage."""

from datetime import date
from enum import StrEnum
from typing import Annotated, Any

from pydantic import BaseModel, Field


class Fridge(StrEnum):
    PREP_ROOM = "prep_room"
    COLD_ROOM = "cold_room"
    TEACHING_LAB = "teaching_lab"


class Reason(StrEnum):
    EXPIRED = "expired"
    CONTAMINATED = "contaminated"
    BROKEN = "broken"


class Bottle(BaseModel):
    name: str
    fridge: str
    shelf: int
    left_ml: float
    expires: str
    discarded: str = ""
    remark: str = ""


STATE: dict[str, Any] = {
    "bottles": {
        code: Bottle(name=name, fridge=fridge, shelf=shelf, left_ml=left_ml, expires=expires)
        for code, name, fridge, shelf, left_ml, expires in (
            ("rg_0071", "Zorbex buffer", "prep_room", 1, 500, "2027-02-01"),
            ("rg_0084", "Plimsol blue stain", "prep_room", 2, 40, "2026-11-15"),
            ("rg_0102", "Fennowick broth", "cold_room", 4, 2000, "2027-01-10"),
            ("rg_0119", "Glimmerase", "cold_room", 1, 5, "2027-08-20"),
            ("rg_0133", "青鸾缓冲液", "teaching_lab", 3, 250, "2026-12-05"),
            ("rg_0148", "墨麟染色液", "prep_room", 3, 60, "2025-06-30"),
            ("rg_0156", "Quibblin agar", "teaching_lab", 2, 750, "2027-03-03"),
        )
    },
    "alarms": {fridge.value: {"low_c": 2, "high_c": 8} for fridge in Fridge},
}
WRITERS = ("log_use", "move_bottle", "relabel_expiry", "discard_bottle", "set_alarm_range")

Code = Annotated[str, Field(description="The code on the bottle, like rg_0001")]


def _on_shelf(code: str) -> Bottle | None:
    bottle: Bottle | None = STATE["bottles"].get(code.lower())
    return None if bottle is None or bottle.discarded else bottle


def _missing(code: str) -> dict[str, Any]:
    return {"error": f"No bottle with the code {code} is in storage."}


def search_bottles(
    text: Annotated[str, Field(description="Part of a name or a code; empty for all")] = "",
) -> list[dict[str, Any]]:
    """Look up bottles: their code, where they are, how much is left and when they expire."""
    return [
        {"code": code, **bottle.model_dump(exclude_defaults=True)}
        for code, bottle in STATE["bottles"].items()
        if text.strip().casefold() in f"{code} {bottle.name}".casefold()
    ]


def log_use(
    code: Code, used_ml: Annotated[float, Field(description="Millilitres taken out", gt=0)]
) -> dict[str, Any]:
    """Log that some of a bottle was used, and deduct it from what is left."""
    if (bottle := _on_shelf(code)) is None:
        return _missing(code)
    if not 0 < used_ml <= bottle.left_ml:
        return {"error": f"The bottle holds {bottle.left_ml} ml."}
    bottle.left_ml = round(bottle.left_ml - used_ml, 3)
    return {"code": code, "used_ml": used_ml, "left_ml": bottle.left_ml}


def move_bottle(
    code: Code,
    to_fridge: Fridge,
    shelf: Annotated[int, Field(description="1 is the top shelf, 5 the bottom", ge=1, le=5)],
) -> dict[str, Any]:
    """Move a bottle to another fridge or shelf."""
    if (bottle := _on_shelf(code)) is None:
        return _missing(code)
    if not 1 <= shelf <= 5:
        return {"error": "The shelves are numbered from 1 to 5."}
    bottle.fridge, bottle.shelf = Fridge(to_fridge).value, shelf
    return {"code": code, "fridge": bottle.fridge, "shelf": shelf}


def relabel_expiry(code: Code, expires: date) -> dict[str, Any]:
    """Change a bottle's expiry date."""
    if (bottle := _on_shelf(code)) is None:
        return _missing(code)
    bottle.expires = date.fromisoformat(str(expires)).isoformat()
    return {"code": code, "expires": bottle.expires}


def discard_bottle(
    code: Code,
    reason: Reason,
    remark: Annotated[str, Field(description="An optional remark for the waste log")] = "",
) -> dict[str, Any]:
    """Write a bottle off as waste. This cannot be undone."""
    if (bottle := _on_shelf(code)) is None:
        return _missing(code)
    bottle.discarded, bottle.remark = Reason(reason).value, remark or ""
    return {"code": code, "name": bottle.name, "discarded": bottle.discarded}


def set_alarm_range(
    fridge: Fridge,
    low_c: Annotated[float, Field(description="The alarm rings below this, in Celsius")],
    high_c: Annotated[float, Field(description="The alarm rings above this, in Celsius")],
) -> dict[str, Any]:
    """Set the temperatures between which a fridge's alarm stays silent."""
    if low_c >= high_c:
        return {"error": "The low limit must be below the high limit."}
    name = Fridge(fridge).value
    STATE["alarms"][name] = {"low_c": low_c, "high_c": high_c}
    return {"fridge": name, **STATE["alarms"][name]}
