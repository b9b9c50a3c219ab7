"""Stock and purchasing for a packing department."""

STATE: dict = {
    "on_hand": {"TP-100": 46, "BX-210": 380, "GL-330": 17, "LB-440": 62, "BW-550": 8},
    "orders": {
        "PO-871": {"sku": "BX-210", "qty": 500, "status": "open"},
        "PO-872": {"sku": "GL-330", "qty": 40, "status": "open"},
        "PO-873": {"sku": "LB-440", "qty": 25, "status": "shipped"},
        "PO-874": {"sku": "TP-100", "qty": 120, "status": "open"},
    },
}
WRITERS = ("create_po", "cancel_po", "set_count")

_ITEMS = {
    "TP-100": {"name": "Packing tape / 封箱胶带", "unit": "roll", "price": 2.4, "vendor": "V1"},
    "BX-210": {"name": "Cardboard boxes / 纸箱", "unit": "piece", "price": 0.9, "vendor": "V1"},
    "GL-330": {"name": "Work gloves / 手套", "unit": "pair", "price": 3.5, "vendor": "V2"},
    "LB-440": {"name": "Shipping labels / 标签", "unit": "roll", "price": 6.0, "vendor": "V3"},
    "BW-550": {"name": "Bubble wrap / 气泡膜", "unit": "roll", "price": 14.0, "vendor": "V3"},
}
_VENDORS = {
    "V1": {"name": "Norpack", "phone": "555-0231", "lead_time_days": 4},
    "V2": {"name": "Safehand", "phone": "555-0274", "lead_time_days": 9},
    "V3": {"name": "Wrapwell", "phone": "555-0296", "lead_time_days": 12},
}


def _err(message: str) -> dict:
    return {"ok": False, "error": message}


def list_stock() -> dict:
    """All stocked items with SKU, unit price, vendor id and quantity on hand."""
    items = [{"sku": k, **v, "on_hand": STATE["on_hand"][k]} for k, v in _ITEMS.items()]
    return {"ok": True, "items": items}


def get_vendor(vendor_id: str) -> dict:
    """Name, phone and lead time for a vendor id (like V9)."""
    if vendor_id not in _VENDORS:
        return _err(f"unknown vendor id {vendor_id}")
    return {"ok": True, **_VENDORS[vendor_id]}


def list_pos() -> dict:
    """All purchase orders with their status."""
    orders = [{"po": k, "item": _ITEMS[v["sku"]]["name"], **v} for k, v in STATE["orders"].items()]
    return {"ok": True, "orders": orders}


def create_po(sku: str, qty: int) -> dict:
    """Order qty units of a SKU from its usual vendor."""
    if sku not in _ITEMS:
        return _err(f"unknown sku {sku}")
    if qty < 1:
        return _err("qty must be at least 1")
    po = f"PO-{871 + len(STATE['orders'])}"
    STATE["orders"][po] = {"sku": sku, "qty": qty, "status": "open"}
    return {"ok": True, "po": po, "sku": sku, "qty": qty, "total": qty * _ITEMS[sku]["price"]}


def cancel_po(po: str) -> dict:
    """Cancel a purchase order by its number (like PO-123)."""
    order = STATE["orders"].get(po)
    if order is None:
        return _err(f"unknown purchase order {po}")
    if order["status"] != "open":
        return _err(f"cannot cancel {po}: already {order['status']}")
    order["status"] = "cancelled"
    return {"ok": True, "po": po, "status": "cancelled"}


def set_count(sku: str, counted: int) -> dict:
    """Overwrite a SKU's quantity on hand after a shelf count."""
    if sku not in _ITEMS:
        return _err(f"unknown sku {sku}")
    if counted < 0:
        return _err("counted cannot be negative")
    STATE["on_hand"][sku] = counted
    return {"ok": True, "sku": sku, "on_hand": counted}
