package kit

import (
	"bytes"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Cases write a row as its values with "|" between them.
const (
	null   = "null"
	labels = "id:long label:text"
	// batchRows is small, so that most streams have several batches.
	batchRows = 2
)

var types = map[string]arrow.DataType{
	"boolean": arrow.FixedWidthTypes.Boolean, "short": arrow.PrimitiveTypes.Int16, "int": arrow.PrimitiveTypes.Int32, "long": arrow.PrimitiveTypes.Int64,
	"float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64, "decimal": &arrow.Decimal128Type{Precision: 20, Scale: 2},
	"text": arrow.BinaryTypes.String, "binary": arrow.BinaryTypes.Binary, "date": arrow.FixedWidthTypes.Date32,
	"timestamp": &arrow.TimestampType{Unit: arrow.Microsecond}, "zoned": &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
	"list":   arrow.ListOf(arrow.PrimitiveTypes.Int64),
	"struct": arrow.StructOf(arrow.Field{Name: "a", Type: arrow.BinaryTypes.String, Nullable: true}),
}

// stream makes an Arrow stream with columns such as "id:long label:text".
func stream(columns string, rows ...string) *bytes.Buffer {
	var fields []arrow.Field
	for column := range strings.FieldsSeq(columns) {
		name, typeName, _ := strings.Cut(column, ":")
		fields = append(fields, arrow.Field{Name: name, Type: types[typeName], Nullable: true})
	}
	content, builder := &bytes.Buffer{}, array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	writer := ipc.NewWriter(content, ipc.WithSchema(builder.Schema()))
	size := max(batchRows, len(rows)/10)
	for i, row := range rows {
		for column, value := range strings.Split(row, "|") {
			if value == null {
				builder.Field(column).AppendNull()
			} else {
				must("making rows", builder.Field(column).AppendValueFromString(value))
			}
		}
		if (i+1)%size == 0 || i == len(rows)-1 {
			must("making rows", writer.Write(builder.NewRecordBatch()))
		}
	}
	must("making rows", writer.Close())
	return content
}

// parse reads an Arrow stream that a call gave.
func parse(call string, content io.Reader) (columns, rows []string) {
	reader, err := ipc.NewReader(content)
	must(call+" gave no Arrow stream", err)
	for _, field := range reader.Schema().Fields() {
		columns = append(columns, field.Name)
	}
	for reader.Next() {
		batch := reader.RecordBatch()
		values := make([]string, batch.NumCols())
		for row := range int(batch.NumRows()) {
			for i, column := range batch.Columns() {
				if values[i] = null; column.IsValid(row) {
					// The text may point into a batch that is about to be freed.
					values[i] = strings.Clone(column.ValueStr(row))
				}
			}
			rows = append(rows, strings.Join(values, "|"))
		}
	}
	must(call+" gave a broken Arrow stream", reader.Err())
	return columns, rows
}
