"""A personal to-do list."""

from datetime import date
from typing import Any

STATE: dict[str, Any] = {
    "tasks": {
        "11": {"title": "Renew passport", "due": "2031-06-18", "done": False},
        "12": {"title": "Call the dentist", "due": "2031-06-03", "done": False},
        "13": {"title": "Pay water bill", "due": "2031-06-09", "done": False},
        "14": {"title": "Pay gas bill", "due": "2031-06-05", "done": False},
        "15": {"title": "Return library books", "due": "2031-05-27", "done": True},
    },
    "next_id": 16,
}
WRITERS = ("add_task", "complete_task", "reschedule_task", "delete_task")


def _task(task_id: int) -> dict[str, Any]:
    if str(task_id) not in STATE["tasks"]:
        raise KeyError(task_id)
    return STATE["tasks"][str(task_id)]


def list_tasks(done: bool = False, due_on: str | None = None) -> list[dict[str, Any]]:
    """List open tasks (or finished ones), optionally only those due on a day (YYYY-MM-DD)."""
    return [
        {"id": int(key), "title": task["title"], "due": task["due"]}
        for key, task in STATE["tasks"].items()
        if task["done"] == done and (not due_on or task["due"] == due_on)
    ]


def add_task(title: str, due: str | None = None) -> dict[str, Any]:
    """Add a task, with an optional due date (YYYY-MM-DD)."""
    day = date.fromisoformat(due).isoformat() if due else "none"
    task_id = STATE["next_id"]
    STATE["next_id"] += 1
    STATE["tasks"][str(task_id)] = {"title": title, "due": day, "done": False}
    return {"id": task_id, "title": title, "due": day}


def complete_task(task_id: int) -> bool:
    """Mark a task as done."""
    _task(task_id)["done"] = True
    return True


def reschedule_task(task_id: int, due: str) -> dict[str, Any]:
    """Give a task a new due date (YYYY-MM-DD)."""
    task = _task(task_id)
    task["due"] = date.fromisoformat(due).isoformat()
    return {"id": task_id, **task}


def delete_task(task_id: int) -> None:
    """Remove a task permanently."""
    _task(task_id)
    del STATE["tasks"][str(task_id)]
