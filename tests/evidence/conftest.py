import pytest

from stockroom import Stockroom
from surestep import build_agent


@pytest.fixture
def room():
    return Stockroom()


@pytest.fixture
def agent(judge, room):
    """Builds an agent on a model that knows which of the stockroom's tools write."""
    judge.believe("writes", "take_out(", "scrap(", "ship(")
    judge.believe("means")

    def build(*replies, model="local:8b", **options):
        judge.script(*replies)
        return build_agent(room.tools, model, **options)

    return build
