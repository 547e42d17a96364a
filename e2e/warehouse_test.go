package e2e

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	_ "github.com/jackc/pgx/v5/stdlib"
)

// warehouse is an empty database that a script builds in. Scripts look at it
// through its own driver, so that tenon is not the judge of its own work.
type warehouse struct {
	driver, address string
	// profile is the target's keys, as the inside of a YAML flow mapping.
	profile string
	schema  string
	drop    func() error
}

func newWarehouse(kind, dir string) (*warehouse, error) {
	if kind == "duckdb" {
		path := filepath.Join(dir, "warehouse.duckdb")
		return &warehouse{
			driver: "duckdb", address: path, schema: "main",
			profile: fmt.Sprintf("type: duckdb, path: %q", path), drop: func() error { return nil },
		}, nil
	}
	host, port, user := os.Getenv("PGHOST"), os.Getenv("PGPORT"), os.Getenv("PGUSER")
	if host == "" || port == "" || user == "" {
		return nil, errors.New("PGHOST, PGPORT and PGUSER must name a PostgreSQL server; `make test` starts one")
	}
	server := &warehouse{driver: "pgx", address: "dbname=postgres"}
	name := "e2e_" + strings.ToLower(rand.Text())
	if _, err := server.query("create database " + name); err != nil {
		return nil, err
	}
	return &warehouse{
		driver: "pgx", address: "dbname=" + name, schema: "public",
		profile: fmt.Sprintf("type: postgres, host: %q, port: %s, user: %q, password: not-checked, dbname: %s", host, port, user, name),
		drop: func() error {
			_, err := server.query("drop database " + name + " with (force)")
			return err
		},
	}, nil
}

// query returns a line for each row, its cells joined by "|". It connects anew
// each time, since an open DuckDB file would shut tenon out.
func (w *warehouse) query(text string) (string, error) {
	db, err := sql.Open(w.driver, w.address)
	if err != nil {
		return "", err
	}
	defer db.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	rows, err := db.QueryContext(ctx, text)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for rows.Next() {
		cells := make([]any, len(columns))
		for i := range cells {
			cells[i] = &cells[i]
		}
		if err := rows.Scan(cells...); err != nil {
			return "", err
		}
		texts := make([]string, len(cells))
		for i, cell := range cells {
			texts[i] = cellText(cell)
		}
		out.WriteString(strings.Join(texts, "|") + "\n")
	}
	return out.String(), rows.Err()
}

func cellText(cell any) string {
	switch cell := cell.(type) {
	case nil:
		return "NULL"
	case time.Time:
		return strings.TrimSuffix(cell.UTC().Format("2006-01-02 15:04:05.999999"), " 00:00:00")
	case duckdb.Decimal:
		return cell.String()
	case []byte:
		return string(cell)
	}
	return fmt.Sprint(cell)
}
