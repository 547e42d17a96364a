package delta

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// partitionValue gives a file's value as it is logged. By the protocol, empty text is NULL too.
func (s *Snapshot) partitionValue(f field, file *File) *string {
	name := s.storedName(f)
	value, found := file.add.PartitionValues[name]
	if !found {
		for other, otherValue := range file.add.PartitionValues {
			if strings.EqualFold(other, name) {
				value = otherValue
			}
		}
	}
	if value == nil || *value == "" {
		return nil
	}
	return value
}

// partitionList is SQL for the list of the files' values of a partition column.
func (s *Snapshot) partitionList(f field, files []*File) string {
	values := make([]*string, len(files))
	for i, file := range files {
		if values[i] = s.partitionValue(f, file); values[i] != nil && f.Type.kind == "binary" {
			values[i] = new(blobText(*values[i]))
		}
	}
	return "(" + textList(values) + "::" + f.Type.sql() + "[])"
}

var escapedBytes = regexp.MustCompile(`^(\\u00[0-9a-fA-F]{2})+$`)

// blobText writes a logged binary value as DuckDB casts it. Spark logs the bytes themselves, delta-rs escapes for them.
func blobText(logged string) string {
	if escapedBytes.MatchString(logged) {
		return strings.ReplaceAll(logged, `\u00`, `\x`)
	}
	var text strings.Builder
	for i := range len(logged) {
		fmt.Fprintf(&text, `\x%02x`, logged[i])
	}
	return text.String()
}

// checkPartitioning gives the columns' names as the table spells them.
func checkPartitioning(fields []field, names []string) ([]string, error) {
	spelled, seen := []string{}, map[*field]bool{}
	for _, name := range names {
		switch f := findField(fields, name); {
		case f == nil:
			return nil, fmt.Errorf("cannot partition by %q, which is not among the columns: %s", name, joinEach(fields, logicalName))
		case seen[f]:
			return nil, fmt.Errorf("cannot partition by %q twice", name)
		case f.Type.isNested() || f.Type.kind == "binary":
			return nil, fmt.Errorf("cannot partition by %q, which has the type %s", name, f.Type.sql())
		default:
			spelled, seen[f] = append(spelled, f.Name), true
		}
	}
	if len(spelled) == len(fields) {
		return nil, errors.New("cannot partition by every column: the files must hold at least one")
	}
	return spelled, nil
}

// loggedPartitionValue turns DuckDB's text of a value into the protocol's.
func loggedPartitionValue(f field, text string) (string, error) {
	switch {
	case text == "":
		return "", fmt.Errorf("the partition column %q holds an empty string, which Delta cannot tell from NULL; use nullif(..., '') or another value", f.Name)
	case f.Type.isFloat():
		return strings.NewReplacer("inf", "Infinity", "-nan", "NaN", "nan", "NaN").Replace(text), nil
	case f.Type.kind == "date" || f.Type.isTimestamp():
		moment, valid := parseMoment(text)
		if !valid {
			return "", fmt.Errorf("the partition column %q holds %s, which is outside the years 1 to 9999", f.Name, text)
		}
		layout := map[string]string{"date": time.DateOnly, "timestamp": "2006-01-02T15:04:05.000000Z", "timestamp_ntz": "2006-01-02 15:04:05.000000"}
		return moment.Format(layout[f.Type.kind]), nil
	}
	return text, nil
}

// parseMoment reads DuckDB's text of a date or a timestamp, within the years that all readers know.
func parseMoment(text string) (time.Time, bool) {
	for _, layout := range []string{time.DateTime, time.DateTime + "-07", time.DateOnly, time.DateTime + "-07:00", time.DateTime + "-07:00:00"} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment.UTC(), true
		}
	}
	return time.Time{}, false
}

// partitionFolder is for people alone: readers take values from the log.
func partitionFolder(name string, value *string) string {
	if value == nil {
		return escape(name) + "=__HIVE_DEFAULT_PARTITION__"
	}
	return escape(name) + "=" + escape(*value)
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// partitionKey is equal for the files of one partition.
func (s *Snapshot) partitionKey(file *File) string {
	return joinEach(s.PartitionBy, func(name string) string {
		if value := s.partitionValue(*findField(s.fields, name), file); value != nil {
			return strconv.Quote(*value)
		}
		return ""
	})
}
