"""Tools that read and write, with nothing declared."""

from typing import Literal

ITEMS = [
    {"sku": "BX-20", "name": "cardboard box", "left": 14},
    {"sku": "TP-31", "name": "parcel tape", "left": 0},
]


class Stockroom:
    def __init__(self):
        self.writes = []

    @property
    def tools(self):
        return [self.search, self.list_items, self.take_out, self.scrap, self.ship]

    def search(self, name: str) -> list:
        """Search the items by name."""
        return [item for item in ITEMS if item["name"] == name]

    def list_items(self) -> list:
        """List all items."""
        return ITEMS

    def take_out(self, sku: str, units: int, note: str = "") -> str:
        """Take units out of stock."""
        if units > next(item["left"] for item in ITEMS if item["sku"] == sku):
            raise ValueError("not enough in stock")
        self.writes.append(("take_out", sku, units, note))
        return "ok"

    def scrap(self, sku: str) -> str:
        """Scrap an item."""
        self.writes.append(("scrap", sku))
        return "ok"

    def ship(self, sku: str, speed: Literal["express", "standard"]) -> dict:
        """Ship an item."""
        if speed == "express":
            return {"error": "no express courier today"}
        self.writes.append(("ship", sku, speed))
        return {"ok": True}
