"""A music library with playlists."""

from typing import Any

STATE: dict[str, Any] = {
    "playlists": {
        "Running": {"owner": "you", "tracks": [512, 730]},
        "Dinner": {"owner": "you", "tracks": [644]},
        "Fresh Finds": {"owner": "editors", "tracks": [731, 858]},
    },
}
WRITERS = ("add_to_playlist", "delete_playlist")

_TRACKS: dict[int, dict[str, Any]] = {
    512: {"title": "Neon Mile", "artist": "Volt Parade", "album": "Afterglow", "year": 2019},
    644: {"title": "Slow Honey", "artist": "Mara Quill", "album": "Juniper Rooms", "year": 2016},
    730: {"title": "Paper Kites", "artist": "The Lowlands", "album": "Tidewater", "year": 2012},
    731: {"title": "Harbour Lights", "artist": "Ida Sorrel", "album": "North", "year": 2021},
    732: {"title": "Harbour Lights (Live)", "artist": "Ida Sorrel", "album": "Oslo", "year": 2023},
    858: {"title": "Glass Orchard", "artist": "Fenwick", "album": "Small Hours", "year": 2018},
}


def _brief(track_id: int) -> dict[str, Any]:
    track = _TRACKS[track_id]
    return {"id": track_id, "title": track["title"], "artist": track["artist"]}


def _playlist(name: str) -> str:
    for known in STATE["playlists"]:
        if known.lower() == name.strip().lower():
            return known
    raise LookupError(f"no playlist named {name!r}")


def search(q: str) -> list[dict[str, Any]]:
    """search tracks by title or artist"""
    words = [word for word in q.lower().split() if word not in {"by", "-"}]
    return [
        _brief(key)
        for key, track in _TRACKS.items()
        if all(word in f"{track['title']} {track['artist']}".lower() for word in words)
    ][:5]


def track_info(track_id: int) -> dict[str, Any]:
    """album and release year of a track"""
    if track_id not in _TRACKS:
        raise LookupError(f"no track {track_id}")
    return dict(_TRACKS[track_id])


def playlists() -> list[dict[str, Any]]:
    """all playlists in the library"""
    return [
        {"name": name, "owner": playlist["owner"], "tracks": len(playlist["tracks"])}
        for name, playlist in STATE["playlists"].items()
    ]


def playlist_tracks(name: str) -> list[dict[str, Any]]:
    """the tracks on a playlist, in order"""
    return [_brief(key) for key in STATE["playlists"][_playlist(name)]["tracks"]]


def add_to_playlist(name: str, track_id: int) -> str:
    """append a track to a playlist"""
    playlist = STATE["playlists"][_playlist(name)]
    if playlist["owner"] != "you":
        raise PermissionError(f"{name} belongs to the editors and is read-only")
    title = track_info(track_id)["title"]
    playlist["tracks"].append(track_id)
    return f"added {title} to {name}"


def delete_playlist(name: str) -> str:
    """delete a playlist for good"""
    known = _playlist(name)
    if STATE["playlists"][known]["owner"] != "you":
        raise PermissionError(f"{name} belongs to the editors and is read-only")
    del STATE["playlists"][known]
    return f"deleted {known}"
