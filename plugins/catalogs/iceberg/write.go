package iceberg

import (
	"context"

	"github.com/apache/iceberg-go"

	"tenon/sdk/catalog"
)

// Overwrite implements catalog.Overwriter.
func (c *Catalog) Overwrite(ctx context.Context, write catalog.Write, partitionBy []string) error {
	rows, err := newSpool(write.Rows)
	if err != nil {
		return err
	}
	defer rows.close()
	var madeEmpty bool
	err = c.change(ctx, write, func(d *draft) (err error) {
		if madeEmpty = false; d.base == nil {
			err = c.create(ctx, d, rows.columns, partitionBy)
			madeEmpty = d.base != nil
		} else {
			err = d.startOver(ctx, rows.columns, partitionBy)
		}
		if err != nil {
			return err
		}
		return d.write(ctx, rows.as(ctx, d.table.Schema()))
	})
	if err != nil && madeEmpty {
		// An empty table would pass for a built one.
		cleanup := context.WithoutCancel(ctx)
		if left, _ := c.load(cleanup, write.Table); left != nil && left.CurrentSnapshot() == nil {
			_ = c.DropTable(cleanup, write.Table)
		}
	}
	return err
}

// startOver removes all rows, and takes new columns and partitioning.
func (d *draft) startOver(ctx context.Context, columns []iceberg.NestedField, partitionBy []string) error {
	if err := d.removeAll(ctx); err != nil {
		return err
	}
	base := d.base.Metadata()
	schema := replacedSchema(base, columns)
	spec, err := identitySpec(schema, partitionBy, base.PartitionSpecs())
	if err != nil {
		return err
	}
	return d.update(reshaping(base, schema, spec)...)
}

func (d *draft) removeAll(ctx context.Context) error {
	files, err := planFiles(ctx, d.table, iceberg.AlwaysTrue{})
	for _, file := range files {
		d.removed = append(d.removed, file[0].File)
	}
	return err
}

// alter makes a change to a table that exists, once its columns have followed the write's.
func (c *Catalog) alter(ctx context.Context, write catalog.Write, plan func(*draft, *spool) error) error {
	rows, err := newSpool(write.Rows)
	if err != nil {
		return err
	}
	defer rows.close()
	return c.change(ctx, write, func(d *draft) error {
		if d.base == nil {
			return missing(write.Table)
		}
		schema, err := evolvedSchema(d.base.Metadata(), rows.columns, write.DropColumns)
		if err == nil {
			err = d.update(reshaping(d.base.Metadata(), schema, d.base.Spec())...)
		}
		if err != nil {
			return err
		}
		return plan(d, rows)
	})
}

// Append implements catalog.Appender.
func (c *Catalog) Append(ctx context.Context, write catalog.Write) error {
	return c.alter(ctx, write, func(d *draft, rows *spool) error { return d.write(ctx, rows.as(ctx, d.table.Schema())) })
}

// Truncate implements catalog.Truncater.
func (c *Catalog) Truncate(ctx context.Context, write catalog.Write) error {
	return c.alter(ctx, write, func(d *draft, _ *spool) error { return d.removeAll(ctx) })
}

// Replace implements catalog.Replacer.
func (c *Catalog) Replace(ctx context.Context, write catalog.Write, match catalog.Match) error {
	keys, err := newSpool(match.Keys)
	if err != nil {
		return err
	}
	defer keys.close()
	return c.alter(ctx, write, func(d *draft, rows *spool) error {
		doomed, err := selectionOf(ctx, d.table.Schema(), keys, match.Window)
		if err != nil {
			return err
		}
		touched, err := d.removeTouched(ctx, doomed)
		if err != nil {
			return err
		}
		return d.write(ctx, chain(doomed.rewrite(readFiles(ctx, d.table, nil, touched), nil), rows.as(ctx, d.table.Schema())))
	})
}
