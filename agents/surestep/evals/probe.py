"""Made-up tools and tasks, on which a model can be tuned without running the user's own."""

from surestep.evals.tasks import Task

_KEEPERS = {"otter": "Z12", "heron": "Z48"}
_LOCKERS = {"Z12": 308, "Z48": 571}
_FEED = {"otter": 650, "heron": 420}


def keeper_of(animal: str) -> str:
    """Get the staff number of an animal's keeper."""
    return _KEEPERS[animal.lower().removesuffix("s")]


def locker_of(staff_number: str) -> int:
    """Get the locker of a member of staff."""
    return _LOCKERS[staff_number.upper()]


def daily_feed(animal: str) -> int:
    """Get the grams of food that an animal eats in a day."""
    return _FEED[animal.lower().removesuffix("s")]


def product(a: float, b: float) -> float:
    """Multiply two numbers."""
    return a * b


TOOLS = [keeper_of, locker_of, daily_feed, product]
_EXPECTED: dict[str, dict[str, object]] = {
    "How much does the otter eat in a day?": {"answer_has": 650},
    "What is 1873 times 46?": {"answer_has": 86158},
    "员工 Z48 的储物柜是几号?": {"answer_has": 571},
    "Which lockers do Z12 and Z48 have?": {"answer_has": [308, 571]},
    "Which locker does the otter's keeper have?": {"answer_has": 308},
    "How much does the heron eat in 17 days?": {"answer_has": 7140},
    "What is the capital of Italy?": {"answer_has": "Rome", "needs_tools": False},
    "Thank you, goodbye.": {"needs_tools": False},
}
TASKS = [Task.model_validate({"question": asked, **right}) for asked, right in _EXPECTED.items()]
