import pytest

from surestep import build_agent


@pytest.fixture
def agent(stock_judge, room):
    """Builds an agent on a model that knows which of the stockroom's tools write."""

    def build(*replies, model="local:8b", **options):
        stock_judge.script(*replies)
        return build_agent(room.tools, model, **{"profile": "small"} | options)

    return build
