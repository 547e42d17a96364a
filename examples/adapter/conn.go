package main

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"sync"
	"time"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// pool opens the database when a session first needs it.
type pool struct {
	open  func() (*sql.DB, error)
	mutex sync.Mutex
	db    *sql.DB
}

func (p *pool) connect(ctx context.Context, _ bool, _ func(string)) (_ sqladapter.Conn, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.db == nil {
		if p.db, err = p.open(); err != nil {
			return nil, sdk.Errorf(pb.FailureKind_FAILURE_KIND_CONNECTION, "%v", err)
		}
		// A closed session must leave nothing behind for the next.
		p.db.SetMaxIdleConns(0)
	}
	link, err := p.db.Conn(ctx)
	if err != nil {
		return nil, sdk.Errorf(pb.FailureKind_FAILURE_KIND_CONNECTION, "%v", err)
	}
	return conn{link}, nil
}

// close is called after the last session has ended.
func (p *pool) close() error {
	if p.db == nil {
		return nil
	}
	return p.db.Close()
}

type conn struct{ *sql.Conn }

// Run runs one statement. The driver cancels it when ctx ends.
func (c conn) Run(ctx context.Context, statement *sqladapter.Statement) error {
	statement.Outcome.Status = "OK"
	if statement.Emit == nil {
		_, err := c.ExecContext(ctx, statement.SQL)
		return err
	}
	rows, err := c.QueryContext(ctx, statement.SQL)
	if err != nil {
		return err
	}
	defer rows.Close()
	return emit(rows, statement)
}

// emit sends rows on in batches, so that no result has to fit in memory.
func emit(rows *sql.Rows, statement *sqladapter.Statement) error {
	types, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	kinds, cells := make([]pb.VectorKind, len(types)), make([]any, len(types))
	for i, column := range types {
		name := column.DatabaseTypeName()
		statement.Outcome.Columns = append(statement.Outcome.Columns, &pb.Column{Name: column.Name(), Type: name, Dtype: name})
		kinds[i], cells[i] = kindOf(name), new(any)
	}
	batch := sdk.NewRowsBuilder(kinds...)
	for count := int64(0); (statement.Limit == 0 || count < statement.Limit) && rows.Next(); count++ {
		if err := rows.Scan(cells...); err != nil {
			return err
		}
		for i, cell := range cells {
			setCell(batch, i, *cell.(*any))
		}
		if batch.EndRow() {
			if err := statement.Emit(batch.Take()); err != nil {
				return err
			}
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return statement.Emit(batch.Take())
}

// kindOf must agree with setCell. Any type that they do not name travels as text.
func kindOf(typeName string) pb.VectorKind {
	switch base, _, _ := strings.Cut(typeName, "("); base {
	case "BOOLEAN":
		return pb.VectorKind_VECTOR_KIND_BOOLEAN
	case "INTEGER", "BIGINT":
		return pb.VectorKind_VECTOR_KIND_INTEGER
	case "DOUBLE":
		return pb.VectorKind_VECTOR_KIND_REAL
	case "DECIMAL", "HUGEINT":
		return pb.VectorKind_VECTOR_KIND_DECIMAL
	case "DATE":
		return pb.VectorKind_VECTOR_KIND_DATE
	case "TIME", "TIMETZ":
		return pb.VectorKind_VECTOR_KIND_TIME
	case "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS":
		return pb.VectorKind_VECTOR_KIND_TIMESTAMP
	case "TIMESTAMPTZ":
		return pb.VectorKind_VECTOR_KIND_TIMESTAMP_ZONED
	}
	return pb.VectorKind_VECTOR_KIND_TEXT
}

func setCell(batch *sdk.RowsBuilder, column int, value any) {
	switch value := value.(type) {
	case nil:
		batch.Null(column)
	case bool:
		batch.Boolean(column, value)
	case int32:
		batch.Integer(column, int64(value))
	case int64:
		batch.Integer(column, value)
	case float64:
		batch.Real(column, value)
	case time.Time:
		batch.Time(column, value)
	default:
		batch.Text(column, fmt.Sprint(value))
	}
}
