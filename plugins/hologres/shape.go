package hologres

import (
	"maps"
	"slices"
	"strings"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

const (
	// maxKeyColumns is the server's limit for a primary key.
	maxKeyColumns = 32
	// openNumeric stores a numeric of no stated precision, such as an average, which the server cannot.
	// The scale is generous, since too many digits before the point is an error, and after it a silent rounding.
	openNumeric = "numeric(38,18)"
)

// shape is all of a table's definition. Its names are as stored.
type shape struct {
	columns                  []column
	primaryKey, partitionKey []string
	properties               properties
	// constraints are those that the project wrote as SQL.
	constraints []string
}

type column struct {
	name, sqlType string
	notNull       bool
	// clauses follow the type, such as a default.
	clauses string
}

// column gives nil if the shape, which may be nil too, has none of that name.
func (s *shape) column(name string) *column {
	if s != nil {
		if i := slices.IndexFunc(s.columns, func(c column) bool { return c.name == name }); i >= 0 {
			return &s.columns[i]
		}
	}
	return nil
}

func (s *shape) names() []string {
	return sdk.Mapped(s.columns, func(c column) string { return c.name })
}

// resolve finds the column that a partition key means. The vendor's adapter takes
// the name exactly as written, and anyone else would take it as SQL.
func (s *shape) resolve(written string) string {
	if s.column(written) != nil {
		return written
	}
	return storedName(written)
}

func (s *shape) equal(other *shape) bool {
	return slices.Equal(s.columns, other.columns) && slices.Equal(s.primaryKey, other.primaryKey) &&
		slices.Equal(s.partitionKey, other.partitionKey) && maps.Equal(s.properties, other.properties)
}

func (s *shape) createSQL(p *sqladapter.Plan, table *pb.Relation) string {
	elements := sdk.Mapped(s.columns, func(c column) string {
		sql := p.Quote(c.name) + " " + c.sqlType
		if c.notNull {
			sql += " not null"
		}
		return strings.TrimSpace(sql + " " + c.clauses)
	})
	if len(s.primaryKey) > 0 {
		elements = append(elements, "primary key ("+commas(p.QuoteAll(s.primaryKey))+")")
	}
	return "create table " + p.Name(table) + " (\n    " + strings.Join(append(elements, s.constraints...), ",\n    ") + "\n)" +
		partitionClause(p, s.partitionKey) + s.properties.clause()
}

func partitionClause(p *sqladapter.Plan, key []string) string {
	if len(key) == 0 {
		return ""
	}
	return "\nlogical partition by list (" + commas(p.QuoteAll(key)) + ")"
}

// declaredShape is that of a contract or a seed.
func declaredShape(prepare *pb.Prepare, m *mistakes) *shape {
	s := &shape{}
	setKey := func(columns []string) {
		if s.primaryKey != nil {
			m.add("constraints", "has more than one primary key").hint("declare one key, with all its columns, on the model")
		}
		s.primaryKey = columns
	}
	for _, declared := range prepare.GetColumns() {
		c := column{name: declared.GetName(), sqlType: withoutTimePrecision(declared.GetType())}
		if !declared.GetQuote() {
			c.name = storedName(c.name)
		}
		if familyOf(c.sqlType) == numeric && !strings.Contains(c.sqlType, "(") {
			key := "data_type"
			if prepare.GetQuery() == "" {
				key = "column_types"
			}
			m.add(key, "gives %s the type %s, which Hologres takes only with a precision", c.name, c.sqlType).hint("write numeric(18,2), for instance")
		}
		for _, constraint := range declared.GetConstraints() {
			switch constraint.GetType() {
			case "not_null":
				c.notNull = true
			case "primary_key":
				setKey([]string{c.name})
			}
			c.clauses = strings.TrimSpace(c.clauses + " " + constraint.GetExpression())
		}
		s.columns = append(s.columns, c)
	}
	for _, constraint := range prepare.GetConstraints() {
		switch columns := sdk.Mapped(constraint.GetColumns(), storedName); constraint.GetType() {
		case "primary_key":
			setKey(columns)
		case "not_null":
			s.require("constraints", columns, m)
		case "custom":
			s.constraints = append(s.constraints, constraint.GetExpression())
		}
	}
	return s
}

// find gives the columns of those names, and refuses each that is missing or of a barred family.
func (s *shape) find(key string, names []string, m *mistakes, barred ...family) []*column {
	var found []*column
	for _, name := range names {
		switch c := s.column(name); {
		case c == nil:
			m.add(key, "names %s, which is not among the columns", name).hint(sdk.DidYouMean(name, s.names()))
		case slices.Contains(barred, familyOf(c.sqlType)):
			m.add(key, "names %s, whose type, %s, Hologres does not allow there", name, c.sqlType)
		default:
			found = append(found, c)
		}
	}
	return found
}

// require is find for columns that the server wants NOT NULL.
func (s *shape) require(key string, names []string, m *mistakes, barred ...family) {
	for _, c := range s.find(key, names, m, barred...) {
		c.notNull = true
	}
}

// configure adds the config's partitions and properties.
func (s *shape) configure(c *config, m *mistakes) {
	s.properties, s.partitionKey = c.properties, sdk.Mapped(c.partitionKey, s.resolve)
	s.check(m)
	if layout := s.properties[orientation]; strings.HasPrefix(layout, "row") && len(s.primaryKey) == 0 && !c.isDynamic() {
		m.add(orientation, "is %s, which needs a primary key", layout).hint("declare a primary_key constraint in an enforced contract, or use column")
	}
}

// check refuses what the server would, and makes the keys' columns NOT NULL.
func (s *shape) check(m *mistakes) {
	for _, c := range s.columns {
		if strings.HasPrefix(c.name, "hg_") {
			m.add("columns", "has %s, and Hologres keeps names that start with hg_ for itself", c.name)
		}
	}
	if len(s.primaryKey) > maxKeyColumns {
		m.add("primary_key", "has %d columns, and the most is %d", len(s.primaryKey), maxKeyColumns)
	}
	s.require("primary_key", s.primaryKey, m, float, numeric, array, json)
	s.require(clusteringKey, s.properties.columns(clusteringKey), m, float, numeric, json)
	s.require(eventTimeColumn, s.properties.columns(eventTimeColumn), m, float, numeric, json)
	for _, c := range s.find(distributionKey, s.properties.columns(distributionKey), m, float, array, json) {
		if len(s.primaryKey) > 0 && !slices.Contains(s.primaryKey, c.name) {
			m.add(distributionKey, "names %s, which is not part of the primary key (%s)", c.name, commas(s.primaryKey))
		}
	}
	s.find(bitmapColumns, s.properties.columns(bitmapColumns), m)
	s.find(dictionaryColumns, s.properties.columns(dictionaryColumns), m)
	for _, c := range s.find(partitionKeyConfig, s.partitionKey, m) {
		if c.notNull = true; familyOf(c.sqlType) != partitionable {
			m.add(partitionKeyConfig, "names %s, whose type is %s", c.name, c.sqlType).
				hint("cast it to integer, text, varchar, date, timestamp or timestamptz")
		}
	}
}

// family is as much of a type as the server's rules ask about.
type family int

const (
	other family = iota
	partitionable
	float
	numeric
	array
	json
)

// baseName gives a type in lower case, less its size.
func baseName(sqlType string) string {
	before, rest, _ := strings.Cut(strings.ToLower(sqlType), "(")
	_, after, _ := strings.Cut(rest, ")")
	return strings.Join(strings.Fields(before+" "+after), " ")
}

func familyOf(sqlType string) family {
	switch name := baseName(sqlType); name {
	case "integer", "int", "int4", "text", "varchar", "character varying", "date",
		"timestamp", "timestamptz", "timestamp without time zone", "timestamp with time zone":
		return partitionable
	case "real", "float", "float4", "float8", "double precision":
		return float
	case "numeric", "decimal":
		return numeric
	case "json", "jsonb":
		return json
	default:
		if strings.HasSuffix(name, "]") || strings.HasSuffix(name, " array") {
			return array
		}
		return other
	}
}

// withoutTimePrecision loses nothing: the server keeps all the digits that it can.
func withoutTimePrecision(sqlType string) string {
	if name := baseName(sqlType); strings.HasPrefix(name, "time") || strings.HasPrefix(name, "interval") {
		return name
	}
	return sqlType
}

// storableType gives the type in which a table keeps a query's column.
func storableType(sqlType string) string {
	switch sqlType {
	case "numeric":
		return openNumeric
	case "bpchar":
		return "text"
	}
	return withoutTimePrecision(sqlType)
}
