"""Everything that surestep raises, split by whose fault it is."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from surestep.text.secrets import redact

if TYPE_CHECKING:
    from pydantic import ValidationError

    from surestep.types import Call, Change


class SurestepError(Exception):
    """Base of all that surestep raises. The message names the cause and the fix."""

    calls: "tuple[Call, ...]" = ()
    """The tool calls that had finished when the error ended a turn."""
    changes: "tuple[Change, ...]" = ()
    """The writes that had been started by then. The message names them too."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class UsageError(SurestepError):
    """The caller asked for something that cannot work."""


class TooLongError(UsageError):
    """A question does not fit the model's context."""


class ModelError(SurestepError):
    """The model refused, or had nothing more to say."""


class ServiceError(SurestepError):
    """A server, a download or the disk failed."""


def describe(error: BaseException) -> str:
    """One line with an exception's type and text, since `str(KeyError("x"))` is just `'x'`."""
    text = " ".join(str(error).split())
    return redact(f"{type(error).__name__}: {text}" if text else type(error).__name__)


def cause_of(error: BaseException) -> str:
    """Our own errors say all that is needed, and any other needs its type."""
    return str(error) if isinstance(error, SurestepError) else describe(error)


def wrong_option(error: "ValidationError") -> UsageError:
    problem = error.errors()[0]
    return UsageError(f"{problem['loc'][0]} is wrong: {problem['msg']}.")


def disk_error(error: OSError, path: object = None) -> ServiceError:
    where = error.filename or path or "a file"
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return ServiceError(
            f"the disk is full while writing {where}.\n"
            "Free some space, or set SURESTEP_HOME to a folder on another disk, and try again."
        )
    return ServiceError(
        f"cannot use {where}: {error.strerror or error}.\n"
        "Check the path and its permissions; SURESTEP_HOME sets where surestep keeps its own files."
    )


@contextmanager
def writing(path: object) -> Iterator[None]:
    """Turn a failure to write under `path` into an error that says what to do."""
    try:
        yield
    except OSError as error:
        raise disk_error(error, path) from error
