"""A public library's desk. All data is made up."""

_BOOKS = {"B1042": ("F-12", 388), "B2210": ("C-31", 154), "B3377": ("H-58", 912)}
_TOPICS = {"bee": "B1042", "volcano": "B2210", "chess": "B3377"}
_LOANS = {7001: "B3377", 7002: "B1042"}
_OVERDUE_DAYS = {7001: 19, 7002: 46}
_HOURS = {"harbour": "closes at 19:30", "hillside": "closes at 16:45"}


def search_catalogue(topic: str) -> str:
    """Find the id of a book about a topic."""
    for word, book_id in _TOPICS.items():
        if word in topic.lower():
            return book_id
    return "Nothing found."


def shelf_of(book_id: str) -> str:
    """Get the shelf where a book stands."""
    return _BOOKS[book_id.upper()][0]


def page_count(book_id: str) -> int:
    """Get the number of pages in a book."""
    return _BOOKS[book_id.upper()][1]


def borrowed_book(card_number: int) -> str:
    """Get the id of the book that a member has borrowed."""
    return _LOANS[card_number]


def days_overdue(card_number: int) -> int:
    """Get how many days late a member's loan is."""
    return _OVERDUE_DAYS[card_number]


def closing_time(branch: str) -> str:
    """Get the time when a branch closes today."""
    return _HOURS[branch.lower().removesuffix(" branch")]


def reserve_desk(branch: str, hours: int, quiet_zone: bool = False) -> str:
    """Reserve a study desk."""
    return f"Reserved desk {(600 if quiet_zone else 200) + hours}"


def renew_loan(card_number: int) -> str:
    """Renew a member's loan."""
    raise PermissionError("the card has expired")


def multiply(a: float, b: float) -> float:
    """Multiply two numbers."""
    return a * b
