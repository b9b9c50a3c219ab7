"""Noticing, while a reply streams, that it has begun to go round in circles."""

_LOOK_EVERY = 100
_SHORTEST = 800
_LONGEST_LAP = 1000
_LAPS = 4
_SAMPLE = 200


class LoopWatch:
    def __init__(self) -> None:
        self._tail, self._unseen = "", 0

    def sees_one(self, piece: str) -> bool:
        """Whether the text now ends in the same lap, again and again."""
        self._tail = (self._tail + piece)[-_LONGEST_LAP * _LAPS :]
        self._unseen += len(piece)
        if self._unseen < _LOOK_EVERY or len(self._tail) < _SHORTEST:
            return False
        self._unseen, tail = 0, self._tail
        lap = len(tail) - _SAMPLE - tail.rfind(tail[-_SAMPLE:], 0, -1)
        span = max(_SHORTEST, lap * _LAPS)
        return span <= len(tail) and tail[lap - span :] == tail[-span:-lap]
