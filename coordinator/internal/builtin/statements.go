package builtin

import (
	"slices"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/scope"
	"tenon/coordinator/internal/table"
)

func statements() []macro {
	return file("macros/etc/statement.sql",
		native("statement", "name=None, fetch_result=False, auto_begin=True, language='sql'", statement),
		native("noop_statement", "name=None, message=None, code=None, rows_affected=None, res=None", noopStatement),
		native("run_query", "sql", runQuery, "statement"),
	)
}

// statementBody renders the body of a statement, and saves that of the main one under target/run.
func statementBody(c *scope.Context, call *scope.Call) (string, error) {
	code, err := call.Body()
	if err == nil && call.Text(0) == scope.MainResult {
		err = c.Write(code)
	}
	return code, err
}

func statement(c *scope.Context, call *scope.Call) (py.Value, error) {
	if !c.Executing() {
		return "", nil
	}
	code, err := statementBody(c, call)
	if err != nil {
		return nil, err
	}
	var response *scope.Response
	var rows *table.Table
	switch language := call.Text(3); language {
	case "sql":
		response, rows, err = c.Execute(code, scope.ExecuteOptions{Fetch: py.Truth(call.Args[1]), Begin: py.Truth(call.Args[2])})
	case "python":
		var answer py.Value
		answer, err = c.Call("submit_python_job", c.Model(), code)
		response = &scope.Response{Message: py.Str(answer)}
	default:
		err = mistake("the language of a statement must be 'sql' or 'python', not '%s'", language)
	}
	if err == nil && call.Args[0] != nil {
		c.StoreResult(call.Text(0), response, rows)
	}
	return "", err
}

func noopStatement(c *scope.Context, call *scope.Call) (py.Value, error) {
	if _, err := statementBody(c, call); err != nil || call.Args[0] == nil {
		return "", err
	}
	return c.Call("store_raw_result", call.Args...)
}

// body is the argument that stands for a `call` block around sql.
func body(sql string) py.Keyword {
	return py.Keyword{Name: "caller", Value: py.NewFunc("caller", func(py.Args) (py.Value, error) { return sql, nil })}
}

// runQuery goes through `statement`, which a project may have replaced.
func runQuery(c *scope.Context, call *scope.Call) (py.Value, error) {
	const name = "run_query_statement"
	_, err := c.CallWith("statement", py.Args{Positional: []py.Value{name}, Keywords: []py.Keyword{
		{Name: "fetch_result", Value: true},
		{Name: "auto_begin", Value: false},
		body(py.Str(call.Args[0])),
	}})
	switch result := c.Result(name); {
	case err != nil:
		return nil, err
	case result == nil:
		return py.Undefined{Name: "table", Reason: "run_query gives no table while the project is parsed; use its result inside {% if execute %}"}, nil
	case result.Table == nil:
		return table.Empty(), nil
	default:
		return result.Table, nil
	}
}

// queries are the macros that wrap a project's SQL in a query of the engine's.
func queries() []macro {
	return slices.Concat(
		file("macros/adapters/freshness.sql",
			dispatched(jinja("collect_freshness", "source, loaded_at_field, filter", fetch("collect_freshness", `
select max({{ loaded_at_field }}) as max_loaded_at, {{ current_timestamp() }} as snapshotted_at
from {{ source }}
{{ 'where ' ~ filter if filter }}
`))),
			dispatched(jinja("collect_freshness_custom_sql", "source, loaded_at_query", fetch("collect_freshness_custom_sql", `
select (
{{ loaded_at_query }}
) as max_loaded_at, {{ current_timestamp() }} as snapshotted_at
`)))),
		file("macros/adapters/show.sql",
			jinja("get_show_sql", "compiled_code, sql_header, limit", "{{ sql_header or '' }}\n{{ get_limit_subquery_sql(compiled_code, limit) }}\n"),
			jinja("get_limit_subquery_sql", "sql, limit", `{{ adapter.dispatch('get_limit_sql', 'dbt')(sql, limit) }}`),
			jinja("default__get_limit_sql", "sql, limit", "\n{{ sql }}\n{{ '' if limit is none else 'limit ' ~ limit }}")),
		file("macros/adapters/validate_sql.sql",
			dispatched(jinja("validate_sql", "sql", fetch("validate_sql", "explain {{ sql }}")))),
	)
}

// fetch is the body of a macro that runs a query and returns its stored result.
func fetch(name, query string) string {
	return "{% call statement('" + name + "', true, false) %}" + query + "{% endcall %}{{ return(load_result('" + name + "')) }}"
}
