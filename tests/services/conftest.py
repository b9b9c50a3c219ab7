from contextlib import ExitStack

import pytest

from postgres import Postgres
from serving import running
from surestep import Runs, create_app


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def served(stack):
    """Serves agents, and gives the URL."""
    return lambda agents, **options: stack.enter_context(
        running(lambda _: create_app(agents, grace=2, **options))
    )


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, monkeypatch):
    if request.param == "postgres":
        monkeypatch.setenv("SURESTEP_DATABASE_URL", request.getfixturevalue("postgres").fresh_url())


@pytest.fixture
def runs(request):
    if "database" in request.fixturenames:
        request.getfixturevalue("database")
    with Runs() as runs:
        yield runs
