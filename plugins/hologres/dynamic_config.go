package hologres

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"tenon/plugins/pgfamily"
	"tenon/sdk"
	"tenon/sdk/sqltext"
)

// A dynamic table's options, each of which is also a config key.
const (
	freshness         = "freshness"
	autoRefresh       = "auto_refresh_enable"
	refreshMode       = "auto_refresh_mode"
	computingResource = "computing_resource"
	changeFormat      = "base_table_cdc_format"
	keyTimeFormat     = "partition_key_time_format"
	activeTime        = "auto_refresh_partition_active_time"
)

const day = 24 * time.Hour

// dynamicConfig is the part of a config that only dynamic tables use.
type dynamicConfig struct {
	// Freshness is a `freshness` that is text. As a mapping, that key is dbt's own.
	Freshness         string   `key:"warehouse_freshness"`
	TargetLag         string   `key:"target_lag"`
	AutoRefresh       *bool    `key:"auto_refresh_enable"`
	RefreshMode       string   `key:"auto_refresh_mode"`
	ComputingResource string   `key:"computing_resource"`
	ChangeFormat      string   `key:"base_table_cdc_format"`
	PartitionKey      []string `key:"partition_key"`
	PartitionType     string   `key:"partition_type"`
	KeyTimeFormat     string   `key:"partition_key_time_format"`
	ActiveTime        string   `key:"auto_refresh_partition_active_time"`
	TimeToLive        *int     `key:"time_to_live_in_seconds"`
	StorageMode       string   `key:"storage_mode"`
	OnChange          string   `key:"on_configuration_change"`
}

// readOptions adds a dynamic table's options to the properties.
func (c *config) readOptions(m *mistakes) {
	lag, refreshes := cmp.Or(c.Freshness, c.TargetLag), c.AutoRefresh == nil || *c.AutoRefresh
	if lag == "" && c.Materialized == materializedView {
		// As elsewhere, a materialized view then changes only when it is run.
		lag, refreshes = "1 hours", c.AutoRefresh != nil && *c.AutoRefresh
	}
	switch span, unit := parseSpan(lag); {
	case lag == "":
		m.add(freshness, "is missing, and a dynamic table needs it").hint("add freshness='30 minutes', for instance")
	case span == 0 || unit == "days":
		m.add(freshness, "is %q, but must be a whole number of minutes or hours, from 1 minute", lag).hint("write '30 minutes' or '2 hours'")
	default:
		c.properties[freshness] = strings.Fields(lag)[0] + " " + unit
	}
	choose := func(key, value string, choices ...string) {
		if value = strings.ToLower(value); value != "" && !slices.Contains(choices, value) {
			m.add(key, "is %q, but must be %s", value, strings.Join(choices, " or "))
		}
		c.properties.set(key, value)
	}
	c.properties[autoRefresh], c.properties[computingResource] = strconv.FormatBool(refreshes), cmp.Or(c.ComputingResource, "serverless")
	c.properties[orientation] = cmp.Or(c.properties[orientation], "column")
	choose(refreshMode, cmp.Or(c.RefreshMode, "auto"), "auto", "incremental", "full")
	choose(changeFormat, c.ChangeFormat, "stream", "binlog")
	choose(storageMode, c.StorageMode, "hot", "cold")
	if c.TimeToLive != nil {
		if c.properties[timeToLive] = strconv.Itoa(*c.TimeToLive); *c.TimeToLive < 1 {
			m.add(timeToLive, "must be 1 or more")
		}
	}
	if c.PartitionType != "" && c.PartitionType != "logical" {
		m.add("partition_type", "is %q, but this adapter makes only logical partitions", c.PartitionType)
	}
	c.readPartitionOptions(m)
}

func (c *config) readPartitionOptions(m *mistakes) {
	if len(c.partitionKey) == 0 {
		for key, value := range map[string]string{keyTimeFormat: c.KeyTimeFormat, activeTime: c.ActiveTime} {
			if value != "" {
				m.add(key, "needs a `%s`", partitionKeyConfig)
			}
		}
		return
	}
	format := cmp.Or(c.KeyTimeFormat, "YYYY-MM-DD")
	var length time.Duration
	switch strings.NewReplacer("-", "", "_", "", "/", "", " ", "").Replace(format) {
	case "YYYYMMDDHH24":
		length = time.Hour
	case "YYYYMMDD":
		length = day
	case "YYYYMM":
		length = 31 * day
	case "YYYYQ":
		length = 92 * day
	case "YYYY":
		length = 366 * day
	default:
		m.add(keyTimeFormat, "is %q, which is no format of an hour, day, month, quarter or year", format).hint("write YYYYMMDD or YYYY-MM-DD, for instance")
	}
	active := cmp.Or(c.ActiveTime, strconv.Itoa(int(length/day)+1)+" days")
	if span, _ := parseSpan(active); span <= length {
		m.add(activeTime, "is %q, but must be a number of minutes, hours or days that is longer than one partition", active)
	}
	c.properties[keyTimeFormat], c.properties[activeTime] = format, active
}

// parseSpan reads text such as "30 minutes". It gives zero for anything else.
func parseSpan(text string) (span time.Duration, unit string) {
	words := strings.Fields(strings.ToLower(text))
	if len(words) != 2 {
		return 0, ""
	}
	unit = strings.TrimSuffix(words[1], "s") + "s"
	count, err := strconv.Atoi(words[0])
	if err != nil || count < 0 || count > 100_000 {
		return 0, ""
	}
	return time.Duration(count) * map[string]time.Duration{"minutes": time.Minute, "hours": time.Hour, "days": day}[unit], unit
}

// sameOption allows for the server storing a value in a spelling of its own.
func sameOption(key, a, b string) bool {
	normal := func(value string) string {
		switch {
		case key == freshness || key == activeTime:
			if span, _ := parseSpan(value); span > 0 {
				return span.String()
			}
		case key == autoRefresh:
			on, _ := strconv.ParseBool(value)
			return strconv.FormatBool(on || value == "on")
		case slices.Contains(columnProperties(), key):
			items := sdk.Mapped(splitList(value), func(item string) string {
				name, option := splitOption(item)
				if option == "asc" || option == "on" {
					option = ""
				}
				return name + ":" + option
			})
			if key == bitmapColumns || key == dictionaryColumns {
				slices.Sort(items)
			}
			return commas(items)
		}
		return strings.ToLower(value)
	}
	return normal(a) == normal(b)
}

// alterable reports whether the server may give an option a new value in place.
func alterable(key, value string) bool {
	return key == refreshMode && value != "incremental" ||
		slices.Contains([]string{freshness, autoRefresh, computingResource, activeTime, bitmapColumns, dictionaryColumns, timeToLive}, key)
}

// beyondIncremental names the first thing in a query that cannot be refreshed incrementally, or gives "".
func beyondIncremental(query string) string {
	tokens := slices.Collect(pgfamily.Syntax().Tokens(query))
	is := func(i int, words ...string) bool {
		return i >= 0 && i < len(tokens) && slices.ContainsFunc(words, tokens[i].Is)
	}
	// inQuery says, for each open parenthesis, whether it holds a query and not a function's arguments.
	inQuery := []bool{true}
	for i, token := range tokens {
		switch {
		case token.Is("("):
			inQuery = append(inQuery, is(i+1, "select", "with"))
		case token.Is(")") && len(inQuery) > 1:
			inQuery = inQuery[:len(inQuery)-1]
		case token.Kind != sqltext.Word || is(i-1, ".", "as"):
		case token.Is("over") && is(i-1, ")"):
			return "a window function"
		case is(i, "in", "exists") && is(i+1, "(") && is(i+2, "select", "with"):
			return "an " + strings.ToUpper(token.Text) + " subquery"
		case is(i, "except", "intersect", "limit"):
			return strings.ToUpper(token.Text)
		case token.Is("order") && inQuery[len(inQuery)-1]:
			return "ORDER BY"
		}
	}
	return ""
}
