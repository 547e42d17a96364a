package scope

import (
	"strings"
	"unicode"

	"tenon/coordinator/internal/adapter"
	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/table"
	"tenon/sdk/adapterv1"
)

// MainResult names the stored result that stands for the node, and that can be loaded more than once.
const MainResult = "main"

// Response is the warehouse's word on a statement: dbt's AdapterResponse.
type Response struct {
	Message string
	// Code and RowsAffected are nil when unknown. Macros may store any value in them.
	Code, RowsAffected py.Value
}

// ResponseOf returns the response to an operation.
func ResponseOf(result *adapterv1.Result) *Response {
	response := &Response{Message: result.GetStatus()}
	// The code of "INSERT 0 12" is "INSERT".
	if code := strings.TrimRightFunc(response.Message, func(r rune) bool { return r == ' ' || unicode.IsDigit(r) }); code != "" {
		response.Code = code
	}
	if result != nil && result.RowsAffected != nil {
		response.RowsAffected = result.GetRowsAffected()
	}
	return response
}

// Dict returns the response as run_results.json shows it, without the fields that are null.
func (r *Response) Dict() *py.Dict {
	dict := py.DictOf("_message", r.Message)
	if r.Code != nil {
		dict.Set("code", r.Code)
	}
	if r.RowsAffected != nil {
		dict.Set("rows_affected", r.RowsAffected)
	}
	return dict
}

// TypeName implements py.Object.
func (*Response) TypeName() string { return "AdapterResponse" }

func (r *Response) String() string { return r.Message }

// Attr implements py.HasAttrs.
func (r *Response) Attr(name string) (py.Value, bool) {
	switch name {
	case "_message":
		return r.Message, true
	case "code":
		return r.Code, true
	case "rows_affected":
		return r.RowsAffected, true
	case "query_id":
		return nil, true
	case "to_dict":
		return constant(name, r.Dict()), true
	}
	return nil, false
}

// Result is what a statement left for load_result.
type Result struct {
	Response *Response
	// Table is nil if no rows were fetched.
	Table *table.Table

	// given is the response as a macro stored it, if it was no Response.
	given  py.Value
	loaded bool
}

// StoreResult keeps a statement's outcome under a name. rows may be nil.
func (c *Context) StoreResult(name string, response *Response, rows *table.Table) {
	if c.results == nil {
		c.results = map[string]*Result{}
	}
	c.results[name] = &Result{Response: response, Table: rows}
}

// Result returns what is stored under a name, or nil.
func (c *Context) Result(name string) *Result { return c.results[name] }

// Value returns the result as load_result gives it.
func (r *Result) Value() py.Value {
	rows := orEmpty(r.Table)
	response := r.given
	if response == nil {
		response = r.Response
	}
	return py.DictOf("response", response, "data", rows.Matrix(), "table", rows)
}

func orEmpty(rows *table.Table) *table.Table {
	if rows == nil {
		return table.Empty()
	}
	return rows
}

// ExecuteOptions are the choices of one statement.
type ExecuteOptions struct {
	// Begin opens a transaction first, unless one is open.
	Begin bool
	Fetch bool
	// Limit bounds the rows that are fetched. Zero means all.
	Limit    int64
	Bindings []py.Value
}

// Connected returns the session, or an error if the warehouse is out of reach.
func (c *Context) Connected() (*adapter.Session, error) {
	if c.Session == nil {
		return nil, diag.New(diag.Runtime, diag.Pos{}, "%s needs to query the warehouse, but this command has no connection", c.owner()).
			WithHint("leave out --no-introspect, or guard the query with {%% if execute %%}")
	}
	return c.Session, nil
}

// Do sends one operation, after whatever is queued.
func (c *Context) Do(operation adapter.Operation) (*adapter.Result, error) {
	session, err := c.Connected()
	if err != nil {
		return nil, err
	}
	return session.Do(operation)
}

// Execute runs a project's SQL. The table is nil unless rows are fetched.
func (c *Context) Execute(sql string, options ExecuteOptions) (*Response, *table.Table, error) {
	session, err := c.Connected()
	if err != nil {
		return nil, nil, err
	}
	operation := &adapterv1.Execute{Sql: sql, Fetch: options.Fetch, Limit: max(options.Limit, 0)}
	for _, binding := range options.Bindings {
		value, err := adapter.ToValue(binding)
		if err != nil {
			return nil, nil, err
		}
		operation.Bindings = append(operation.Bindings, value)
	}
	if options.Begin || c.Transactional {
		session.Begin()
	}
	result, err := session.Do(operation)
	if err != nil {
		return nil, nil, err
	}
	if !options.Fetch {
		return ResponseOf(result.Result), nil, nil
	}
	rows, err := TableOf(result)
	return ResponseOf(result.Result), rows, err
}

// TableOf returns the rows that an operation fetched.
func TableOf(result *adapter.Result) (*table.Table, error) {
	names := make([]string, len(result.GetColumns()))
	for i, column := range result.GetColumns() {
		names[i] = column.GetName()
	}
	return table.FromBatches(names, result.Batches)
}

// functions are the context's functions that work on statements and their results.
func functions() []Method {
	return []Method{
		{Name: "render", Params: "string", Func: func(c *Context, call *Call) (py.Value, error) {
			if call.Args[0] == nil {
				return "None", nil
			}
			return c.renderAgain(call.Text(0))
		}},
		{Name: "write", Params: "payload", Func: func(c *Context, call *Call) (py.Value, error) { return "", c.Write(call.Text(0)) }},
		{Name: "load_result", Params: "name", Func: loadResult},
		{Name: "store_result", Params: "name, response, agate_table=none", Func: func(c *Context, call *Call) (py.Value, error) {
			response, typed := call.Args[1].(*Response)
			if !typed {
				response = &Response{Message: call.Text(1)}
			}
			err := c.storeFromJinja(call, response, 2)
			if !typed && err == nil {
				c.results[call.Text(0)].given = call.Args[1]
			}
			return "", err
		}},
		{Name: "store_raw_result", Params: "name, message=none, code=none, rows_affected=none, agate_table=none", Func: func(c *Context, call *Call) (py.Value, error) {
			return "", c.storeFromJinja(call, &Response{Message: call.Text(1), Code: call.Args[2], RowsAffected: call.Args[3]}, 4)
		}},
	}
}

// storeFromJinja stores a response under the call's first argument, with the table that another may hold.
func (c *Context) storeFromJinja(call *Call, response *Response, tableAt int) (err error) {
	var rows *table.Table
	if call.Args[tableAt] != nil {
		if rows, err = Arg[*table.Table](call, tableAt, "a table"); err != nil {
			return err
		}
	}
	c.StoreResult(call.Text(0), response, rows)
	return nil
}

func loadResult(c *Context, call *Call) (py.Value, error) {
	name := call.Text(0)
	result := c.results[name]
	switch {
	case result == nil:
		return nil, nil
	case result.loaded && name != MainResult:
		return nil, mistake("the result of the statement '%s' has already been loaded", name).
			WithHint("keep it in a variable: {%% set result = load_result('%s') %%}", name)
	}
	result.loaded = true
	return result.Value(), nil
}
