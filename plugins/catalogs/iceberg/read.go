package iceberg

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"tenon/sdk"
	"tenon/sdk/catalog"
	"tenon/sdk/catalogv1"
)

// commentProperty holds a table's comment.
const commentProperty = "comment"

// Inspect implements catalog.Reader.
func (c *Catalog) Inspect(ctx context.Context, t catalog.Table) (*catalog.TableInfo, error) {
	loaded, err := c.load(ctx, t)
	if loaded == nil {
		return nil, err
	}
	schema, err := table.SchemaToArrowSchema(loaded.Schema(), nil, false, false)
	if err != nil {
		return nil, err
	}
	var empty bytes.Buffer
	if err := ipc.NewWriter(&empty, ipc.WithSchema(schema)).Close(); err != nil {
		return nil, err
	}
	info := &catalog.TableInfo{
		Schema: empty.Bytes(), Version: versionOf(loaded),
		Comment: loaded.Properties()[commentProperty], ColumnComments: map[string]string{},
	}
	for _, field := range loaded.Schema().Fields() {
		if field.Doc != "" {
			info.ColumnComments[field.Name] = field.Doc
		}
	}
	spec := loaded.Spec()
	for _, field := range spec.Fields() {
		switch field.Transform.(type) {
		case iceberg.VoidTransform:
		case iceberg.IdentityTransform:
			name, _ := loaded.Schema().FindColumnName(field.SourceID())
			info.PartitionBy = append(info.PartitionBy, name)
		default:
			info.PartitionBy = append(info.PartitionBy, field.Name)
		}
	}
	return info, nil
}

// Read implements catalog.Reader.
func (c *Catalog) Read(ctx context.Context, t catalog.Table, scan catalog.Scan, rows io.Writer) error {
	loaded, err := c.load(ctx, t)
	if err != nil {
		return err
	} else if loaded == nil {
		return missing(t)
	}
	fields := loaded.Schema().Fields()
	if len(scan.Columns) > 0 {
		if fields, err = columns(loaded.Schema(), scan.Columns); err != nil {
			return err
		}
	}
	schema, err := table.SchemaToArrowSchema(iceberg.NewSchema(0, fields...), nil, false, false)
	if err != nil {
		return err
	}
	files, err := planFiles(ctx, loaded, pruning(loaded.Schema(), scan.Filters))
	if err != nil {
		return err
	}
	writer, wanted := ipc.NewWriter(rows, ipc.WithSchema(schema)), namesOf(fields)
	for batch, err := range readFiles(ctx, loaded, wanted, slices.Concat(files...)) {
		if err == nil {
			err = writer.Write(array.NewRecordBatch(schema, pick(batch, wanted), batch.NumRows()))
		}
		if err != nil {
			return err
		}
	}
	return writer.Close()
}

func columns(schema *iceberg.Schema, names []string) (fields []iceberg.NestedField, err error) {
	fields = make([]iceberg.NestedField, len(names))
	for i, name := range names {
		if fields[i], err = column(schema, name); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func namesOf(fields []iceberg.NestedField) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}

// dataFile is the tasks that together read one whole file, less its deleted rows.
type dataFile = []table.FileScanTask

// planFiles lists the files that may hold rows which pass the filter.
func planFiles(ctx context.Context, t *table.Table, filter iceberg.BooleanExpression) ([]dataFile, error) {
	tasks, err := t.Scan(table.WithRowFilter(filter)).PlanFiles(ctx)
	var files []dataFile
	places := map[string]int{}
	for _, task := range tasks {
		place, seen := places[task.File.FilePath()]
		if !seen {
			place, files = len(files), append(files, nil)
			places[task.File.FilePath()] = place
		}
		task.Residual = iceberg.AlwaysTrue{}
		files[place] = append(files[place], task)
	}
	return files, err
}

// readFiles yields some columns, in the table's order, or all if none is named.
func readFiles(ctx context.Context, t *table.Table, names []string, tasks []table.FileScanTask) batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if len(tasks) == 0 {
			return
		}
		var options []table.ScanOption
		if len(names) > 0 {
			options = append(options, table.WithSelectedFields(names...))
		}
		_, rows, err := t.Scan(options...).ReadTasks(ctx, tasks)
		if err != nil {
			yield(nil, err)
			return
		}
		rows(yield)
	}
}

var operators = map[string]iceberg.Operation{
	"=": iceberg.OpEQ, "<": iceberg.OpLT, "<=": iceberg.OpLTEQ, ">": iceberg.OpGT, ">=": iceberg.OpGTEQ,
}

// pruning keeps the filters whose value is exactly one of its column's type.
func pruning(schema *iceberg.Schema, filters []*catalogv1.Filter) iceberg.BooleanExpression {
	var all iceberg.BooleanExpression = iceberg.AlwaysTrue{}
	for _, filter := range filters {
		field, _ := column(schema, filter.GetColumn())
		var literal iceberg.Literal
		switch value := filter.GetValue(); field.Type.(type) {
		case iceberg.Int32Type, iceberg.Int64Type:
			if number, ok := sdk.GoValue(value).(int64); ok {
				literal = iceberg.NewLiteral(number)
			}
		case iceberg.StringType:
			if value.GetText() != "" {
				literal = iceberg.NewLiteral(value.GetText())
			}
		case iceberg.DateType, iceberg.TimestampType, iceberg.TimestampTzType:
			if converted, err := iceberg.NewLiteral(value.GetTime()).To(field.Type); err == nil {
				literal = converted
			}
		}
		if operator, known := operators[filter.GetOperator()]; known && literal != nil {
			all = iceberg.NewAnd(all, iceberg.LiteralPredicate(operator, iceberg.Reference(field.Name), literal))
		}
	}
	return all
}

// SetComments implements catalog.Commenter. It commits nothing if they are set already.
func (c *Catalog) SetComments(ctx context.Context, t catalog.Table, comment *string, columnComments map[string]string) error {
	return c.change(ctx, catalog.Write{Table: t}, func(d *draft) error {
		if d.base == nil {
			return missing(t)
		}
		current := d.base.Schema()
		if _, err := columns(current, slices.Sorted(maps.Keys(columnComments))); err != nil {
			return err
		}
		fields := current.Fields()
		for i, field := range fields {
			if text, given := columnComments[field.Name]; given {
				fields[i].Doc = text
			}
		}
		updates := reshaping(d.base.Metadata(), iceberg.NewSchemaWithIdentifiers(0, current.IdentifierFieldIDs, fields...), d.base.Spec())
		switch {
		case comment == nil || *comment == d.base.Properties()[commentProperty]:
		case *comment == "":
			updates = append(updates, table.NewRemovePropertiesUpdate([]string{commentProperty}))
		default:
			updates = append(updates, table.NewSetPropertiesUpdate(iceberg.Properties{commentProperty: *comment}))
		}
		return d.update(updates...)
	})
}
