package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	pb "tenon/sdk/adapterv1"
)

// Rows are read and written here from the protocol's own words, not through the
// SDK's helpers, so that a fault in those cannot hide itself.

const secondsPerDay = 24 * 60 * 60

// query gives a query's rows, each as "1|one", with the word null for null.
func (s *session) query(sql string) []string {
	return s.fetch(&pb.Execute{Sql: sql, Fetch: true})
}

func (s *session) fetch(execute *pb.Execute) []string {
	answer := s.succeed(false, execute)
	var rows []string
	for _, batch := range answer.rows[0] {
		if batch.GetCount() > 0 && len(batch.GetVectors()) != len(answer.last().GetColumns()) {
			s.failf("Execute gave %d vectors for %d columns", len(batch.GetVectors()), len(answer.last().GetColumns()))
		}
		for _, vector := range batch.GetVectors() {
			if err := checkVector(vector, int(batch.GetCount())); err != nil {
				s.failf("Execute gave a malformed %s: %v", vector.GetKind(), err)
			}
		}
		for row := range int(batch.GetCount()) {
			cells := make([]string, len(batch.GetVectors()))
			for i, vector := range batch.GetVectors() {
				cells[i] = cellText(vector, row)
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
	}
	return rows
}

func checkVector(vector *pb.Vector, count int) error {
	entries := len(vector.GetIntegers())
	switch vector.GetKind() {
	case pb.VectorKind_VECTOR_KIND_UNSPECIFIED:
		if count > 0 {
			return errors.New("it has no kind")
		}
	case pb.VectorKind_VECTOR_KIND_REAL:
		entries = len(vector.GetReals())
	case pb.VectorKind_VECTOR_KIND_TEXT, pb.VectorKind_VECTOR_KIND_DECIMAL, pb.VectorKind_VECTOR_KIND_JSON, pb.VectorKind_VECTOR_KIND_BYTES:
		ends := vector.GetEnds()
		entries = len(ends)
		if !slices.IsSorted(ends) || entries > 0 && int(ends[entries-1]) != len(vector.GetData()) {
			return errors.New("its ends do not fit its data")
		}
		if vector.GetKind() != pb.VectorKind_VECTOR_KIND_BYTES && !utf8.Valid(vector.GetData()) {
			return errors.New("its data is not UTF-8")
		}
	}
	if entries != count {
		return fmt.Errorf("it has %d entries for %d rows", entries, count)
	}
	return nil
}

func cellText(vector *pb.Vector, row int) string {
	if nulls := vector.GetNulls(); row/8 < len(nulls) && nulls[row/8]>>(row%8)&1 == 1 {
		return "null"
	}
	switch vector.GetKind() {
	case pb.VectorKind_VECTOR_KIND_REAL:
		return strconv.FormatFloat(vector.GetReals()[row], 'f', -1, 64)
	case pb.VectorKind_VECTOR_KIND_BOOLEAN:
		return strconv.FormatBool(vector.GetIntegers()[row] != 0)
	case pb.VectorKind_VECTOR_KIND_INTEGER, pb.VectorKind_VECTOR_KIND_DURATION:
		return strconv.FormatInt(vector.GetIntegers()[row], 10)
	case pb.VectorKind_VECTOR_KIND_DATE:
		return time.Unix(vector.GetIntegers()[row]*secondsPerDay, 0).UTC().Format(time.DateOnly)
	case pb.VectorKind_VECTOR_KIND_TIMESTAMP, pb.VectorKind_VECTOR_KIND_TIMESTAMP_ZONED:
		return time.UnixMicro(vector.GetIntegers()[row]).UTC().Format(time.DateTime + ".999999")
	case pb.VectorKind_VECTOR_KIND_TIME:
		return time.UnixMicro(vector.GetIntegers()[row]).UTC().Format(time.TimeOnly + ".999999")
	}
	start := uint32(0)
	if row > 0 {
		start = vector.GetEnds()[row-1]
	}
	text := string(vector.GetData()[start:vector.GetEnds()[row]])
	// Warehouses differ in the scale that they give a decimal, but not in its value.
	if vector.GetKind() == pb.VectorKind_VECTOR_KIND_DECIMAL && strings.Contains(text, ".") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

// textVector makes a vector of a kind that is held in `data`.
func textVector(kind pb.VectorKind, cells ...string) *pb.Vector {
	vector := &pb.Vector{Kind: kind}
	for _, cell := range cells {
		vector.Data = append(vector.Data, cell...)
		vector.Ends = append(vector.Ends, uint32(len(vector.Data)))
	}
	return vector
}

func integerVector(kind pb.VectorKind, cells ...int64) *pb.Vector {
	return &pb.Vector{Kind: kind, Integers: cells}
}

func midnight(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}
