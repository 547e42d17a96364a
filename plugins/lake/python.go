package lake

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"tenon/plugins/duckfamily/pyworker"
	"tenon/plugins/lake/internal/tables"
	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

func (s step) runPython(code *pb.RunPython) error {
	s.python.Stage(s.plan, code, pythonConn{s.conn})
	return nil
}

// pythonConn serves a Python node from its session's connection.
type pythonConn struct{ *conn }

func (c pythonConn) Run(ctx context.Context, sql string) ([]sqladapter.Row, error) {
	return c.fetch(ctx, sql)
}

// Export gives a table's own files where it can, so that Polars reads no more of them than the model needs.
func (c pythonConn) Export(ctx context.Context, sql, file string) ([]string, error) {
	q, err := c.resolve(ctx, sql, withRows)
	if err != nil {
		return nil, err
	}
	c.cleanUps = append(c.cleanUps, q.close)
	c.noteConsulted(q)
	columns, err := c.access.Describe(ctx, q.SQL)
	if err != nil {
		return nil, q.failure(err, 0)
	}
	if wholeTable.MatchString(sql) && q.views == 0 && len(q.scans) == 1 && c.allHave(ctx, q.scans[0].Whole, columns) {
		return q.scans[0].Whole, nil
	}
	return []string{file}, q.failure(c.link.Exec(ctx, pyworker.ExportSQL(tables.Reshape(q.SQL, columns, columns), file)), 0)
}

var wholeTable = regexp.MustCompile(`^select \* from ((\w+|"([^"]|"")*")\.?)+$`)

// allHave tells whether each file has exactly these columns, stored so that Polars reads them as DuckDB does.
func (c pythonConn) allHave(ctx context.Context, files []string, columns []tables.Column) bool {
	if len(files) == 0 || strings.ContainsAny(strings.Join(files, ""), "*?[") {
		return false
	}
	alike, err := c.link.Fetch(ctx, `select count(distinct layout) = 1 and not bool_or(legacy) from (
  select list((name, type, num_children, converted_type, logical_type, precision, scale) order by column_id) as layout,
    bool_or(type = 'INT96' or converted_type = 'TIMESTAMP_MILLIS') is true as legacy
  from parquet_schema([`+commas(sdk.Mapped(files, literal))+`]) group by file_name)`)
	if err != nil || !alike[0].Boolean(0) {
		return false
	}
	stored, err := c.access.Describe(ctx, "from read_parquet("+literal(files[0])+", hive_partitioning = false)")
	return err == nil && slices.EqualFunc(stored, columns, func(a, b tables.Column) bool { return a.Name == b.Name && a.Type == b.Type })
}
