"""Supply desk lookups of a plumbing wholesaler."""

from zlib import crc32

_SKUS = {f"P{number:05d}" for number in range(1, 2000)}
_LOCS = {"D-BRI", "D-CAR", "D-DER", "D-GLA", "D-LEE", "D-NOR"}
_VENDS = {"BRAS", "COPP", "DRAI", "FLOW", "TAPW", "VALV"}
_PERS = {f"26{month:02d}" for month in range(1, 13)}
_DOCS = {f"45-{number:06d}" for number in range(1000, 10000)}


def _need(key: str, known: set[str]) -> None:
    if key not in known:
        raise LookupError(f"no rec: {key}")


def _figure(low: int, high: int, *key: str) -> int:
    return low + crc32("|".join(key).encode()) % (high - low)


def soh(sku: str, loc: str) -> int:
    """Qty by loc."""
    _need(sku, _SKUS)
    _need(loc, _LOCS)
    return _figure(400, 990, "soh", sku, loc)


def atp(sku: str, loc: str) -> int:
    """Qty by loc, net."""
    return soh(sku, loc) - _figure(30, 290, "alloc", sku, loc)


def rop(sku: str, loc: str) -> int:
    """MRP lvl."""
    _need(sku, _SKUS)
    _need(loc, _LOCS)
    return _figure(35, 99, "rop", sku, loc)


def otif(vend: str, per: str) -> float:
    """Vend KPI."""
    _need(vend, _VENDS)
    _need(per, _PERS)
    return _figure(700, 995, "otif", vend, per) / 10


def ppv(vend: str, per: str) -> float:
    """Vend var vs std."""
    _need(vend, _VENDS)
    _need(per, _PERS)
    return _figure(11000, 95000, "ppv", vend, per) / 100


def grni(doc: str) -> float:
    """Open bal."""
    _need(doc, _DOCS)
    return _figure(12000, 98000, "grni", doc) / 100


for fn in (soh, atp, rop, otif, ppv, grni):
    vars(fn)["surestep_options"] = {"read_only": True}
