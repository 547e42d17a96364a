"""pyiceberg, and dbt-polars through it, share Iceberg tables with tenon."""

import datetime
import decimal
import json
import os
import subprocess
import urllib.request
from pathlib import Path

import pyarrow as pa
import pytest
from conftest import Project
from pyiceberg.catalog import load_catalog

DBT_POLARS = Path(os.environ.get("DBT_POLARS_VENV", Path(__file__).parents[2] / ".tools/lake")) / "bin/dbt"

FILES = {
    "seeds/raw.csv": "id,area,amount\n1,a/b c=%2F,10\n2,é,20\n3,,30\n",
    "models/copied.sql": "{{ config(materialized='table', partition_by='area') }} select * from {{ ref('raw') }}",
    "models/merged.sql": """
        {{ config(materialized='incremental', unique_key='id', partition_by='area',
                  persist_docs={'relation': true, 'columns': true}) }}
        select * from {{ ref('raw') }}""",
    "models/appended.sql": "{{ config(materialized='incremental') }} select * from {{ ref('raw') }}",
    "models/docs.yml": "models: [{name: merged, description: Orders, columns: [{name: id, description: Key}]}]",
    "snapshots/history.sql": """
        {% snapshot history %}{{ config(unique_key='id', strategy='check', check_cols=['amount']) }}
        select * from {{ ref('raw') }}{% endsnapshot %}""",
}


def open_both(folder, kind):
    """A project and pyiceberg's view of its catalog."""
    if kind == "sql":
        keys = {"uri": "sqlite:///catalog.db", "warehouse": "file://lake"}
        absolute = {"uri": f"sqlite:///{folder}/shop/catalog.db", "warehouse": f"file://{folder}/shop/lake"}
    else:
        uri = os.environ["TENON_TEST_UNITY_HOST"] + "/api/2.1/unity-catalog/iceberg"
        keys = absolute = {"uri": uri, "warehouse": os.environ["TENON_TEST_UNITY_CATALOG"]}
    schema = "s" + os.urandom(4).hex()
    project = Project(
        folder, {"type": "polars", "catalog_type": "iceberg", "pyiceberg_type": kind, "schema": schema, **keys}
    )
    return project, lambda name: load_catalog("default", type=kind, **absolute).load_table((schema, name))


def rows(table, *columns):
    found = table.scan().to_arrow().to_pylist()
    return sorted((tuple(row[name] for name in columns) for row in found), key=repr)


def dbt_polars(project, *arguments):
    environment = {**os.environ, "DO_NOT_TRACK": "1", "TOKIO_WORKER_THREADS": "16"}
    command = [DBT_POLARS, *arguments, "--target-path", "other", "--profiles-dir", "."]
    done = subprocess.run(command, cwd=project.folder, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("kind", ["sql", "rest"])
def test_tenon_and_dbt_polars_take_turns(tmp_path, kind):
    project, load = open_both(tmp_path, kind)
    project.write(FILES)
    dbt_polars(project, "build")
    commits = len(load("merged").snapshots())
    project.write({"seeds/raw.csv": "id,area,amount\n1,a/b c=%2F,11\n3,,31\n4,é,40\n"})
    # A table that tenon makes, for dbt-polars to continue.
    project.write({"models/later.sql": FILES["models/merged.sql"]})
    project.run("build")
    assert len(load("merged").snapshots()) == commits + 1
    assert rows(load("copied"), "id", "area") == [(1, "a/b c=%2F"), (3, None), (4, "é")]
    assert rows(load("merged"), "id", "amount") == [(1, 11), (2, 20), (3, 31), (4, 40)]
    assert load("later").scan(row_filter="area = 'é'").to_arrow()["id"].to_pylist() == [4]

    project.write({"seeds/raw.csv": "id,area,amount\n1,é,12\n4,é,40\n5,,50\n"})
    dbt_polars(project, "build")
    wanted = {
        "merged": [(1, 12), (2, 20), (3, 31), (4, 40), (5, 50)],
        "later": [(1, 12), (3, 31), (4, 40), (5, 50)],
        "appended": [(1, 10), (1, 11), (1, 12), (2, 20), (3, 30), (3, 31), (4, 40), (4, 40), (5, 50)],
        "history": [(1, 10), (1, 11), (1, 12), (2, 20), (3, 30), (3, 31), (4, 40), (5, 50)],
    }
    for name, pairs in wanted.items():
        assert rows(load(name), "id", "amount") == pairs
        assert project.rows(f"select id, amount from {{{{ ref('{name}') }}}} order by all") == pairs
    still_open = [row[:2] for row in rows(load("history"), "id", "amount", "dbt_valid_to") if row[2] is None]
    assert still_open == wanted["merged"]


@pytest.mark.parametrize("kind", ["sql", "rest"])
def test_pyiceberg_reads_types_comments_and_changed_shapes(tmp_path, kind):
    project, load = open_both(tmp_path, kind)
    typed = """
        select true as a, 1::smallint as b, 9223372036854775807 as c, 0.1::double as d, 12.34::decimal(20, 2) as e,
            'é' as f, '\\x00\\xff'::blob as g, date '1969-12-31' as h, timestamp '2024-01-02 03:04:05.678901' as i,
            timestamptz '2024-01-02 03:04:05+01' as j, [1, null] as k, {'x': 'y'} as l, map {'m': 1} as m"""
    moment = datetime.datetime(2024, 1, 2, 3, 4, 5, 678901)
    values = (
        *(True, 1, 2**63 - 1, 0.1, decimal.Decimal("12.34"), "é", b"\x00\xff", datetime.date(1969, 12, 31), moment),
        *(moment.replace(hour=2, microsecond=0, tzinfo=datetime.UTC), [1, None], {"x": "y"}, [("m", 1)]),
    )
    config = "{{ config(materialized='table', partition_by=%s, persist_docs={'relation': true, 'columns': true}) }}"
    project.write(
        {
            "models/typed.sql": config % json.dumps(list("abefhij")) + typed,
            "models/docs.yml": "models: [{name: typed, description: All, columns: [{name: c, description: Big}]}]",
        }
    )
    for _ in range(2):
        project.run("run")
        assert rows(load("typed"), *"abcdefghijklm") == [values]
    table = load("typed")
    assert (table.properties["comment"], table.schema().find_field("c").doc) == ("All", "Big")
    assert table.scan(row_filter="h = '1969-12-31' and e = 12.34 and c > 0").to_arrow().num_rows == 1

    project.write({"models/typed.sql": config % "['c', '1 é']" + "select 'text' as c, 2 as \"1 é\""})
    project.run("run")
    assert load("typed").scan(row_filter="c = 'text'").to_arrow().to_pylist() == [{"c": "text", "1 é": 2}]


def test_tenon_continues_a_table_that_pyiceberg_changed(tmp_path):
    project, load = open_both(tmp_path, "sql")
    project.write({"models/orders.sql": "{{ config(materialized='table') }} select 1::bigint as id, 'a' as old"})
    project.run("run")
    table = load("orders")
    table.update_schema().rename_column("old", "label").commit()
    table.append(pa.table({"id": [2, 3], "label": ["b", "c"]}))
    table.delete("id = 3")
    merging = "{{ config(materialized='incremental', unique_key='id') }} select 1::bigint as id, 'x' as label"
    project.write({"models/orders.sql": merging})
    assert project.rows("select * from {{ ref('orders') }} order by id") == [(1, "a"), (2, "b")]
    project.run("run")
    assert rows(load("orders"), "id", "label") == [(1, "x"), (2, "b")]


def test_a_table_in_unity_catalog_changes_format(tmp_path):
    keys = {"host": os.environ["TENON_TEST_UNITY_HOST"], "catalog_name": os.environ["TENON_TEST_UNITY_CATALOG"]}
    schema = "s" + os.urandom(4).hex()
    project = Project(
        tmp_path, {"type": "polars", "catalog_type": "databricks", "schema": schema, "token": "dummy-token", **keys}
    )
    address = f"{keys['host']}/api/2.1/unity-catalog/tables/{keys['catalog_name']}.{schema}.orders"
    for turn, table_format in enumerate(["delta", "iceberg", "delta"]):
        config = f"{{{{ config(materialized='incremental', table_format='{table_format}') }}}}"
        project.write({"models/orders.sql": f"{config} select {turn} as id, [{{'a': 1.5}}] as nested"})
        if turn > 0:
            assert "--full-refresh" in project.run("run", code=1)
        project.run("run", "--full-refresh")
        project.run("run")
        assert project.rows("select id from {{ ref('orders') }}") == [(turn,), (turn,)]
        with urllib.request.urlopen(address) as reply:
            assert json.load(reply)["data_source_format"] == table_format.upper()
