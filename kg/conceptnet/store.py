"""The SQLite store of imported dumps and of the API's answers."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy.dialects.sqlite import insert

from kg.conceptnet.assertions import Assertion, merged
from kg.conceptnet.dump import read_dump
from zsar_base.errors import ZsarError
from zsar_base.files import sha256_of, why_unwritable
from zsar_base.locks import locked

FORMAT_VERSION = 1

_BUSY_SECONDS = 60
_TERMS_PER_QUERY = 500

_schema = sql.MetaData()
_dumps = sql.Table(
    "dumps",
    _schema,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("sha256", sql.Text, nullable=False, unique=True),
    sql.Column("name", sql.Text, nullable=False),
    sql.Column("edges", sql.Integer, nullable=False),
)
_edges = sql.Table(
    "edges",
    _schema,
    sql.Column("dump", sql.Integer),
    sql.Column("relation", sql.Text),
    sql.Column("start", sql.Text),
    sql.Column("end", sql.Text),
    sql.Column("weight", sql.Float, nullable=False),
    sql.PrimaryKeyConstraint("dump", "start", "relation", "end"),
    sql.Index("edges_by_end", "dump", "end"),
    sqlite_with_rowid=False,
)
# A term's whole answer is one row, so a fetch that stops between pages leaves nothing behind.
_answers = sql.Table(
    "api_answers",
    _schema,
    sql.Column("term", sql.Text, primary_key=True),
    sql.Column("api", sql.Text, primary_key=True),
    sql.Column("assertions", sql.JSON, nullable=False),
)
# By where the term is in a row. Without statistics, SQLite would scan a whole dump rather than use the index.
_EDGES_BY_TERM = {
    position: sql.text(
        f'SELECT start, relation, "end", weight FROM edges {index} WHERE dump IN :dumps AND "{side}" IN :terms'
    ).bindparams(sql.bindparam("dumps", expanding=True), sql.bindparam("terms", expanding=True))
    for position, side, index in ((0, "start", ""), (2, "end", "INDEXED BY edges_by_end"))
}


@dataclass(frozen=True)
class Dump:
    id: int
    sha256: str
    name: str
    edges: int


class Store:
    def __init__(self, path: Path) -> None:
        self._path = path
        url = sql.URL.create("sqlite", database=str(path))
        self._engine = sql.create_engine(url, connect_args={"timeout": _BUSY_SECONDS}, poolclass=sql.NullPool)
        with locked(path, "opening the ConceptNet store"), self._transaction() as database:
            version = database.exec_driver_sql("PRAGMA user_version").scalar_one()
            if version > FORMAT_VERSION:
                raise ZsarError(
                    f"{path}: has store format {version}, and this zsar reads {FORMAT_VERSION}; upgrade zsar"
                )
            if not version:
                database.exec_driver_sql("PRAGMA journal_mode = WAL")  # reading goes on during an import
                _schema.create_all(database)
                for index in _edges.indexes:  # in case an earlier attempt was killed between the two
                    index.create(database, checkfirst=True)
                database.exec_driver_sql(f"PRAGMA user_version = {FORMAT_VERSION}")

    def dumps(self) -> list[Dump]:
        with self._transaction() as database:
            return [Dump(*row) for row in database.execute(sql.select(_dumps).order_by(_dumps.c.sha256))]

    def import_dump(self, path: Path) -> Dump:
        """All or nothing. A file that is already in the store is not read again."""
        sha256 = sha256_of(path)
        if not any(dump.sha256 == sha256 for dump in self.dumps()):
            with self._turn_to_write(), self._transaction() as database:
                claim = insert(_dumps).values(sha256=sha256, name=ascii(path.name)[1:-1], edges=0)
                # No row comes back if another process imported the file while this one waited.
                if number := database.scalar(claim.on_conflict_do_nothing().returning(_dumps.c.id)):
                    _insert_edges(database, number, path)
        return next(dump for dump in self.dumps() if dump.sha256 == sha256)

    def dump_assertions(self, dumps: Collection[Dump], terms: Collection[str]) -> dict[str, list[Assertion]]:
        found: dict[str, list[Assertion]] = defaultdict(list)
        with self._transaction() as database:
            for batch in _batches(terms):
                for position, query in _EDGES_BY_TERM.items():
                    for row in database.execute(query, {"dumps": [dump.id for dump in dumps], "terms": batch}):
                        found[row[position]].append(Assertion(*row))
        return {term: edges for term, rows in found.items() if (edges := merged(rows))}

    def api_answers(self, terms: Collection[str], api: str | None = None) -> dict[str, list[Assertion]]:
        """What `api`, or any server, said of each term that was asked about; an unknown term has []."""
        found: dict[str, list[Assertion]] = defaultdict(list)
        query = sql.select(_answers.c.term, _answers.c.assertions)
        query = query.where(_answers.c.api == api) if api else query
        with self._transaction() as database:
            for batch in _batches(terms):
                for term, rows in database.execute(query.where(_answers.c.term.in_(batch))):
                    found[term] += [Assertion(*row) for row in rows]
        return {term: merged(rows) for term, rows in found.items()}

    def save_api_answer(self, api: str, term: str, assertions: list[Assertion]) -> None:
        with self._turn_to_write(), self._transaction() as database:
            database.execute(
                insert(_answers).values(api=api, term=term, assertions=assertions).on_conflict_do_nothing()
            )

    def _turn_to_write(self) -> AbstractContextManager[None]:
        """A writer may have to wait for a whole import, and SQLite's own waiting is deaf to Ctrl-C."""
        return locked(self._path.with_name(f"{self._path.name}.write"), "writing to the ConceptNet store")

    @contextmanager
    def _transaction(self) -> Iterator[sql.Connection]:
        try:
            with self._engine.begin() as database:
                yield database
        except sql.exc.DBAPIError as error:
            raise ZsarError(f"{self._path}: {why_unwritable(self._path.parent) or error.orig}") from error


def _insert_edges(database: sql.Connection, dump: int, path: Path) -> None:
    database.exec_driver_sql("PRAGMA cache_size = -8192")
    # Plain tuples: building a dictionary for each of millions of rows would take most of the time.
    upsert = (
        f'INSERT INTO edges (dump, start, relation, "end", weight) VALUES ({dump:d}, ?, ?, ?, ?) '
        "ON CONFLICT DO UPDATE SET weight = max(weight, excluded.weight)"
    )
    for rows in read_dump(path):
        if rows:
            database.exec_driver_sql(upsert, rows)
    count = database.scalar(sql.select(sql.func.count()).where(_edges.c.dump == dump))
    if not count:
        raise ZsarError(f"{path}: holds no edge between two English terms")
    database.execute(sql.update(_dumps).where(_dumps.c.id == dump).values(edges=count))


def _batches(terms: Collection[str]) -> Iterator[list[str]]:
    ordered = sorted(terms)
    return (ordered[start : start + _TERMS_PER_QUERY] for start in range(0, len(ordered), _TERMS_PER_QUERY))
