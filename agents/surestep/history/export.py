"""A saved conversation as JSON data or as Markdown."""

from typing import Any

from surestep.history.store import Store
from surestep.text.markdown import literal, quote


def as_data(store: Store, conversation: str) -> dict[str, Any]:
    """Everything that is saved of it, every prompt included."""
    turns = [
        turn.model_dump(mode="json") | store.details(turn).model_dump(mode="json")
        for turn in store.turns(conversation)
    ]
    return store.find(conversation).model_dump() | {"turns": turns}


def as_markdown(store: Store, conversation: str) -> str:
    parts = [f"# {literal(store.find(conversation).title)}"]
    for turn in store.turns(conversation):
        calls = "\n".join(f"- {literal(str(call))}" for call in turn.calls)
        ending = f"**{turn.status.replace('answered', 'answer').replace('_', ' ').capitalize()}**"
        parts += [f"## Turn {turn.id}", quote(turn.question), calls, ending, quote(turn.answer)]
    return "\n\n".join(filter(None, parts)) + "\n"
