package delta

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"tenon/plugins/duckfamily"
)

// stats describes a file's rows. Any part may be absent.
type stats struct {
	NumRecords *int64                     `json:"numRecords"`
	MinValues  map[string]json.RawMessage `json:"minValues"`
	MaxValues  map[string]json.RawMessage `json:"maxValues"`
	NullCount  map[string]json.RawMessage `json:"nullCount"`
}

// indexedColumns is how many columns have statistics unless the table says otherwise.
const indexedColumns = 32

// parseStats takes statistics that it cannot read for absent.
func parseStats(text string) (parsed stats) {
	if json.Unmarshal([]byte(text), &parsed) != nil {
		return stats{}
	}
	return parsed
}

// statText gives a number or a string of the statistics as text, and nil for all else.
func statText(raw json.RawMessage) *string {
	if len(raw) == 0 {
		return nil
	}
	if raw[0] == '-' || raw[0] >= '0' && raw[0] <= '9' {
		return new(string(raw))
	}
	var text *string
	if json.Unmarshal(raw, &text) != nil {
		return nil
	}
	return text
}

// measured is what COPY tells of a column in a file.
type measured struct {
	Min       *string `json:"min"`
	Max       *string `json:"max"`
	NullCount string  `json:"null_count"`
	HasNaN    string  `json:"has_nan"`
}

// encodeStats leaves out any bound that is in doubt, since a wrong one hides rows from readers.
func encodeStats(fields []field, rows int64, columns map[string]measured) string {
	result := stats{&rows, map[string]json.RawMessage{}, map[string]json.RawMessage{}, map[string]json.RawMessage{}}
	for _, f := range fields {
		column, found := columns[duckfamily.Quote(f.Name)]
		if !found || f.Type.isNested() {
			continue
		}
		if column.NullCount != "" {
			result.NullCount[f.Name] = json.RawMessage(column.NullCount)
		}
		if column.Min == nil || column.Max == nil || column.HasNaN == "true" {
			continue
		}
		if low, high := loggedBound(f.Type, *column.Min, 0), loggedBound(f.Type, *column.Max, time.Millisecond-1); low != "" && high != "" {
			result.MinValues[f.Name], result.MaxValues[f.Name] = json.RawMessage(low), json.RawMessage(high)
		}
	}
	return toJSON(result)
}

// loggedBound gives the JSON for DuckDB's text of a value, or "". A timestamp is cut to milliseconds after adding the margin.
func loggedBound(t dataType, text string, margin time.Duration) string {
	switch {
	case t.kind == "string":
		return toJSON(text)
	case t.kind == "boolean":
		if value, err := strconv.ParseBool(text); err == nil {
			return toJSON(value)
		}
	case t.isInteger() || t.isFloat() || t.kind == "decimal":
		// A decimal without a whole part is written ".5".
		if strings.HasPrefix(strings.TrimPrefix(text, "-"), ".") {
			text = strings.Replace(text, ".", "0.", 1)
		}
		if json.Valid([]byte(text)) {
			return text
		}
	case t.kind == "date" || t.isTimestamp():
		layout := map[string]string{"date": time.DateOnly, "timestamp": "2006-01-02T15:04:05.000Z", "timestamp_ntz": "2006-01-02T15:04:05.000"}
		if moment, valid := parseMoment(text); valid && moment.Add(margin).Year() <= 9999 {
			return toJSON(moment.Add(margin).Format(layout[t.kind]))
		}
	}
	return ""
}
