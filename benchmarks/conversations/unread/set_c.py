# ruff: noqa: N802, N803
"""Sample tracking for a laboratory that tests well water."""

from typing import Any, Literal

STATE: dict[str, Any] = {
    "samples": {
        "W-5102": {"client": "Hollis Farm", "source": "borehole", "report": "draft"},
        "W-5107": {"client": "Quinta Azul", "source": "kitchen tap", "report": "draft"},
        "W-5108": {"client": "Quinta Azul", "source": "cistern", "report": "draft"},
        "W-5113": {"client": "Fernside Campsite", "source": "spring", "report": "draft"},
        "W-5120": {"client": "Brandt Dairy", "source": "trough", "report": "draft"},
    },
    "archive": {
        "W-3871": {"client": "Okafor Nursery", "source": "pond intake", "year": 2022},
    },
    "results": {
        "W-5102": {"nitrate": {"value": 63.4, "unit": "mg/L", "limit": 50}},
        "W-5107": {"nitrate": {"value": 12.1, "unit": "mg/L", "limit": 50}},
        "W-5108": {"nitrate": {"value": 27.9, "unit": "mg/L", "limit": 50}},
        "W-5113": {"arsenic": {"value": 3.8, "unit": "ug/L", "limit": 10}},
        "W-5120": {"lead": {"value": 7.6, "unit": "ug/L", "limit": 10}},
        "W-3871": {"nitrate": {"value": 18.2, "unit": "mg/L", "limit": 50}},
    },
    "orders": {},
}
WRITERS = ("orderAnalysis", "releaseReport")


def _matching(table: str, name: str) -> list[dict[str, Any]]:
    wanted = name.strip().lower()
    return [{"sampleId": i, **s} for i, s in STATE[table].items() if wanted in s["client"].lower()]


def findSamples(clientName: str) -> dict[str, Any]:
    """Returns a client's current samples. Samples from earlier years are kept in the archive."""
    return {"items": _matching("samples", clientName)}


def searchArchive(clientName: str) -> dict[str, Any]:
    """Returns a client's archived samples from earlier years."""
    return {"items": _matching("archive", clientName)}


def getSampleResults(sampleId: str) -> dict[str, Any]:
    """Returns the measured values and the legal limits for one sample.

    @param sampleId - e.g. "W-1000"
    """
    if sampleId not in STATE["results"]:
        return {"success": False, "errorCode": "SAMPLE_NOT_FOUND"}
    return {"sampleId": sampleId, "results": STATE["results"][sampleId]}


def orderAnalysis(
    sampleId: str,
    analyte: Literal["nitrate", "arsenic", "lead", "coliforms", "hardness"],
    isRush: bool = False,
) -> dict[str, Any]:
    """Orders one more analysis on a current sample. The client is billed for it.

    @param sampleId - e.g. "W-1000"
    @param analyte - what to test for
    @param isRush - result within 24 hours, at a surcharge of 45 euros
    """
    if sampleId not in STATE["samples"]:
        return {"success": False, "errorCode": "SAMPLE_NOT_FOUND"}
    orders = STATE["orders"].setdefault(sampleId, [])
    orders.append({"analyte": analyte, "rush": isRush})
    return {"success": True, "sampleId": sampleId, **orders[-1]}


def releaseReport(sampleId: str) -> dict[str, Any]:
    """Finalizes a sample's report and emails it to the client. This cannot be undone.

    @param sampleId - e.g. "W-1000"
    """
    if sampleId not in STATE["samples"]:
        return {"success": False, "errorCode": "SAMPLE_NOT_FOUND"}
    STATE["samples"][sampleId]["report"] = "released"
    return {"success": True, "sampleId": sampleId, "report": "released"}
