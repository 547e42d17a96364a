// Package iceberg is the full catalog of Apache Iceberg tables, in a REST or a SQL catalog.
//
// A schema is a namespace. Each change writes its data files and then makes one
// commit that holds one snapshot, with any new columns and partitioning.
package iceberg

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	icecatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"tenon/sdk/catalog"
)

// backend is a REST or a SQL catalog.
type backend interface {
	icecatalog.Catalog
	icecatalog.PurgeableTable
}

// Catalog connects when it is first used.
type Catalog struct {
	name    string
	config  *Config
	secrets []string

	mu        sync.Mutex
	connected backend
}

var _ catalog.Full = (*Catalog)(nil)

// Secrets implements sdk.SecretKeeper.
func (c *Catalog) Secrets() []string { return c.secrets }

func (c *Catalog) backend(ctx context.Context) (backend, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.connected == nil {
		connected, err := c.connect(ctx)
		if err != nil {
			return nil, err
		}
		c.connected = connected
	}
	return c.connected, nil
}

// Close lets go of the connections.
func (c *Catalog) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if closer, ok := c.connected.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func identifier(t catalog.Table) table.Identifier { return table.Identifier{t.Schema, t.Identifier} }

func unlessMissing(err error) error {
	if errors.Is(err, icecatalog.ErrNoSuchTable) || errors.Is(err, icecatalog.ErrNoSuchNamespace) {
		return nil
	}
	return err
}

// load gives nil for a missing table.
func (c *Catalog) load(ctx context.Context, t catalog.Table) (*table.Table, error) {
	b, err := c.backend(ctx)
	if err != nil {
		return nil, err
	}
	loaded, err := b.LoadTable(ctx, identifier(t))
	return loaded, unlessMissing(err)
}

// ListSchemas implements catalog.Catalog.
func (c *Catalog) ListSchemas(ctx context.Context) ([]string, error) {
	b, err := c.backend(ctx)
	if err != nil {
		return nil, err
	}
	namespaces, err := b.ListNamespaces(ctx, nil)
	var schemas []string
	for _, namespace := range namespaces {
		schemas = append(schemas, namespace[0])
	}
	slices.Sort(schemas)
	return slices.Compact(schemas), err
}

// CreateSchema implements catalog.Catalog.
func (c *Catalog) CreateSchema(ctx context.Context, schema string) error {
	b, err := c.backend(ctx)
	if err != nil {
		return err
	}
	if err = b.CreateNamespace(ctx, table.Identifier{schema}, nil); err != nil {
		// Catalogs tell of a lost race in many ways, and may refuse the call to a user who may use the namespace.
		if exists, _ := b.CheckNamespaceExists(ctx, table.Identifier{schema}); exists {
			return nil
		}
	}
	return err
}

// DropSchema implements catalog.Catalog.
func (c *Catalog) DropSchema(ctx context.Context, schema string) error {
	b, err := c.backend(ctx)
	if err != nil {
		return err
	}
	tables, err := c.ListTables(ctx, schema)
	if err != nil {
		return err
	}
	for _, t := range tables {
		if err := c.DropTable(ctx, t); err != nil {
			return err
		}
	}
	return unlessMissing(b.DropNamespace(ctx, table.Identifier{schema}))
}

// ListTables implements catalog.Catalog.
func (c *Catalog) ListTables(ctx context.Context, schema string) ([]catalog.Table, error) {
	b, err := c.backend(ctx)
	if err != nil {
		return nil, err
	}
	var tables []catalog.Table
	for name, err := range b.ListTables(ctx, table.Identifier{schema}) {
		if err != nil {
			return nil, unlessMissing(err)
		}
		tables = append(tables, catalog.Table{Schema: schema, Identifier: icecatalog.TableNameFromIdent(name)})
	}
	return tables, nil
}

// TableExists implements catalog.Catalog.
func (c *Catalog) TableExists(ctx context.Context, t catalog.Table) (bool, error) {
	loaded, err := c.load(ctx, t)
	return loaded != nil, err
}

// DropTable implements catalog.Catalog.
func (c *Catalog) DropTable(ctx context.Context, t catalog.Table) error {
	b, err := c.backend(ctx)
	if err != nil {
		return err
	}
	return unlessMissing(b.PurgeTable(ctx, identifier(t)))
}
