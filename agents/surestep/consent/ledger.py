"""Making sure that a reply to a held write is acted on once, by any thread or process."""

import re

from surestep.errors import writing
from surestep.protocols.steps import Waiting
from surestep.system.home import home


def claim(waiting: Waiting) -> bool:
    """True for the first caller alone, however many copies of the conversation there are."""
    path = home("settled") / re.sub(r"\W", "-", waiting.ref)
    with writing(path):
        try:
            path.touch(mode=0o600, exist_ok=False)
        except FileExistsError:
            return False
    return True
