"""Models whose session is a DuckDB connection.

Only one process can open a DuckDB file, and that is the adapter. The session is a database in
memory, which reads and writes the adapter's through a Mirror.
"""

from __future__ import annotations

import sys
from functools import partial
from typing import Any

import duckdb
import tenon_transfer as transfer
from tenon_host import Host, ModelError, literal, quote, type_name
from tenon_mirror import Connection, Mirror
from tenon_statement import Statement, split

CALL = compile("__tenon_call()", __file__, "eval")


class Runtime:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._loaded: dict[str, str] = {}
        [[database, schema, zone]] = host.run(
            "select current_database(), current_schema(), current_setting('TimeZone')"
        )
        options = host.job.options
        self._connection = duckdb.connect(config=options["config"] | {"temp_directory": host.job.scratch})
        self._connection.execute(f"attach if not exists ':memory:' as {quote(database)}")
        self._connection.execute(f"create schema if not exists {quote(database, schema)}")
        apply(self._connection, options["database"])
        place = f"use {quote(database, schema)}; set TimeZone = {literal(zone)}"
        self._settings = [*options["connection"], {"what": "take on the time zone " + zone, "sql": place}]
        apply(self._connection, self._settings)
        self._mirror = Mirror(host, database, schema)
        self.session = Session(self._connection, self._mirror, self._settings)

    def load(self, name: str) -> duckdb.DuckDBPyRelation:
        if name not in self._loaded:
            self._loaded[name] = transfer.fetch(self._host, self._host.select_from(name))
        return self._connection.sql(self._loaded[name])

    def save(self, result: object) -> str:
        if not isinstance(result, duckdb.DuckDBPyRelation):
            # The result may be a stream of batches that is still reading from the session.
            cursor = self.session.cursor()
            try:
                result = cursor.register("tenon_result", result).sql("select * from tenon_result")
            except duckdb.InvalidInputException as error:
                if "not suitable for replacement scans" not in str(error) and "could not be registered" not in str(
                    error
                ):
                    raise
                raise ModelError(
                    f"the function returned {type_name(result)}, which DuckDB cannot make a table of",
                    "return a DuckDB relation, a pandas or Polars frame, or an Arrow table or reader",
                ) from None
        rows = transfer.send(self._host, result)
        self._mirror.keep_tables(self._connection)
        return rows

    def close(self) -> None:
        self._connection.close()


def apply(connection: Connection, steps: list[dict[str, str]]) -> None:
    for step in steps:
        try:
            connection.execute(step["sql"])
        except duckdb.Error as error:
            # Later lines quote the statement, which may hold a secret.
            cause = str(error).partition("\n")[0]
            raise ModelError(f"Python's DuckDB {duckdb.__version__} could not {step['what']}: {cause}") from None


class Session:
    """A connection whose SQL can also name the adapter's tables."""

    def __init__(self, connection: Connection, mirror: Mirror, settings: list[dict[str, str]]) -> None:
        self._connection, self._mirror, self._settings = connection, mirror, settings

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def cursor(self) -> Session:
        cursor = self._connection.cursor()
        apply(cursor, self._settings)
        return Session(cursor, self._mirror, self._settings)

    duplicate = cursor

    def sql(self, query: object, **options: Any) -> Any:
        return self._run(partial(self._connection.sql, **options), query, bool(options.get("params")))

    query = from_query = sql

    def execute(self, query: object, parameters: object = None) -> Session:
        self._run(partial(self._connection.execute, parameters=parameters), query, bool(parameters))
        return self

    def executemany(self, query: object, parameters: object = None) -> Session:
        self._run(partial(self._connection.executemany, parameters=parameters), query, True)
        return self

    def table(self, table_name: str) -> Any:
        try:
            return self._connection.table(table_name)
        except (duckdb.CatalogException, duckdb.BinderException):
            return self._run(self._connection.sql, f"select * from {table_name}", False)

    view = table

    def _run(self, method: Any, script: object, bound: bool) -> Any:
        caller = sys._getframe(2)
        variables = {**caller.f_globals, **caller.f_locals}
        *earlier, last = split(script if isinstance(script, str) else getattr(script, "query", ""))
        for statement in earlier:
            if unfinished := self._run_one(self._connection.execute, statement, False, variables):
                unfinished.fetchall()
        return self._run_one(method, last, bound, variables)

    def _run_one(self, method: Any, statement: Statement, bound: bool, variables: dict[str, Any]) -> Any:
        # DuckDB reads the variables of the frame that calls it as tables, unless it has a table of that name.
        named = {name[0] for name in statement.names if len(name) == 1}
        visible = {
            name: value
            for name, value in variables.items()
            if name.lower() in named and not self._mirror.in_adapter((name.lower(),))
        }

        def call(sql: str) -> Any:
            return eval(CALL, {**visible, "__tenon_call": partial(method, sql)})

        return self._mirror.run(self._connection, statement, bound, call)
