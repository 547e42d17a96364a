"""delta-rs must read every Delta table that tenon writes, and tenon every one that delta-rs writes."""

import datetime as dt
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake

# Each column's SQL, with the Arrow type and the value that it must come to.
COLUMNS = {
    "flag": ("true", pa.bool_(), True),
    "small": ("2::smallint", pa.int16(), 2),
    "big": ("9223372036854775807", pa.int64(), 2**63 - 1),
    "ratio": ("0.1::double", pa.float64(), 0.1),
    "price": ("-1.25::decimal(9,2)", pa.decimal128(9, 2), Decimal("-1.25")),
    "wide": (
        "12345678901234567890123.678::decimal(38,3)",
        pa.decimal128(38, 3),
        Decimal("12345678901234567890123.678"),
    ),
    "the text": ("'x=y:z /%2F+é'", pa.string(), "x=y:z /%2F+é"),
    "day": ("date '2024-02-29'", pa.date32(), dt.date(2024, 2, 29)),
    "zoned": (
        "timestamptz '2024-01-02 03:04:05.678901+02'",
        pa.timestamp("us", "UTC"),
        dt.datetime(2024, 1, 2, 1, 4, 5, 678901, dt.UTC),
    ),
    "zoneless": (
        "timestamp '1969-12-31 23:59:59.999999'",
        pa.timestamp("us"),
        dt.datetime.fromisoformat("1969-12-31 23:59:59.999999"),
    ),
    "bytes": ("unhex('00ff')", pa.binary(), b"\x00\xff"),
    "numbers": ("[1::bigint, null]", pa.list_(pa.int64()), [1, None]),
    "record": ("struct_pack(a := ['b'])", pa.struct({"a": pa.list_(pa.string())}), {"a": ["b"]}),
    "lookup": ("map(['k'], [1::bigint])", pa.map_(pa.string(), pa.int64()), [("k", 1)]),
}
PARTITIONS = ["flag", "big", "the text", "day", "zoned", "zoneless"]
ROWS = [{"id": 1} | {name: column[2] for name, column in COLUMNS.items()}, {"id": 2} | dict.fromkeys(COLUMNS)]
SCHEMA = pa.schema({"id": pa.int64()} | {name: column[1] for name, column in COLUMNS.items()})
SQL = "select 1::bigint as id, {} union all by name select 2::bigint as id".format(
    ", ".join(f'{column[0]} as "{name}"' for name, column in COLUMNS.items())
)


class Tables:
    def __init__(self, project):
        self.project = project

    def path(self, name):
        return self.project.folder / "lake/main" / name

    def run(self, name, sql, code=0, **config):
        config = {"materialized": "table"} | config
        self.project.write({f"models/{name}.sql": f"{{{{ config({config!r}) }}}}\n{sql}"})
        return self.project.run("run", "-s", name, code=code)

    def read_by_tenon(self, name, where="true"):
        sources = {"sources": [{"name": "main", "tables": [{"name": name}]}]}
        self.project.write({"models/sources.yml": json.dumps(sources)})
        self.run("copy", f"select * from {{{{ source('main', '{name}') }}}} where {where}", file_format="parquet")
        return rows(pq.read_table(self.path("copy.parquet")))

    def read_by_delta_rs(self, name, where="true"):
        query = QueryBuilder().register("t", DeltaTable(self.path(name))).execute(f"select * from t where {where}")
        return rows(pa.table(query.read_all()))


def rows(table):
    return sorted(table.to_pylist(), key=lambda row: row["id"])


@pytest.fixture
def tables(lake):
    return Tables(lake)


@pytest.mark.parametrize("partition_by", [[], PARTITIONS])
def test_delta_rs_reads_every_type(tables, partition_by):
    tables.run("ours", SQL, partition_by=partition_by)
    assert tables.read_by_delta_rs("ours") == ROWS
    table = DeltaTable(tables.path("ours"))
    assert table.metadata().partition_columns == partition_by
    assert pa.schema(table.schema().to_arrow()).types == SCHEMA.types


@pytest.mark.parametrize("partition_by", [None, PARTITIONS])
def test_tenon_reads_every_type(tables, partition_by):
    write_deltalake(tables.path("theirs"), pa.Table.from_pylist(ROWS, SCHEMA), partition_by=partition_by)
    assert tables.read_by_tenon("theirs") == ROWS


def test_neither_ones_statistics_hide_a_row_from_the_other(tables):
    plain = {name: column for name, column in COLUMNS.items() if name not in ("bytes", "numbers", "record", "lookup")}
    tables.run("ours", SQL)
    for name, (_, kind, value) in plain.items():
        literal = value if isinstance(value, int) else f"'{value}'"
        assert tables.read_by_delta_rs("ours", f'"{name}" = {literal}') == ROWS[:1], kind
    write_deltalake(tables.path("theirs"), pa.Table.from_pylist(ROWS, SCHEMA))
    where = " and ".join(f'"{name}" = {column[0]}' for name, column in plain.items())
    assert tables.read_by_tenon("theirs", where) == ROWS[:1]


def test_a_filter_finds_nan_beyond_the_bounds(tables):
    write_deltalake(tables.path("theirs"), pa.table({"id": [1, 2], "ratio": [1.0, float("nan")]}))
    assert [row["id"] for row in tables.read_by_tenon("theirs", "ratio > 5")] == [2]


def test_they_take_turns_on_one_table(tables):
    path, expected = tables.path("shared"), {}

    def batch(step):
        return [{"id": key, "part": key % 2, "step": step} for key in (step, step + 1, step + 2)]

    write_deltalake(
        path, pa.Table.from_pylist(batch(0)), partition_by="part", configuration={"delta.checkpointInterval": "2"}
    )
    expected.update({row["id"]: row for row in batch(0)})
    for step in range(1, 8):
        if step in (1, 2, 5, 6):
            sql = f"select range as id, range % 2 as part, {step}::bigint as step from range({step}, {step + 3})"
            tables.run("shared", sql, materialized="incremental", unique_key="id", partition_by="part")
        else:
            merge = DeltaTable(path).merge(pa.Table.from_pylist(batch(step)), "s.id = t.id", "s", "t")
            merge.when_matched_update_all().when_not_matched_insert_all().execute()
            DeltaTable(path).create_checkpoint()
        expected.update({row["id"]: row for row in batch(step)})
        # Each must now start from the other's checkpoint.
        newest = max((file.name for file in path.glob("_delta_log/*.checkpoint.parquet")), default="")
        for file in path.glob("_delta_log/0*"):
            if file.name < newest:
                file.unlink()
        assert tables.read_by_delta_rs("shared") == tables.read_by_tenon("shared") == list(expected.values())
    assert DeltaTable(path).version() == 7


def test_a_new_column_upgrades_the_protocol(tables):
    config = {"materialized": "incremental", "on_schema_change": "append_new_columns"}
    tables.run("growing", "select 1 as id", **config)
    assert DeltaTable(tables.path("growing")).protocol().min_reader_version == 1
    tables.run("growing", f"select 2 as id, {COLUMNS['zoneless'][0]} as seen", **config)
    assert DeltaTable(tables.path("growing")).protocol().reader_features == ["timestampNtz"]
    DeltaTable(tables.path("growing")).delete("id = 1")
    assert tables.read_by_delta_rs("growing") == [{"id": 2, "seen": COLUMNS["zoneless"][2]}]


@pytest.mark.parametrize(
    ("configuration", "feature"),
    [
        ({"delta.enableChangeDataFeed": "true"}, "changeDataFeed"),
        ({"delta.columnMapping.mode": "name"}, "columnMapping"),
    ],
)
def test_a_table_that_tenon_cannot_write_is_still_read(tables, configuration, feature):
    write_deltalake(tables.path("theirs"), pa.Table.from_pylist(ROWS, SCHEMA), configuration=configuration)
    assert tables.read_by_tenon("theirs") == ROWS
    assert feature in tables.run("theirs", SQL, code=1, materialized="incremental")
    assert DeltaTable(tables.path("theirs")).version() == 0
