// Command tenon-catalog-example is a storage catalog for a lake whose tables lie
// side by side in one folder, as SCHEMA+TABLE. docs/catalogs.md walks through it.
package main

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tenon/sdk/catalog"
)

type config struct {
	Folder string `key:"folder,required,safe" help:"the folder that holds the tables"`
}

type flat struct{ folder string }

func main() {
	catalog.Serve(catalog.Description{Version: "1.0.0"}, func(entry catalog.Entry, c *config) (flat, error) {
		return flat{folder: entry.Abs(c.Folder)}, nil
	})
}

// path is a table's folder. With no identifier, it is the empty folder that marks a schema.
func (f flat) path(schema, identifier string) string {
	return filepath.Join(f.folder, strings.ReplaceAll(url.PathEscape(schema), "+", "%2B")+"+"+identifier)
}

// names lists a folder, which may be missing.
func names(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// identifiers lists the folders of one schema, its marker among them.
func (f flat) identifiers(schema string) ([]string, error) {
	all, err := names(f.folder)
	var identifiers []string
	for _, name := range all {
		if identifier, ok := strings.CutPrefix(name, filepath.Base(f.path(schema, ""))); ok {
			identifiers = append(identifiers, identifier)
		}
	}
	return identifiers, err
}

func (f flat) Locate(_ context.Context, table catalog.Table, _ catalog.Access) (catalog.Location, error) {
	return catalog.Location{URI: f.path(table.Schema, table.Identifier)}, nil
}

func (f flat) ListSchemas(context.Context) ([]string, error) {
	all, err := names(f.folder)
	var schemas []string
	for _, name := range all {
		escaped, identifier, ours := strings.Cut(name, "+")
		if schema, err := url.PathUnescape(escaped); ours && identifier == "" && err == nil {
			schemas = append(schemas, schema)
		}
	}
	return schemas, err
}

func (f flat) CreateSchema(_ context.Context, schema string) error {
	return os.MkdirAll(f.path(schema, ""), 0o777)
}

func (f flat) DropSchema(_ context.Context, schema string) error {
	identifiers, err := f.identifiers(schema)
	for _, identifier := range identifiers {
		err = errors.Join(err, os.RemoveAll(f.path(schema, identifier)))
	}
	return err
}

func (f flat) ListTables(ctx context.Context, schema string) ([]catalog.Table, error) {
	identifiers, err := f.identifiers(schema)
	var tables []catalog.Table
	for _, identifier := range identifiers {
		table := catalog.Table{Schema: schema, Identifier: identifier}
		if exists, err := f.TableExists(ctx, table); err != nil {
			return nil, err
		} else if exists {
			tables = append(tables, table)
		}
	}
	return tables, err
}

func (f flat) TableExists(_ context.Context, table catalog.Table) (bool, error) {
	log, err := names(filepath.Join(f.path(table.Schema, table.Identifier), catalog.DeltaLog))
	return slices.ContainsFunc(log, catalog.IsDeltaVersion), err
}

func (f flat) DropTable(_ context.Context, table catalog.Table) error {
	return os.RemoveAll(f.path(table.Schema, table.Identifier))
}
