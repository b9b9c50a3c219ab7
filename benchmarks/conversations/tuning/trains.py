# ruff: noqa: N802, N803
"""Rail tickets for the signed-in passenger."""

STATE = {
    "tickets": {
        70412: {"trainId": 311, "seat": "12A", "status": "valid"},
        70458: {"trainId": 526, "seat": "7C", "status": "valid"},
        70490: {"trainId": 840, "seat": "21D", "status": "valid"},
    }
}
WRITERS = ("changeTrain", "changeSeat", "refundTicket")

_TRAINS = {
    311: {"destination": "Lyon", "day": "Friday", "departs": "08:15", "seatsLeft": 14},
    317: {"destination": "Lyon", "day": "Friday", "departs": "13:40", "seatsLeft": 6},
    323: {"destination": "Lyon", "day": "Friday", "departs": "19:05", "seatsLeft": 31},
    526: {"destination": "Geneva", "day": "Monday", "departs": "09:30", "seatsLeft": 9},
    532: {"destination": "Geneva", "day": "Monday", "departs": "17:20", "seatsLeft": 0},
    840: {"destination": "Milan", "day": "Wednesday", "departs": "10:50", "seatsLeft": 22},
}


def _ticket(ticketId: int) -> dict:
    ticket = STATE["tickets"].get(int(ticketId))
    if ticket is None:
        raise LookupError(f"ticket {ticketId} not found")
    if ticket["status"] != "valid":
        raise ValueError(f"ticket {ticketId} is already refunded")
    return ticket


def getMyTickets() -> list[dict]:
    """Returns the passenger's tickets."""
    return [
        {"ticketId": key, **ticket}
        | {field: _TRAINS[ticket["trainId"]][field] for field in ("destination", "day", "departs")}
        for key, ticket in STATE["tickets"].items()
    ]


def searchTrains(destination: str) -> list[dict]:
    """Returns the trains to a city (English name)."""
    return [
        {"trainId": key, **train}
        for key, train in _TRAINS.items()
        if train["destination"].lower() in destination.lower()
    ]


def changeTrain(ticketId: int, newTrainId: int) -> dict:
    """Moves a ticket to another train on the same route. Free; the seat number is kept."""
    ticket, train = _ticket(ticketId), _TRAINS.get(int(newTrainId))
    if train is None or train["destination"] != _TRAINS[ticket["trainId"]]["destination"]:
        raise LookupError(f"train {newTrainId} not found on this route")
    if not train["seatsLeft"]:
        raise ValueError(f"cannot change: train {newTrainId} is sold out")
    ticket["trainId"] = int(newTrainId)
    return {"ticketId": ticketId, **ticket, "departs": train["departs"]}


def changeSeat(ticketId: int, newSeat: str) -> dict:
    """Changes the seat on a ticket. A seat is a row number and a letter."""
    ticket, seat = _ticket(ticketId), newSeat.strip().upper()
    if not (seat[:-1].isdigit() and seat[-1] in "ABCD"):
        raise ValueError(f"invalid seat: {newSeat}")
    ticket["seat"] = seat
    return {"ticketId": ticketId, **ticket}


def refundTicket(ticketId: int) -> dict:
    """Cancels a ticket and refunds the fare, less a 15 euro fee."""
    _ticket(ticketId)["status"] = "refunded"
    return {"ticketId": ticketId, "status": "refunded", "feeEur": 15}
