import pytest

from postgres import Postgres
from surestep import Runs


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
