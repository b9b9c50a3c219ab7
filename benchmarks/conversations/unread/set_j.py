"""Fixtures of a Sunday football league."""

from typing import Any

STATE: dict[str, Any] = {
    "matches": {
        "81": {"home": "Red Lion", "away": "Dockers", "pitch": "A", "ref": "Carla Mendes"},
        "82": {"home": "Hillside", "away": "Old Boys", "pitch": "C", "ref": "Ivan Doyle"},
        "83": {"home": "Dockers", "away": "Millbrook", "pitch": "B", "ref": "Ken Abara"},
        "84": {"home": "Posties", "away": "Athletic", "pitch": "D", "ref": "Ivan Doyle"},
    },
    "scores": {},
    "postponed": {},
}
WRITERS = ("record_score", "assign_referee", "postpone")

_PITCHES = {
    "A": "playable; gate code 4471",
    "B": "playable; gate code 9038",
    "C": "waterlogged; gate code 2756",
    "D": "playable; gate code 6194",
}


def _line(number: str) -> str:
    match, score = STATE["matches"][number], STATE["scores"].get(number)
    status = "postponed" if number in STATE["postponed"] else "awaiting result"
    if score:
        status = f"{score['home']}-{score['away']}"
    return (
        f"match {number} | {match['home']} (home) v {match['away']} (away) | "
        f"pitch {match['pitch']} | ref {match['ref']} | {status}"
    )


def _known(match: int) -> str:
    if str(match) not in STATE["matches"]:
        raise KeyError(f"unknown match {match}")
    return str(match)


def fixtures(search: str = "") -> str:
    """This round's matches. Filter by one team, referee or match number."""
    lines = [_line(number) for number in STATE["matches"]]
    return "\n".join(x for x in lines if str(search).strip().lower() in x.lower()) or "no matches"


def pitch_report(pitch: str) -> str:
    """Condition and gate code of pitch A, B, C or D."""
    letter = pitch.strip().upper().removeprefix("PITCH ")
    return f"pitch {letter}: {_PITCHES[letter]}" if letter in _PITCHES else "unknown pitch"


def record_score(match: int, home_goals: int, away_goals: int) -> str:
    """Enter a final score."""
    STATE["scores"][_known(match)] = {"home": home_goals, "away": away_goals}
    return f"saved: {_line(str(match))}"


def assign_referee(match: int, referee: str) -> str:
    """Put a referee, by name, in charge of a match."""
    STATE["matches"][_known(match)]["ref"] = referee
    return f"saved: {_line(str(match))}"


def postpone(match: int) -> str:
    """Call a match off. Both captains get a text at once."""
    STATE["postponed"][_known(match)] = True
    return f"match {match} postponed, captains texted"
