"""Python models go through the lifecycles of SQL ones, on each adapter that runs them."""

import os
import signal
import time

import pytest

SOURCE = "{{ config(materialized='table') }} select * from (values {{ var('rows') }}) v(id, name)"


def passing(config, ref="source"):
    return f"def model(dbt, session):\n    dbt.config({config})\n    return dbt.ref('{ref}')\n"


def with_rows(rows):
    return "--vars", f'rows: "{rows}"'


def test_strategies(project):
    keyed = "materialized='incremental', unique_key='id', incremental_strategy="
    project.write(
        {
            "models/source.sql": SOURCE.replace("var('rows')", "var('rows', '(0, null)')"),
            "models/replaced.py": passing("materialized='table'"),
            "models/appended.py": passing("materialized='incremental'"),
            "models/merged.py": passing(keyed + "'merge'"),
            "models/deleted.py": passing(keyed + "'delete+insert'"),
        }
    )
    project.run("run", *with_rows("(1, 'a'), (2, 'b')"))
    project.run("run", *with_rows("(2, 'c'), (3, 'd')"))

    def names(model):
        return "".join(name for (name,) in project.rows(f"select name from {{{{ ref('{model}') }}}} order by 1"))

    assert [names(model) for model in ("replaced", "appended", "merged", "deleted")] == ["cd", "abcd", "acd", "acd"]
    assert "def model(" in (project.folder / "target/run/shop/models/merged.py").read_text()
    project.run("run", "--full-refresh", "-s", "appended")
    assert names("appended") == "cd"


def test_schema_change_contract_and_docs(project):
    project.write(
        {
            "models/source.sql": "{{ config(materialized='table') }} select 1 as id",
            "models/grown.py": passing("materialized='incremental', on_schema_change='append_new_columns'"),
            "models/bound.py": passing("materialized='table'"),
            "models/schema.yml": """
                models:
                  - name: bound
                    description: Written in Python
                    config: {contract: {enforced: true}, persist_docs: {relation: true}}
                    columns: [{name: id, data_type: integer, constraints: [{type: not_null}]}]
                """,
        }
    )
    project.run("run")
    project.run("docs", "generate")
    assert "Written in Python" in (project.folder / "target/catalog.json").read_text()
    project.write({"models/source.sql": "{{ config(materialized='table') }} select 2 as id, 'x' as extra"})
    project.run("run", code=1)
    assert "contract" in project.results()["bound"]["message"]
    assert project.rows("select * from {{ ref('grown') }} order by 1") == [(1, None), (2, "x")]
    assert project.rows("select * from {{ ref('bound') }}") == [(1,)]


def test_a_batch_reads_only_its_own_rows(project):
    project.write(
        {
            "models/source.sql": """{{ config(materialized='table', event_time='seen') }}
                select timestamp '2024-01-01 12:00' + to_days(n::integer) as seen from range(3) t(n)""",
            "models/daily.py": passing(
                "materialized='incremental', incremental_strategy='microbatch', "
                "event_time='seen', batch_size='day', begin='2024-01-01'"
            ),
        }
    )
    for _ in range(2):
        project.run("run", "--event-time-start", "2024-01-01", "--event-time-end", "2024-01-04")
    assert project.rows("select count(*), count(distinct seen) from {{ ref('daily') }}") == [(3, 3)]


def test_ephemerals_of_either_language_read_each_other(project):
    project.write(
        {
            "models/first.sql": "{{ config(materialized='ephemeral') }} select 1 as n -- a comment",
            "models/second.py": passing("materialized='ephemeral'", "first"),
            "models/third.sql": "{{ config(materialized='ephemeral') }} select n + 1 as n from {{ ref('second') }}",
            "models/in_python.py": passing("materialized='table'", "third"),
            "models/in_sql.sql": "{{ config(materialized='table') }} select n * 10 as n from {{ ref('third') }}",
            "models/as_view.sql": "{{ config(materialized='view') }} select * from {{ ref('third') }}",
            "models/schema.yml": "models: [{name: second, columns: [{name: n, data_tests: [not_null]}]}]",
        }
    )
    project.run("build", code=1)
    results = project.results()
    assert results["not_null_second_n"]["status"] == "pass"
    assert "as_view cannot be kept as a view" in results["as_view"]["message"]
    assert project.rows("select * from {{ ref('in_python') }}, {{ ref('in_sql') }} s(m), {{ ref('second') }} e(o)") == [
        (2, 20, 1)
    ]
    assert '"n": 2' in project.run("show", "-s", "in_python", "--output", "json")


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("result = 1 / 0", ["models/kept.py:5", "ZeroDivisionError", "result = 1 / 0"]),
        ("import not_installed", ["models/kept.py:5", "No module named 'not_installed'", "install it for"]),
        ("result = [1]", ["models/kept.py:6", "the function returned list"]),
        ("result = None", ["models/kept.py:6", "the function returned None"]),
        ("os.abort()", ["models/kept.py", "Python ended before the model did", "line 5 in model"]),
    ],
)
def test_a_failure_is_told_and_keeps_the_old_rows(project, body, told):
    model = "\n\nimport os\ndef model(dbt, session):\n    {}\n    return result\n"
    project.write({"models/source.sql": "select 1 as id", "models/kept.py": model.format("result = dbt.ref('source')")})
    project.run("run")
    project.write({"models/kept.py": model.format(body)})
    output = project.run("run", code=1)
    for text in told:
        assert text in output
    assert "tenon_worker" not in project.results()["kept"]["message"]
    assert project.rows("select * from {{ ref('kept') }}") == [(1,)]


def is_running(pid):
    try:
        os.kill(pid, 0)
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().split()[2] != "Z"
    except (ProcessLookupError, FileNotFoundError):
        return False


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("ending", ["interrupt", "kill tenon", "kill the adapter"])
def test_the_worker_and_its_files_go_with_the_run(project, ending):
    project.write(
        {
            "models/slow.py": """
                import os, subprocess
                def model(dbt, session):
                    child = subprocess.Popen(["sleep", "600"])
                    print("pids", os.getppid(), os.getpid(), child.pid)
                    child.wait()
                    return None
                """
        }
    )
    tenon = project.start("run")
    adapter, *workers = map(int, next(line for line in tenon.stdout if "pids" in line).split()[-3:])
    os.kill(adapter if "adapter" in ending else tenon.pid, signal.SIGINT if ending == "interrupt" else signal.SIGKILL)
    tenon.communicate()
    assert tenon.returncode != 0
    wait_until(lambda: not any(map(is_running, workers)) and not list(project.temporary.glob("tenon-python*")))


def test_custom_materializations(project):
    materialization = """
        {%% materialization %s, default, supported_languages=['python'] %%}
          {%% call statement('main', language='python') %%}
            {{ %s }}
          {%% endcall %%}
          {{ adapter.commit() }}
          {{ return({'relations': [this.incorporate(type='table')]}) }}
        {%% endmaterialization %%}
        """
    project.write(
        {
            "macros/own.sql": materialization % ("named", "create_table_as(false, this, compiled_code, 'python')")
            + materialization % ("bare", "compiled_code"),
            "models/source.sql": "select 7 as id",
            "models/named.py": passing("materialized='named'"),
            "models/bare.py": passing("materialized='bare'"),
        }
    )
    project.run("run")
    assert project.rows("select * from {{ ref('named') }} union all select * from {{ ref('bare') }}") == [(7,), (7,)]


def test_conformance(project):
    assert "python/rows" in project.run("plugin", "test", "--only", "python")
