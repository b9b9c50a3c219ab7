"""Getting a saved turn into Phoenix."""

from surestep.errors import ServiceError, SurestepError
from surestep.history.records import UNFINISHED, SavedTurn
from surestep.history.store import Store
from surestep.text.secrets import redact
from surestep.tracing import setup
from surestep.tracing.spans import trace_finished_turn


def in_phoenix(store: Store, turn: SavedTurn, *, again: bool = False, content: bool = True) -> str:
    """The turn's page. It is sent first, with its own times, unless this Phoenix has had it."""
    details = store.details(turn)
    page = setup.trace(langsmith=False, content=content and not details.hide_content)
    if turn.trace_url and turn.trace_url.startswith(f"{redact(page)}/") and not again:
        setup.wait_for_phoenix()
        return turn.trace_url
    error = SurestepError(turn.answer) if turn.status in UNFINISHED else None
    url = trace_finished_turn(details.events, error, turn.at)
    if not (setup.flush() and url):
        raise ServiceError(f"Phoenix at {page} did not take the turn. Check it, and try again.")
    store.set_trace_url(turn, redact(url))
    return url
