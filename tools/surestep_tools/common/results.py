"""A result that holds more than the model is shown."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame


NO_ROW = "no row has"
"""How an error begins if the query ran cleanly, and its filters leave nothing."""


class TableResult(dict[str, Any]):
    """The first rows or the figures of a query. The whole of it is fetched only if wanted."""

    def __init__(
        self,
        shown: Mapping[str, Any],
        whole: Callable[[], "DataFrame"],
        working: str,
        sql: str = "",
    ) -> None:
        super().__init__(shown)
        self.whole, self.working, self.sql = whole, working, sql

    def __reduce__(self) -> tuple[Any, ...]:
        """Stored or sent, it is only what was shown."""
        return dict, (dict(self),)

    def __deepcopy__(self, _: object) -> "TableResult":
        return TableResult(self, self.whole, self.working, self.sql)
