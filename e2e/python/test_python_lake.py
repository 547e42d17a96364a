"""What is particular to Python on the lake: Polars frames and Python tests."""

ORDERS = "{{ config(materialized='table') }} select n as id, n * 10 as amount from range(1, 4) t(n)"


def test_frames_and_their_types(lake):
    lake.write(
        {
            "models/made.py": """
                import datetime as dt, decimal
                def model(dbt, pl):
                    dbt.config(partition_by="kind")
                    moment = dt.datetime(2024, 1, 2, 3, 4, 5, 678901)
                    return pl.DataFrame({
                        "kind": pl.Series(["a", "b"], dtype=pl.Categorical),
                        "small": pl.Series([1, None], dtype=pl.Int8),
                        "price": [decimal.Decimal("1.25"), None], "at": [moment, None], "day": [moment.date(), None],
                        "zoned": [moment.replace(tzinfo=dt.timezone.utc), None], "items": [[{"n": 1}], []],
                        "raw": [b"\\0", None], "real": [float("inf"), 0.1],
                    })
                """,
            "models/checked.py": """
                import polars
                def model(dbt, session):
                    made = dbt.ref("made")
                    assert session is polars and isinstance(made, polars.LazyFrame)
                    first = made.filter(polars.col("kind") == "a").collect().row(0)
                    types = str(made.collect_schema().dtypes())
                    return polars.LazyFrame({"types": types, "row": " ".join(map(str, first))})
                """,
        }
    )
    lake.run("run")
    assert lake.rows("select * from {{ ref('checked') }}") == [
        (
            "[String, Int8, Decimal(precision=38, scale=2), Datetime(time_unit='us', time_zone=None), Date, "
            "Datetime(time_unit='us', time_zone='UTC'), List(Struct({'n': Int64})), Binary, Float64]",
            "a 1 1.25 2024-01-02 03:04:05.678901 2024-01-02 2024-01-02 03:04:05.678901+00:00 [{'n': 1}] b'\\x00' inf",
        )
    ]


def test_a_sum_from_sql_stays_whole(lake):
    lake.write(
        {
            "models/total.sql": "{{ config(materialized='ephemeral') }} select sum(9007199254740993) as n",
            "models/shown.py": "def model(dbt, pl):\n    return dbt.ref('total').cast(pl.String)\n",
        }
    )
    lake.run("run")
    assert lake.rows("select * from {{ ref('shown') }}") == [("9007199254740993",)]


def test_frames_that_no_table_can_hold(lake):
    returned = {
        "arrow": ("pl.DataFrame({'a': [1]}).to_arrow()", "must return a Polars LazyFrame or DataFrame"),
        "boolean": ("True", "the function returned bool"),
        "cased": ("pl.DataFrame({'a': [1], 'A': [2]})", "differ only in case"),
        "spans": ("pl.select(span=pl.duration(days=1))", "holds durations"),
        "late": ("pl.LazyFrame({'a': ['x']}).cast(pl.Int64)", "models/late.py:2"),
    }
    lake.write({f"models/{name}.py": f"def model(dbt, pl):\n    return {it}\n" for name, (it, _) in returned.items()})
    lake.run("run", code=1)
    for name, (_, told) in returned.items():
        assert told in lake.results()[name]["message"]


def test_python_tests(lake):
    bodies = {
        "clean": "return dbt.ref('orders').filter(pl.col('amount') < 0)",
        "dirty": "dbt.config(store_failures=True); return dbt.ref('orders').filter(pl.col('amount') > 10)",
        "mild": "dbt.config(error_if='> 5'); return dbt.ref('orders').collect()",
        "agreed": "return dbt.ref('orders').collect().height == 3",
        "denied": "dbt.config(error_if='> 5'); dbt.ref('orders'); return False",
        "broken": "return dbt.ref('orders').nothing()",
    }
    lake.write({"models/orders.sql": ORDERS})
    lake.write({f"tests/{name}.py": f"def test(dbt, pl):\n    {body}\n" for name, body in bodies.items()})
    lake.run("build", code=1)
    results = lake.results()
    assert [(results[name]["status"], results[name]["failures"]) for name in bodies] == [
        ("pass", 0),
        ("fail", 2),
        ("warn", 3),
        ("pass", 0),
        ("fail", 1),
        ("error", None),
    ]
    assert "tests/broken.py:2" in results["broken"]["message"]
    assert lake.rows("select id from main_dbt_test__audit.dirty order by 1") == [(2,), (3,)]

    lake.write({"tests/conftest.py": "import os\n"})
    assert "exactly one function named test" in lake.run("parse", code=2)


def test_a_plain_table_is_read_in_place(lake):
    lake.write(
        {
            "models/grown.sql": """{{ config(materialized='incremental', on_schema_change='append_new_columns') }}
                select 1 as id {{ var('more', '') }}""",
            "models/reader.py": """
                def model(dbt, pl):
                    grown = dbt.ref("grown")
                    in_place = "grown" in grown.explain()
                    return grown.select(pl.len(), width=len(grown.collect_schema()), in_place=in_place)
                """,
        }
    )
    seen = []
    for more in ("", "", ", 2 as extra"):
        lake.run("run", "--vars", f"more: '{more}'")
        seen += lake.rows("select * from {{ ref('reader') }}")
    assert seen == [(1, 1, True), (2, 1, True), (3, 2, False)]
