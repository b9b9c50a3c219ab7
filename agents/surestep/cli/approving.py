"""Asking the person at the terminal whether a call may run."""

import sys
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from surestep.cli.forms import fill_in
from surestep.system.console import note, stderr, styled
from surestep.tools.approval import Approval
from surestep.types import Question, Request

_YES = ("y", "yes", "是", "好")
_ALWAYS = ("a", "always", "总是")
_NO = ("n", "no", "否", "不")
# The turn hands the same request object to both functions below. It is held, so that its id
# cannot pass to another.
_answers: dict[int, tuple[Request, Future[Any]]] = {}


def _answer_to(request: Request) -> Future[Any]:
    return _answers.setdefault(id(request), (request, Future()))[1]


def approve(request: Request) -> Any:
    """The agent's callback. The question is put by `ask`, on the thread that Ctrl-C reaches."""
    try:
        return _answer_to(request).result()
    finally:
        _answers.pop(id(request), None)


def forget_typing() -> None:
    """What was typed ahead is not an answer."""
    with suppress(ImportError, OSError):
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def ask(request: Request, preview: str) -> None:
    forget_typing()
    if isinstance(request, Question):
        values: object = False
        try:
            values = fill_in(request)
        finally:
            _answer_to(request).set_result(values)
        return
    note(preview or f"  ? {request}", "bold yellow")
    question = "    Run it? y = yes, a = always in this conversation, n [reason] = no: "
    stderr.print(styled(question), end="", soft_wrap=True)
    try:
        line = sys.stdin.readline().strip()
    except KeyboardInterrupt:
        _answer_to(request).set_result("")
        raise
    first, _, rest = line.partition(" ")
    answer: Approval | str = rest.strip() if first.lower().rstrip(",:") in _NO else line
    if line.lower() in (*_YES, *_ALWAYS):
        answer = Approval.ONCE if line.lower() in _YES else Approval.ALWAYS
    _answer_to(request).set_result(answer)
