"""An argument that has no source, and the ways in which it can lack one."""

from dataclasses import dataclass
from typing import Literal

Fault = Literal[
    "made_up",
    "name_for_id",
    "other_record",
    "unnamed",
    "only_one",
    "as_it_is",
    "in_doubt",
    "reworded",
]


@dataclass(frozen=True)
class Gap:
    """An argument that is not found as it stands in a message or a result.

    It is `made_up` if no rewording could give it, as with an id. A `name_for_id` is the user's
    words where an id belongs, and `other_record` is the wrong pick from a list. Only a reader can
    tell whether an `unnamed` pick, the `only_one` that was found or a `reworded` value was meant.
    An id is `as_it_is` if the record that the call is for has it already, and `in_doubt` if
    the user may have named it only to rule it out, or for another job.
    """

    parameter: str
    fault: Fault
    is_id: bool = False
    record: str = ""
    """The one that was picked, or the one that fits the message better."""

    @property
    def is_made_up_id(self) -> bool:
        return self.is_id and self.fault == "made_up"
