"""A smart home: lights, heating and door locks."""

from typing import Any, Literal

STATE: dict[str, Any] = {
    "lights": {"kitchen": True, "bedroom": False, "living_room": False, "office": True},
    "targets": {"kitchen": 19.0, "bedroom": 17.0, "living_room": 20.0, "office": 19.0},
    "doors": {"front": "locked", "patio": "unlocked", "garage": "unlocked", "cellar": "locked"},
}
WRITERS = ("switch_light", "set_thermostat", "lock_door")

Room = Literal["kitchen", "bedroom", "living_room", "office"]

_TEMPERATURES = {"kitchen": 20.6, "bedroom": 16.4, "living_room": 19.8, "office": 22.3}
_EVENTS = {"kitchen": ["07:12 motion", "07:40 window opened"], "bedroom": ["06:55 motion"]}


def room_status(room: Room) -> dict[str, Any]:
    """Temperature, thermostat target and light of a room."""
    return {
        "temperature_c": _TEMPERATURES[room],
        "target_c": STATE["targets"][room],
        "light": "on" if STATE["lights"][room] else "off",
    }


def switch_light(room: Room, on: bool) -> str:
    """Turn a room's light on or off."""
    if room not in STATE["lights"]:
        return f"Error: no room called {room}"
    STATE["lights"][room] = on
    return f"{room} light is now {'on' if on else 'off'}"


def set_thermostat(room: Room, celsius: float) -> str:
    """Set a room's target temperature (5 to 28)."""
    if room not in STATE["targets"]:
        return f"Error: no room called {room}"
    if not 5 <= celsius <= 28:
        return "Error: the target must be between 5 and 28"
    STATE["targets"][room] = celsius
    return f"{room} target set to {celsius} C"


def door_status() -> dict[str, str]:
    """Whether each door is locked."""
    return dict(STATE["doors"])


def lock_door(door: Literal["front", "patio", "garage", "cellar"]) -> str:
    """Lock a door."""
    if door not in STATE["doors"]:
        return f"Error: no door called {door}"
    if door == "garage":
        return "The garage lock did not respond (battery flat)."
    STATE["doors"][door] = "locked"
    return f"{door} door locked"


def sensor_events(room: Room) -> list[str]:
    """Today's motion and window events in a room."""
    return list(_EVENTS.get(room, []))
