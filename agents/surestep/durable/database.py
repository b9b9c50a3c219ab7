"""Finding the database, making its tables, and explaining its failures."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from dbos import error as dbos_error
from filelock import FileLock

from surestep.durable.records import APPLICATION
from surestep.errors import ServiceError, UsageError, writing
from surestep.system import process, settings
from surestep.system.console import note
from surestep.system.files import expanded
from surestep.system.home import home
from surestep.text.formatting import one_line
from surestep.text.secrets import redact

VARIABLE = "SURESTEP_DATABASE_URL"
# DBOS's default is pickle, with which stored data could run code.
SERIALIZER = DBOSPortableJSONSerializer()

_TABLES = sa.MetaData()
WORKERS = sa.Table(
    "surestep_workers",
    _TABLES,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("beat", sa.BigInteger, nullable=False),
    sa.Column("agents", sa.JSON, nullable=False),
)
SLOTS = sa.Table(
    "surestep_model_slots",
    _TABLES,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("slot", sa.Integer, primary_key=True),
    sa.Column("worker", sa.Text, nullable=False),
)
_MIGRATION_TRIES = 4


def _parsed(given: str) -> sa.URL:
    if "://" not in given and "@" not in given and "password=" not in given:
        return sa.URL.create("sqlite", database=str(expanded(given).absolute()))
    with suppress(sa.exc.ArgumentError, ValueError):
        url = sa.make_url(given)
        kind = url.drivername.lower().partition("+")[0]
        if kind == "sqlite" and url.database and url.database != ":memory:":
            return _parsed(url.database)
        if kind in ("postgres", "postgresql") and url.database and "@" not in (url.host or ""):
            return url.set(drivername="postgresql+psycopg")
    raise UsageError(
        "the database is not a file or a Postgres URL.\n"
        "Write it as postgresql://USER:PASSWORD@HOST:PORT/NAME, with %40 for @ in the password."
    )


class Database:
    def __init__(self, given: str | os.PathLike[str] | None = None) -> None:
        chosen = given or next(filter(None, (at(VARIABLE) for at in settings.sources())), None)
        self._url = _parsed(str(chosen or home() / "runs.db").strip())
        self.url = self._url.render_as_string(hide_password=False)
        self.path = Path(self._url.database or "") if self._url.drivername == "sqlite" else None
        self.name = str(self.path or self._url.set(drivername="postgresql", query={}))
        waits = {"timeout": 30} if self.path else {"connect_timeout": 10}
        self.engine = sa.create_engine(self._url, connect_args=waits, pool_pre_ping=True)
        process.tidy_logs("dbos", level=logging.CRITICAL)
        with self.explained():
            self._prepare_file(self.path) if self.path else self._migrate()
            self.client = DBOSClient(
                system_database_url=self.url,
                serializer=SERIALIZER,
                application_name=APPLICATION,
                retry_connection_errors=False,
            )

    def _prepare_file(self, path: Path) -> None:
        with writing(path), FileLock(f"{path}.lock", mode=0o600):
            if not path.exists():
                os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
            # SQLite would take a very short file for an empty database, and write over it.
            if 0 < path.stat().st_size < 512:
                raise self._unusable("it is too short to be a database")
            tables = sa.inspect(self.engine).get_table_names()
            if tables and "dbos_migrations" not in tables:
                raise self._unusable("it is some other program's database")
            with self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            self._migrate()

    def _announce_creation(self) -> None:
        """DBOS makes a database that is not there, and so would one whose name was mistyped."""
        try:
            self.engine.connect().close()
        except sa.exc.OperationalError as error:
            if f'"{self._url.database}"' not in str(error.orig):
                raise
            note(f"warning: {self.name} is not there, so it is being created.", "yellow")

    def _migrate(self) -> None:
        if not self.path:
            self._announce_creation()
        for attempt in range(1, _MIGRATION_TRIES + 1):
            try:
                DBOS.migrate(self.url)
                _TABLES.create_all(self.engine)
                return
            except (sa.exc.IntegrityError, sa.exc.ProgrammingError):
                if attempt == _MIGRATION_TRIES:
                    raise
                time.sleep(0.3)  # Another process is making the same tables.

    def _unusable(self, cause: str) -> UsageError:
        return UsageError(
            f"{self.name} cannot hold runs ({cause}), and has been left as it is.\n"
            "Move it away, or name another with --database."
        )

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.SQLAlchemyError, dbos_error.DBOSException) as error:
            cause = one_line(redact(str(getattr(error, "orig", None) or error)), 300)
            if "not a database" in cause or "malformed" in cause:
                raise self._unusable(cause) from None
            fix = "the disk's space and the permissions" if self.path else "the URL and the server"
            raise ServiceError(f"cannot use {self.name}: {cause}\nCheck {fix}.") from None

    def close(self) -> None:
        self.client.destroy()
        self.engine.dispose()
