"""The OpenAPI set, over a made-up parcel service that this file serves on loopback."""

import socket
import threading

import uvicorn
from fastapi import FastAPI, HTTPException

from surestep_tools import openapi_tools

_app = FastAPI()
_PARCELS = {"PK204": ("Lyon", 1850, 31), "PK377": ("Porto", 640, 44)}
_COURIERS = {31: "Amina", 44: "Bruno"}


@_app.get("/parcels/{parcel_id}", operation_id="getParcel")
def _parcel(parcel_id: str) -> dict[str, object]:
    """Get a parcel's city, weight and courier id."""
    if parcel_id not in _PARCELS:
        raise HTTPException(404, "unknown parcel")
    return dict(zip(("city", "grams", "courier_id"), _PARCELS[parcel_id], strict=True))


@_app.get("/couriers/{courier_id}", operation_id="getCourier")
def _courier(courier_id: int) -> dict[str, str]:
    """Get a courier's name."""
    return {"name": _COURIERS.get(courier_id, "unknown")}


@_app.get("/quote", operation_id="getQuote")
def _quote(grams: int, express: bool = False) -> dict[str, int]:
    """Get the price of sending a weight."""
    return {"euros": grams // 100 + 3 + 20 * express}


_socket = socket.create_server(("127.0.0.1", 0))
_server = uvicorn.Server(uvicorn.Config(_app, log_level="error"))
threading.Thread(target=_server.run, args=([_socket],), daemon=True).start()
get_parcel, get_courier, get_quote = openapi_tools(
    f"http://127.0.0.1:{_socket.getsockname()[1]}/openapi.json"
)
