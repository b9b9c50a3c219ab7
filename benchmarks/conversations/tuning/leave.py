"""An HR team's leave requests and approvals."""

from typing import Any

STATE: dict[str, Any] = {
    "staff": {
        "E104": {"name": "Priya Nair", "team": "Finance", "days_left": 14},
        "E117": {"name": "Tom Becker", "team": "Support", "days_left": 9},
        "E122": {"name": "Tom Alvarez", "team": "Design", "days_left": 21},
        "E131": {"name": "陈静", "team": "Sales", "days_left": 12},
        "E140": {"name": "Lena Vogt", "team": "Support", "days_left": 2},
        "E152": {"name": "王磊", "team": "Finance", "days_left": 17},
    },
    "requests": {
        "LR-301": {"staff_id": "E104", "start": "Nov 16", "days": 3, "status": "pending"},
        "LR-302": {"staff_id": "E117", "start": "Nov 23", "days": 5, "status": "pending"},
        "LR-303": {"staff_id": "E122", "start": "Dec 7", "days": 2, "status": "pending"},
        "LR-304": {"staff_id": "E131", "start": "Dec 14", "days": 4, "status": "pending"},
        "LR-305": {"staff_id": "E140", "start": "Dec 14", "days": 5, "status": "pending"},
        "LR-306": {"staff_id": "E152", "start": "Dec 21", "days": 3, "status": "approved"},
    },
}
WRITERS = ("leave_approve", "leave_reject", "leave_cancel")


def _request(request_id: str, *statuses: str) -> dict[str, Any]:
    request = STATE["requests"].get(request_id.strip().upper())
    if request is None:
        raise ValueError(f"no such request: {request_id}")
    if statuses and request["status"] not in statuses:
        raise ValueError(f"{request_id} is already {request['status']}")
    return request


def staff_find(query: str) -> list[dict[str, Any]]:
    """Find staff by name, team or id, with their remaining leave days."""
    return [
        {"staff_id": key, **person}
        for key, person in STATE["staff"].items()
        if all(
            word in f"{key} {person['name']} {person['team']}".lower()
            for word in query.lower().replace(",", " ").split()
        )
    ]


def leave_list(staff_id: str | None = None) -> list[dict[str, Any]]:
    """List leave requests, everyone's or for one staff id."""
    wanted = (staff_id or "").strip().upper()
    if wanted and wanted not in STATE["staff"]:
        raise ValueError(f"unknown staff id: {staff_id}")
    return [
        {"request_id": key, "name": STATE["staff"][request["staff_id"]]["name"], **request}
        for key, request in STATE["requests"].items()
        if wanted in ("", request["staff_id"])
    ]


def leave_approve(request_id: str) -> dict[str, Any]:
    """Approve a pending request and deduct its days."""
    request = _request(request_id, "pending")
    person = STATE["staff"][request["staff_id"]]
    if request["days"] > person["days_left"]:
        raise ValueError(
            f"insufficient balance: {request['days']} days requested, {person['days_left']} left"
        )
    person["days_left"] -= request["days"]
    request["status"] = "approved"
    return {"request_id": request_id, **request, "days_left": person["days_left"]}


def leave_reject(request_id: str, reason: str) -> dict[str, Any]:
    """Reject a pending request; the reason is emailed to the employee."""
    request = _request(request_id, "pending")
    if not reason.strip():
        raise ValueError("a reason is required")
    request.update(status="rejected", reason=reason)
    return {"request_id": request_id, **request}


def leave_cancel(request_id: str) -> dict[str, Any]:
    """Cancel approved leave; its days go back on the balance."""
    request = _request(request_id, "approved", "pending")
    if request["status"] == "pending":
        raise ValueError(f"{request_id} is pending; only approved leave can be cancelled")
    person = STATE["staff"][request["staff_id"]]
    person["days_left"] += request["days"]
    request["status"] = "cancelled"
    return {"request_id": request_id, **request, "days_left": person["days_left"]}
