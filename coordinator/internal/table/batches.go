package table

import (
	"fmt"
	"time"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/pylib"
	"tenon/sdk/adapterv1"
)

// FromBatches returns the rows that an adapter sent, with values converted as by New.
// It fails if a batch does not keep to the protocol.
func FromBatches(names []string, batches []*adapterv1.Rows) (*Table, error) {
	rows, err := Values(len(names), batches)
	if err != nil {
		return nil, err
	}
	return New(names, rows), nil
}

// Values returns the rows of batches as a Python driver gives them, with no conversion by column.
func Values(width int, batches []*adapterv1.Rows) ([][]py.Value, error) {
	var rows [][]py.Value
	for _, batch := range batches {
		count := int(batch.GetCount())
		if count == 0 || width == 0 {
			continue
		}
		if err := check(batch, width); err != nil {
			return nil, fmt.Errorf("the adapter sent malformed rows: %w", err)
		}
		cells := make([]py.Value, count*width)
		for column, vector := range batch.Vectors {
			data := string(vector.Data)
			for row := range count {
				if row/8 >= len(vector.Nulls) || vector.Nulls[row/8]&(1<<(row%8)) == 0 {
					cells[row*width+column] = cell(vector, data, row)
				}
			}
		}
		for row := range count {
			rows = append(rows, cells[row*width:(row+1)*width:(row+1)*width])
		}
	}
	return rows, nil
}

func check(batch *adapterv1.Rows, width int) error {
	if len(batch.Vectors) != width {
		return fmt.Errorf("%d vectors for %d columns", len(batch.Vectors), width)
	}
	for column, vector := range batch.Vectors {
		entries := len(vector.GetIntegers())
		switch vector.GetKind() {
		case adapterv1.VectorKind_VECTOR_KIND_REAL:
			entries = len(vector.Reals)
		case adapterv1.VectorKind_VECTOR_KIND_TEXT, adapterv1.VectorKind_VECTOR_KIND_DECIMAL,
			adapterv1.VectorKind_VECTOR_KIND_BYTES, adapterv1.VectorKind_VECTOR_KIND_JSON:
			entries = len(vector.Ends)
		}
		if int64(entries) != batch.Count {
			return fmt.Errorf("column %d has %d entries for %d rows", column+1, entries, batch.Count)
		}
		for i, end := range vector.Ends {
			if int(end) > len(vector.Data) || i > 0 && end < vector.Ends[i-1] {
				return fmt.Errorf("column %d has an end outside its data", column+1)
			}
		}
	}
	return nil
}

func cell(vector *adapterv1.Vector, data string, row int) py.Value {
	text := func() string {
		if row == 0 {
			return data[:vector.Ends[0]]
		}
		return data[vector.Ends[row-1]:vector.Ends[row]]
	}
	switch vector.Kind {
	case adapterv1.VectorKind_VECTOR_KIND_TEXT:
		return text()
	case adapterv1.VectorKind_VECTOR_KIND_BYTES:
		return py.Bytes(text())
	case adapterv1.VectorKind_VECTOR_KIND_REAL:
		return vector.Reals[row]
	case adapterv1.VectorKind_VECTOR_KIND_DECIMAL:
		if number, err := pylib.ParseDecimal(text()); err == nil {
			return number
		}
		return text()
	case adapterv1.VectorKind_VECTOR_KIND_JSON:
		if document, err := py.ParseJSON(text()); err == nil {
			return document
		}
		return text()
	}
	switch n := vector.Integers[row]; vector.Kind {
	case adapterv1.VectorKind_VECTOR_KIND_BOOLEAN:
		return n != 0
	case adapterv1.VectorKind_VECTOR_KIND_DATE:
		return pylib.NewDate(time.Unix(n*24*60*60, 0).UTC())
	case adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP:
		return pylib.NewDateTime(time.UnixMicro(n).UTC(), nil)
	case adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP_ZONED:
		return pylib.NewDateTime(time.UnixMicro(n).UTC(), pylib.FixedZone(0))
	case adapterv1.VectorKind_VECTOR_KIND_TIME:
		return pylib.NewTime(time.Duration(n) * time.Microsecond)
	case adapterv1.VectorKind_VECTOR_KIND_DURATION:
		return pylib.DeltaOfMicros(n)
	default:
		return n
	}
}
