"""A sales team's contacts, leads and deals."""

from typing import Annotated, Any, Literal

from pydantic import Field

STATE: dict[str, Any] = {
    "contacts": {
        "c_201": {"name": "Dana Weiss", "company": "Brightforge", "phone": "555-0142"},
        "c_202": {"name": "Sam Ortiz", "company": "Larkspur Foods", "phone": "555-0177"},
        "c_203": {"name": "Sam Patel", "company": "Tidal Freight", "phone": "555-0119"},
    },
    "deals": {
        "D-71": {"company": "Brightforge", "usd": 48000, "stage": "proposal", "contact": "c_201"},
        "D-74": {"company": "Tidal Freight", "usd": 9500, "stage": "demo", "contact": "c_203"},
    },
    "notes": [{"contact": "c_201", "text": "Met at the spring trade fair."}],
}
WRITERS = ("set_deal_stage", "add_note", "update_phone")

_LEADS = [
    {"name": "Yusuf Demir", "company": "Copperleaf", "phone": "555-0186"},
    {"name": "Greta Lind", "company": "Northbeam", "phone": "555-0153"},
]

ContactId = Annotated[str, Field(description="Contact id from search_contacts")]
Query = Annotated[str, Field(description="Name, company or id")]


def _matches(query: str, *fields: str) -> bool:
    text = " ".join(fields).lower()
    return all(word in text for word in query.lower().replace(",", " ").split())


def search_contacts(query: Query) -> list[dict[str, Any]]:
    """Search the contacts of existing customers. Prospects are kept separately, as leads."""
    return [
        {"id": key, **contact}
        for key, contact in STATE["contacts"].items()
        if _matches(query, key, contact["name"], contact["company"])
    ]


def search_leads(query: Query) -> list[dict[str, str]]:
    """Search leads: people who are not customers yet."""
    return [dict(lead) for lead in _LEADS if _matches(query, lead["name"], lead["company"])]


def list_deals(
    company: Annotated[str | None, Field(description="Only this company's deals")] = None,
) -> list[dict[str, Any]]:
    """List deals with their value, stage and contact id."""
    return [
        {"id": key, **deal}
        for key, deal in STATE["deals"].items()
        if _matches(company or "", deal["company"])
    ]


def set_deal_stage(
    deal_id: Annotated[str, Field(description="Deal id, e.g. D-10")],
    stage: Literal["demo", "proposal", "won", "lost"],
) -> dict[str, Any]:
    """Move a deal to another stage. Marking it won sends the customer an invoice."""
    if deal_id not in STATE["deals"]:
        return {"error": f"Deal {deal_id} does not exist"}
    STATE["deals"][deal_id]["stage"] = stage
    return {"id": deal_id, **STATE["deals"][deal_id]}


def add_note(contact_id: ContactId, text: str) -> dict[str, Any]:
    """Attach a free-text note to a contact."""
    if contact_id not in STATE["contacts"]:
        return {"error": f"Contact {contact_id} does not exist"}
    STATE["notes"].append({"contact": contact_id, "text": text})
    return {"note_id": len(STATE["notes"]), "contact": STATE["contacts"][contact_id]["name"]}


def update_phone(contact_id: ContactId, phone: str) -> dict[str, Any]:
    """Replace a contact's phone number."""
    if contact_id not in STATE["contacts"]:
        return {"error": f"Contact {contact_id} does not exist"}
    STATE["contacts"][contact_id]["phone"] = phone
    return {"id": contact_id, **STATE["contacts"][contact_id]}
