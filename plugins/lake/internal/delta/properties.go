package delta

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settable tells, for each of Delta's own properties that is obeyed here, whether a value is valid.
var settable = map[string]func(value string) bool{
	"delta.appendOnly":                 isBoolean,
	"delta.enableExpiredLogCleanup":    isBoolean,
	"delta.checkpointInterval":         isAtLeast(1),
	"delta.dataSkippingNumIndexedCols": isAtLeast(-1),
	fileRetention.property:             isPeriod,
	logRetention.property:              isPeriod,
}

func isBoolean(value string) bool { return value == "true" || value == "false" }

func isAtLeast(least int) func(string) bool {
	return func(value string) bool {
		number, err := strconv.Atoi(value)
		return err == nil && number >= least
	}
}

func isPeriod(value string) bool {
	_, valid := parsePeriod(value)
	return valid
}

// setProperties refuses one that would promise other programs what this writer does not do.
func (s *state) setProperties(properties map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		value, isValid := properties[name], settable[name]
		if current, isSet := s.metadata.Configuration[name]; isSet && current == value {
			continue
		}
		switch {
		case isValid != nil && !isValid(value):
			return fmt.Errorf("the table property %s cannot be %q", name, value)
		case isValid == nil && strings.HasPrefix(strings.ToLower(name), "delta.") && (!strings.HasPrefix(name, "delta.enable") || value != "false"):
			return fmt.Errorf("the table property %s is not supported; of Delta's own, these are: %s", name, strings.Join(slices.Sorted(maps.Keys(settable)), ", "))
		case name == "delta.appendOnly" && value == "true":
			s.protocol = s.protocol.with("appendOnly")
		}
		s.metadata.Configuration[name] = value
	}
	return nil
}

// period is a property that holds a length of time.
type period struct {
	property string
	fallback time.Duration
}

const day = 24 * time.Hour

var (
	fileRetention = period{"delta.deletedFileRetentionDuration", 7 * day}
	logRetention  = period{"delta.logRetentionDuration", 30 * day}

	timeUnits = map[string]time.Duration{
		"week": 7 * day, "day": day, "hour": time.Hour, "minute": time.Minute, "second": time.Second,
		"millisecond": time.Millisecond, "microsecond": time.Microsecond, "nanosecond": time.Nanosecond,
	}
)

func (s *Snapshot) period(p period) (time.Duration, error) {
	text, isSet := s.Properties[p.property]
	if !isSet {
		return p.fallback, nil
	}
	length, valid := parsePeriod(text)
	if !valid {
		return 0, s.table.fail(fmt.Errorf("its property %s is %q, which is not a period such as \"interval 7 days\"", p.property, text))
	}
	return length, nil
}

// parsePeriod reads text such as "interval 1 week 2 days".
func parsePeriod(text string) (length time.Duration, valid bool) {
	words := strings.Fields(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "interval"))
	valid, total := len(words) > 0 && len(words)%2 == 0, 0.0
	for i := 0; valid && i < len(words); i += 2 {
		count, err := strconv.ParseUint(words[i], 10, 64)
		unit := timeUnits[strings.TrimSuffix(words[i+1], "s")]
		valid, total = err == nil && unit != 0, total+float64(count)*float64(unit)
	}
	return time.Duration(min(total, 1<<62)), valid
}
