"""What a Python model can do with DuckDB's relations and session."""

import textwrap

ORDERS = "{{ config(materialized='table') }} select n as id, n * 10 as amount from range(1, 4) t(n)"


def model(body):
    return "def model(dbt, session):\n" + textwrap.indent(textwrap.dedent(body).strip(), "    ") + "\n"


def test_each_kind_of_result(duck):
    results = {
        "relation": "orders.filter('id > 0')",
        "joined": "orders.project('id').set_alias('ids').join(orders, 'id')",
        "pandas": "orders.df()",
        "arrow": "orders.to_arrow_table()",
        "reader": "orders.to_arrow_reader(2)",
        "polars": "orders.pl()",
        "lazy": "orders.pl().lazy()",
        "elsewhere": "__import__('duckdb').from_df(orders.df())",
    }
    duck.write({"models/orders.sql": ORDERS})
    duck.write({f"models/{k}.py": model(f"orders = dbt.ref('orders')\nreturn {v}") for k, v in results.items()})
    duck.run("run")
    everything = " union all ".join(f"select * from {name}" for name in results)
    assert duck.rows(f"select *, count(*) from ({everything}) group by all order by 1") == [
        (n, n * 10, len(results)) for n in (1, 2, 3)
    ]


def test_every_type_comes_back_as_it_left(duck):
    duck.write(
        {
            "models/typed.sql": """{{ config(materialized='table') }}
                select * exclude (large_enum), {'HUGEINT': hugeint, 'a "b", c': [interval]} as nested,
                  map {bit: uhugeint} as keyed, 'BIT)'::enum('BIT)', 'it''s') as label, '{"a":  1}'::json as "a b"
                from test_all_types() where bit is not null
                union all by name select null as bool""",
            "models/copied.py": model("return dbt.ref('typed')"),
        }
    )
    duck.run("run")
    assert duck.rows("select * from (describe copied)") == duck.rows("select * from (describe typed)")
    assert duck.rows("select columns(*)::varchar from copied") == duck.rows("select columns(*)::varchar from typed")


def test_the_session_names_tables_frames_and_macros(duck):
    duck.write(
        {
            "models/orders.sql": ORDERS,
            "models/other.sql": "{{ config(schema='side') }} select 2 as id",
            "lib/helpers.py": "def triple(n: int) -> int:\n    return 3 * n\n",
            "models/answers.py": model(
                """
                import pandas, helpers
                dbt.config(pre_hook="create or replace temp macro twice(n) as 2 * n")
                dbt.ref("orders"), dbt.ref("other")
                frame = pandas.DataFrame({"id": [1, 2]})
                orders = "a table outranks a variable"
                session.create_function("triple", helpers.triple)
                answers = [
                    session.sql("select sum(amount) from orders").fetchall()[0][0],
                    session.sql("select sum(amount) from frame join shop.main.orders using (id)").fetchall()[0][0],
                    session.execute("select triple(id) from main_side.other where id = ?", [2]).fetchall()[0][0],
                    session.sql("select twice(max(id)) from orders").fetchall()[0][0],
                    session.table("main_side.other").fetchall()[0][0],
                    session.cursor().sql("select ';'; select count(*) from orders").fetchall()[0][0],
                    session.sql("from information_schema.tables where table_name = 'other'").shape[0],
                    session.sql("select hour('2024-01-01 00:00:00+00'::timestamptz)").fetchall()[0][0],
                ]
                try:
                    session.sql("from missing")
                except __import__("duckdb").CatalogException:
                    answers.append(-1)
                return pandas.DataFrame({"answer": answers})
                """
            ),
        }
    )
    duck.run("run")
    assert [answer for (answer,) in duck.rows("select * from answers")] == [60, 30, 6, 6, 2, 3, 1, 9, -1]


def test_an_increment_reads_its_own_table_and_its_pre_hook(duck):
    duck.write(
        {
            "models/counter.py": model(
                """
                dbt.config(materialized="incremental", pre_hook="create or replace table step as select 5 as size")
                if not dbt.is_incremental:
                    return session.sql("select 0 as n")
                return session.sql(f"select max(n) + any_value(size) as n from {dbt.this}, step")
                """
            )
        }
    )
    for _ in range(3):
        duck.run("run")
    assert duck.rows("select * from counter order by 1") == [(0,), (5,), (10,)]


def test_what_the_session_writes_is_kept_only_with_the_model(duck):
    body = """
        import os
        frame = session.sql("select 1 as n").df()
        session.execute("create temp table passing as from frame")
        session.execute("create or replace table side as from passing")
        session.executemany("insert into side values (?)", [[2], [3]])
        session.execute("create table if not exists audit (runs integer)")
        counted = session.sql("select count(*) as n from audit, passing")
        session.execute("insert into audit values (1)")
        assert "FAIL" not in os.environ
        return counted
        """
    duck.write({"models/writer.py": model(body)})
    duck.run("run")
    duck.run("run")
    duck.environment["FAIL"] = "yes"
    duck.run("run", code=1)
    assert duck.rows("select (from writer) a, (select count(*) from audit) b, (select sum(n) from side) c") == [
        (2, 2, 6)
    ]

    duck.write(
        {
            "models/writer.py": model("session.execute('insert into audit values (?)', [1])\nreturn None"),
            "models/clash.py": model("session.execute('create table side as select 0')\nreturn session.table('side')"),
        }
    )
    duck.run("run", code=1)
    assert "cannot use parameters" in duck.results()["writer"]["message"]
    assert "already exists" in duck.results()["clash"]["message"]


def test_external_models_sources_and_config(duck):
    duck.write(
        {
            "raw.csv": "id\n4\n",
            "models/schema.yml": """
                sources: [{name: raw, tables: [{name: ids, meta: {external_location: raw.csv}}]}]
                models: [{name: out, config: {meta: {factor: 3}}}]
                """,
            "models/out.py": model(
                """
                dbt.config(materialized="external", location="out.parquet")
                factor = dbt.config.meta_get("factor")
                return dbt.source("raw", "ids").project(f"id * {factor} as id")
                """
            ),
            "tests/test_helpers.py": "def test_not_for_dbt():\n    pass\n",
        }
    )
    duck.run("build")
    assert duck.rows("select * from 'out.parquet'") == [(12,)]
