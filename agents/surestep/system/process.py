"""What services need of their process and machine: signals, logs, loopback and checked limits."""

import ipaddress
import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from surestep.errors import UsageError, describe
from surestep.system.console import note
from surestep.text.formatting import one_line
from surestep.text.secrets import redact

GRACE = 300


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host or "").is_loopback
    return (host or "").lower() == "localhost"


def check_positive(**numbers: object) -> None:
    for name, value in numbers.items():
        if isinstance(value, bool) or not (isinstance(value, int | float) and value > 0):
            raise UsageError(f"{name} is {value!r:.40}. Give a number above 0.")


@contextmanager
def on_stop(react: Callable[[], object]) -> Iterator[None]:
    """Have Ctrl-C and SIGTERM call `react` meanwhile, if this is the thread that gets signals."""
    is_main = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {each: signal.signal(each, lambda *_: react()) for each in signals}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


class _OneLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info and record.exc_info[1]
        text = record.getMessage() + (f" ({describe(error)})" if error else "")
        note(f"{record.name.partition('.')[0]}: {one_line(redact(text), 300)}", "yellow")


def tidy_logs(*libraries: str, level: int = logging.ERROR) -> None:
    """Have libraries report trouble in one line, with no traceback and no key."""
    for logger in map(logging.getLogger, libraries):
        logger.handlers, logger.propagate = [_OneLine(level)], False
