"""Moves rows between the adapter's DuckDB and the worker's, with their types."""

from __future__ import annotations

import re

import duckdb
from tenon_host import Host, HostError, literal, quote

Columns = list[tuple[str, str]]

# In a type's text: an enum's label, a field's quoted name, or a type with no parameters.
TYPE_PART = re.compile(r"""'(?:[^']|'')*'|(?:"NULL"|TIME WITH TIME ZONE|\w+)(?=[,)\[]|$)|"(?:[^"]|"")*\"""")
# Parquet would round these or drop a part of them, so they travel as text.
SENT_AS_TEXT = ("HUGEINT", "UHUGEINT", "BIGNUM", "VARINT", "INTERVAL", "TIME WITH TIME ZONE", "BIT")


def retyped(type_text: str, old: tuple[str, ...], new: str) -> str:
    return TYPE_PART.sub(lambda part: new if part[0] in old else part[0], type_text)


def storable(columns: Columns) -> Columns:
    """Gives a column of bare nulls the type that a table would."""
    return [(name, retyped(type_text, ('"NULL"',), "INTEGER")) for name, type_text in columns]


def packing(columns: Columns) -> str:
    """Gives the select list that makes columns fit for Parquet."""
    return ", ".join(
        f"cast(#{place} as {retyped(type_text, SENT_AS_TEXT, 'VARCHAR')}) as c{place}"
        for place, (_, type_text) in enumerate(columns, 1)
    )


def unpacking(columns: Columns, files: list[str]) -> str:
    """Gives the query that undoes packing."""
    selected = ", ".join(
        f"cast(#{place} as {type_text}) as {quote(name)}" for place, (name, type_text) in enumerate(columns, 1)
    )
    return f"select {selected} from read_parquet([{', '.join(map(literal, files))}], hive_partitioning = false)"


def as_duckdb_error(error: HostError) -> Exception:
    """Gives the exception that a model would catch from a connection of its own."""
    kind: type[Exception] = getattr(duckdb, error.code.replace(" ", "") + "Exception", duckdb.Error)
    return kind(str(error))


def describe(host: Host, query: str) -> Columns:
    return storable([(row[0], row[1]) for row in host.run(f"describe select * from (\n{query}\n)")])


def fetch(host: Host, query: str, columns: Columns | None = None) -> str:
    """Runs a query in the adapter, and gives one that reads its rows here."""
    try:
        columns = columns or describe(host, query)
        return unpacking(columns, host.export(f"select {packing(columns)} from (\n{query}\n)"))
    except HostError as error:
        raise as_duckdb_error(error) from None


def send(host: Host, relation: duckdb.DuckDBPyRelation) -> str:
    """Runs a relation here, and gives a query that reads its rows in the adapter."""
    columns = storable([(name, str(relation.types[place])) for place, name in enumerate(relation.columns)])
    file = host.result_file()
    # A projection would count the columns of a join's two sides, and not those of its result.
    relation.query("tenon_rows", f"select {packing(columns)} from tenon_rows").write_parquet(file)
    return unpacking(columns, [file])
