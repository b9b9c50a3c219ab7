"""A company directory and calendar. All data is made up."""

from pydantic import BaseModel

_LEADS = {"design": "E204", "finance": "E317", "legal": "E452"}
_EXTENSIONS = {"E204": 7731, "E317": 7148, "E452": 7905}
_DAYS_LEFT = {"E204": 17, "E317": 9, "E452": 23}


class Place(BaseModel):
    building: str
    floor: int


def team_lead(team: str) -> str:
    """Get the employee id of a team's lead."""
    return _LEADS[team.lower().removesuffix(" team")]


def phone_extension(employee_id: str) -> int:
    """Get an employee's phone extension."""
    return _EXTENSIONS[employee_id.upper()]


def holiday_balance(employee_id: str) -> int:
    """Get the number of holiday days that an employee has left."""
    return _DAYS_LEFT[employee_id.upper()]


def create_meeting(title: str, attendees: list[str], place: Place) -> str:
    """Put a meeting in the calendar."""
    return f"Created meeting MT-{880 + place.floor}{len(attendees)}"


def search_handbook(query: str) -> str:
    """Search the staff handbook for company rules."""
    if "park" in query.lower() or "停车" in query:
        return "Parking permits cost 45 euros a month."
    if "remote" in query.lower() or "home" in query.lower():
        return "Staff may work remotely for up to 11 days a month."
    return "Nothing found."


def send_message(employee_id: str, text: str) -> str:
    """Send a chat message to an employee."""
    return f"Sent as message {_EXTENSIONS[employee_id.upper()] + 2000}"


def print_document(file_name: str, copies: int = 1) -> str:
    """Print a document."""
    raise OSError("the printer is jammed")
