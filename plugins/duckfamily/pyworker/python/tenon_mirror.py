"""Makes the adapter's tables usable from the worker's own DuckDB, which starts empty."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import duckdb
import tenon_transfer as transfer
from tenon_host import Host, HostError, ModelError, quote
from tenon_statement import Name, Statement

Connection = duckdb.DuckDBPyConnection

TABLES = "select database_name, schema_name, table_name from duckdb_tables()"
VIEWS = "select database_name, schema_name, view_name from duckdb_views() where not internal"
RELATIONS = f"{TABLES} union all {VIEWS}"
SCHEMAS = "select database_name, schema_name from duckdb_schemas() where database_name not in ('system', 'temp')"
QUERY_WORDS = ("select", "with", "from", "values", "table", "describe", "show", "summarize", "unpivot")
# A query that uses one of these would succeed here, with an answer about the wrong database.
ABOUT_THE_DATABASE = {"show", "information_schema", "pg_catalog", "sqlite_master", "getvariable"} | {
    f"duckdb_{things}" for things in ("databases", "schemas", "tables", "views", "columns", "constraints", "indexes")
}


def lowered(rows: list[Any]) -> dict[Name, Name]:
    return {tuple(part.lower() for part in row): tuple(row) for row in rows}


def listed(connection: Connection, query: str) -> dict[Name, Name]:
    # From DuckDB 2 on, `sql` would refuse to run while the model has rows left to fetch.
    return lowered(connection.execute(query).fetchall())


class Mirror:
    """Runs a model's statement here or in the adapter, and copies what it needs to where it runs."""

    def __init__(self, host: Host, database: str, schema: str) -> None:
        self._host, self._database, self._schema = host, database.lower(), schema.lower()
        self._listings: dict[str, dict[Name, Name]] = {}
        # The views here that stand for the adapter's relations.
        self._copies: set[Name] = set()
        # The tables that the model may overwrite in the adapter.
        self._replaced: set[Name] = set()
        self._databases = {self._database}
        self._has_own_settings = False

    def _listing(self, query: str) -> dict[Name, Name]:
        if query not in self._listings:
            self._listings[query] = lowered(self._host.run(query))
        return self._listings[query]

    def _meanings(self, name: Name) -> list[Name]:
        if len(name) == 1:
            return [("temp", "main", *name), (self._database, self._schema, *name)]
        return [(self._database, *name), (name[0], "main", name[1])] if len(name) == 2 else [name]

    def in_adapter(self, name: Name) -> Name | None:
        return next((full for full in self._meanings(name) if full in self._listing(RELATIONS)), None)

    def _own(self, connection: Connection, names: list[Name]) -> bool:
        """Tells whether any of the names is a table or view that the model made here."""
        own = listed(connection, RELATIONS)
        return any(full in own and full not in self._copies for name in names for full in self._meanings(name))

    def run(self, connection: Connection, statement: Statement, bound: bool, call: Callable[[str], Any]) -> Any:
        """Runs a statement, which has parameters if it is bound. `call` runs SQL here."""
        self._has_own_settings |= statement.starts_with("set", "use")
        if write := statement.write():
            verb, target = write
            if verb in ("create table", "create or replace table"):
                self._make_way(connection, target, replace="replace" in verb)
            elif not self._own(connection, [target]) and not self._is_attached_here(connection, target):
                self._write_in_adapter(connection, statement, target, bound)
                return None
        movable = statement.starts_with(*QUERY_WORDS) and not bound
        if movable and statement.mentions(ABOUT_THE_DATABASE) and (rows := self._query_adapter(connection, statement)):
            return call(rows)
        while True:
            try:
                return call(statement.sql)
            except (duckdb.CatalogException, duckdb.BinderException) as error:
                if movable and not self._has_own_settings and (rows := self._query_adapter(connection, statement)):
                    return call(rows)
                movable = False
                if not self._copy_missing(connection, statement, str(error).lower().partition("\n")[0]):
                    raise

    def _is_attached_here(self, connection: Connection, name: Name) -> bool:
        attached = listed(connection, "select database_name from duckdb_databases()")
        return len(name) > 1 and name[:1] in attached and name[0] not in self._databases

    def _query_adapter(self, connection: Connection, statement: Statement) -> str | None:
        """Fetches a query's result in place of all the tables that it reads, if the adapter has them all."""
        if self._own(connection, statement.names):
            return None
        try:
            columns = transfer.describe(self._host, statement.sql)
        except HostError:
            return None
        return transfer.fetch(self._host, statement.sql, columns)

    def _copy_missing(self, connection: Connection, statement: Statement, complaint: str) -> bool:
        for name in statement.names:
            full = self.in_adapter(name) if name[0] in complaint or name[-1] in complaint else None
            if full and full not in self._copies and not self._own(connection, [full]):
                self._copy(connection, full)
                return True
        return False

    def _copy(self, connection: Connection, full: Name) -> None:
        name = quote(*self._listing(RELATIONS)[full])
        rows = transfer.fetch(self._host, f"select * from {name}")
        self._make_schema(connection, full[:2])
        connection.execute(f"create {'temp' * (full[0] == 'temp')} view {name} as {rows}")
        self._copies.add(full)

    def _make_schema(self, connection: Connection, schema: Name) -> None:
        if stored := self._listing(SCHEMAS).get(schema):
            connection.execute(f"attach if not exists ':memory:' as {quote(stored[0])}")
            connection.execute(f"create schema if not exists {quote(*stored)}")
            self._databases.add(schema[0])

    def _forget_copies(self, connection: Connection, names: set[Name]) -> None:
        for full in names & self._copies:
            connection.execute(f"drop view if exists {quote(*full)}")
            self._copies.remove(full)

    def _make_way(self, connection: Connection, table: Name, replace: bool) -> None:
        meanings = self._meanings(table)
        self._forget_copies(connection, set(meanings))
        for full in meanings:
            self._make_schema(connection, full[:2])
        if replace:
            self._replaced.update(meanings)

    def _write_in_adapter(self, connection: Connection, statement: Statement, target: Name, bound: bool) -> None:
        hint = "return the rows from the model, or write them from a post-hook"
        if bound or self._own(connection, statement.names):
            raise ModelError("a write to a table of the database cannot use parameters or the model's own tables", hint)
        try:
            self._host.run(statement.sql)
        except HostError as error:
            if error.code != "Catalog":
                raise transfer.as_duckdb_error(error) from None
            note = f"A write to a table of the database cannot read Python's frames or functions: {hint}."
            raise duckdb.CatalogException(f"{error}\n{note}") from None
        self._listings.clear()
        # The model may hold a relation that reads a copy, so a stale one is made again at once.
        stale = self._copies & {*self._meanings(target), *self._listing(VIEWS)}
        self._forget_copies(connection, stale)
        for full in stale & self._listing(RELATIONS).keys():
            self._copy(connection, full)

    def keep_tables(self, connection: Connection) -> None:
        """Gives the adapter the lasting tables that the model made."""
        for full, stored in listed(connection, TABLES).items():
            if full[0] in self._databases:
                rows = transfer.send(self._host, connection.sql(f"select * from {quote(*stored)}"))
                self._host.run(f"create {'or replace' * (full in self._replaced)} table {quote(*stored)} as {rows}")
