package seed

import (
	"errors"
	"io"
	"iter"
	"strings"

	"tenon/coordinator/internal/table"
	"tenon/sdk/adapterv1"
)

// batchBytes is about the size of one batch, as the protocol asks.
const batchBytes = 1 << 20

// Batches reads the file again and yields its rows, with one vector for each of
// Columns. The caller owns each batch. A seed with no rows yields nothing.
func (s *Seed) Batches() iter.Seq2[*adapterv1.Rows, error] {
	return func(yield func(*adapterv1.Rows, error) bool) {
		if err := s.eachBatch(func(batch *adapterv1.Rows) bool { return yield(batch, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func (s *Seed) eachBatch(yield func(*adapterv1.Rows) bool) error {
	file, err := s.open()
	if err != nil {
		return err
	}
	defer file.Close()
	rows, err := s.readRows(file)
	if err != nil {
		return err
	}
	var batch *adapterv1.Rows
	for left := s.RowCount; left > 0; left -= batch.Count {
		batch = s.newBatch(batch)
		for size := 0; size < batchBytes && batch.Count < left; batch.Count++ {
			if err := rows.nextRow(); errors.Is(err, io.EOF) {
				return s.changed()
			} else if err != nil {
				return err
			}
			for i, vector := range batch.Vectors {
				column := &s.Columns[i]
				cell := rows.cells[column.cell]
				if !column.append(vector, batch.Count, cell) {
					return s.changed()
				}
				size += len(cell) + 4
			}
		}
		if !yield(batch) {
			break
		}
	}
	return nil
}

// newBatch makes room for a little more than the previous batch held.
func (s *Seed) newBatch(previous *adapterv1.Rows) *adapterv1.Rows {
	batch := &adapterv1.Rows{Vectors: make([]*adapterv1.Vector, len(s.Columns))}
	for i, column := range s.Columns {
		vector := &adapterv1.Vector{Kind: column.vectorKind()}
		if previous != nil {
			before := previous.Vectors[i]
			vector.Integers, vector.Reals = roomFor(before.Integers), roomFor(before.Reals)
			vector.Data, vector.Ends = roomFor(before.Data), roomFor(before.Ends)
		}
		batch.Vectors[i] = vector
	}
	return batch
}

func roomFor[T any](items []T) []T { return make([]T, 0, len(items)+len(items)/16) }

func (c *Column) vectorKind() adapterv1.VectorKind {
	switch c.Type {
	case Integer, Bigint:
		return adapterv1.VectorKind_VECTOR_KIND_INTEGER
	case Float:
		return adapterv1.VectorKind_VECTOR_KIND_REAL
	case Decimal:
		return adapterv1.VectorKind_VECTOR_KIND_DECIMAL
	case Boolean:
		return adapterv1.VectorKind_VECTOR_KIND_BOOLEAN
	case Date:
		return adapterv1.VectorKind_VECTOR_KIND_DATE
	case Timestamp:
		return adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP
	}
	return adapterv1.VectorKind_VECTOR_KIND_TEXT
}

// append adds a cell to the column's vector, and reports whether it had the column's type.
func (c *Column) append(vector *adapterv1.Vector, row int64, cell string) (ok bool) {
	trimmed := trim(cell)
	null := isNull(trimmed)
	if null {
		for int64(len(vector.Nulls)) <= row/8 {
			vector.Nulls = append(vector.Nulls, 0)
		}
		vector.Nulls[row/8] |= 1 << (row % 8)
	}
	switch vector.Kind {
	case adapterv1.VectorKind_VECTOR_KIND_TEXT:
		if ok = true; !null {
			vector.Data = c.appendDeclared(vector.Data, cell, trimmed)
		}
		vector.Ends = append(vector.Ends, uint32(len(vector.Data)))
	case adapterv1.VectorKind_VECTOR_KIND_DECIMAL:
		var n number
		if n, ok = parseNumber(trimmed, c.decimals); ok {
			vector.Data = n.append(vector.Data, min(len(n.fraction), c.Scale))
		}
		vector.Ends = append(vector.Ends, uint32(len(vector.Data)))
	case adapterv1.VectorKind_VECTOR_KIND_REAL:
		var value float64
		if n, isNumber := parseNumber(trimmed, c.decimals); isNumber {
			value, ok = n.float(), true
		} else {
			value, ok = parseNonFinite(trimmed)
		}
		vector.Reals = append(vector.Reals, value)
	default:
		var value int64
		value, ok = c.integer(vector.Kind, trimmed)
		vector.Integers = append(vector.Integers, value)
	}
	return ok || null
}

// integer reads a cell of a kind that travels as an integer. It gives 0 for any other cell.
func (c *Column) integer(kind adapterv1.VectorKind, cell string) (int64, bool) {
	switch kind {
	case adapterv1.VectorKind_VECTOR_KIND_BOOLEAN:
		if strings.EqualFold(cell, "true") {
			return 1, true
		}
		return 0, strings.EqualFold(cell, "false")
	case adapterv1.VectorKind_VECTOR_KIND_DATE:
		micros, form := parseISO(cell)
		return micros / microsPerDay, form == isoDate
	case adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP:
		micros, form := parseISO(cell)
		return micros, form != 0
	}
	if value, ok := parseSmallInteger(cell); ok {
		return value, true
	}
	if n, ok := parseNumber(cell, c.decimals); ok {
		return n.integer()
	}
	return 0, false
}

// Table reads the whole seed into memory, for `load_agate_table` and `seed --show`. Numbers are Decimals, as in dbt.
func (s *Seed) Table() (*table.Table, error) {
	var batches []*adapterv1.Rows
	for batch, err := range s.Batches() {
		if err != nil {
			return nil, err
		}
		batches = append(batches, batch)
	}
	loaded, err := table.FromBatches(s.Names(), batches)
	if err != nil {
		return nil, err
	}
	types := make([]table.Type, len(s.Columns))
	for i, column := range s.Columns {
		types[i] = column.tableType()
	}
	return loaded.WithTypes(types), nil
}

func (c *Column) tableType() table.Type {
	switch c.Type {
	case Text:
		return table.Text
	case Boolean:
		return table.Boolean
	case Date:
		return table.Date
	case Timestamp:
		return table.DateTime
	}
	return table.Number
}
