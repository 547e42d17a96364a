package relation

import (
	"strconv"
	"strings"
	"time"

	"tenon/sdk/adapterv1"
)

// The kinds of relation that dbt names. A plugin may add its own.
const (
	KindTable            = "table"
	KindView             = "view"
	KindCTE              = "cte"
	KindMaterializedView = "materialized_view"
	KindExternal         = "external"
	KindPointerTable     = "pointer_table"
	KindFunction         = "function"
)

// Relation is a name in the warehouse. An empty part is dbt's None. Only its
// maker may set fields; everyone else changes a Clone.
type Relation struct {
	Database, Schema, Identifier string
	// Kind is empty when unknown.
	Kind             string
	Quoting, Include Policy
	// Temporary is set when the relation lives only as long as the session.
	Temporary bool
	// Limit and Filter, if set, make String a subquery of some of the rows.
	Limit  *int64
	Filter *Filter
	// Location, if set, is SQL that is written in place of the name.
	Location string

	rules *Rules
	// catalog is set for an information schema, and view names one of its views.
	catalog bool
	view    string
}

// Filter keeps the rows with Start <= Column < End.
type Filter struct {
	// Column is SQL.
	Column     string
	Start, End time.Time
}

// Clone returns a copy to change.
func (r *Relation) Clone() *Relation {
	clone := *r
	return &clone
}

// WithKind returns the same name as another kind of relation.
func (r *Relation) WithKind(kind string) *Relation {
	clone := r.Clone()
	clone.Kind = kind
	return clone
}

// WithSuffix returns a neighbour whose identifier ends in suffix. See Rules.Suffixed.
func (r *Relation) WithSuffix(suffix string) (*Relation, error) {
	identifier, err := r.rules.Suffixed(r.Identifier, suffix)
	if err != nil {
		return nil, err
	}
	clone := r.Clone()
	clone.Identifier = identifier
	return clone, nil
}

// WithoutIdentifier returns the schema that holds the relation.
func (r *Relation) WithoutIdentifier() *Relation {
	clone := r.Clone()
	clone.Identifier, clone.Include[Identifier] = "", false
	return clone
}

// InformationSchema returns the information schema of the relation's database, or one of its views.
func (r *Relation) InformationSchema(view string) *Relation {
	catalog := r.rules.New(r.Database, "", "INFORMATION_SCHEMA", KindView)
	catalog.Quoting = Policy{r.Quoting[Database], r.Quoting[Schema], false}
	catalog.Include = Policy{r.Database != "", false, true}
	catalog.catalog, catalog.view = true, view
	return catalog
}

// Proto returns the relation as the adapter protocol names it, or nil for nil.
func (r *Relation) Proto() *adapterv1.Relation {
	if r == nil {
		return nil
	}
	name := &adapterv1.Relation{Database: r.Database, Schema: r.Schema, Identifier: r.Identifier, Kind: r.Kind, Temporary: r.Temporary}
	if r.Quoting != (Policy{true, true, true}) {
		name.Unquoted = &adapterv1.Parts{Database: !r.Quoting[Database], Schema: !r.Quoting[Schema], Identifier: !r.Quoting[Identifier]}
	}
	return name
}

func (r *Relation) path() [3]string { return [3]string{r.Database, r.Schema, r.Identifier} }

func (r *Relation) setPath(path [3]string) {
	r.Database, r.Schema, r.Identifier = path[Database], path[Schema], path[Identifier]
	r.Temporary = r.Temporary && r.Schema == ""
}

// Render returns the name as SQL, with no limit or filter.
func (r *Relation) Render() string {
	if r.Location != "" {
		return r.Location
	}
	quote := r.rules.quote
	var name strings.Builder
	name.Grow(len(r.Database) + len(r.Schema) + len(r.Identifier) + len(`""."".""`))
	for part, text := range r.path() {
		if text == "" || !r.Include[part] {
			continue
		}
		if name.Len() > 0 {
			name.WriteByte('.')
		}
		if r.Quoting[part] {
			name.WriteString(quote)
			name.WriteString(strings.ReplaceAll(text, quote, quote+quote))
			name.WriteString(quote)
		} else {
			name.WriteString(text)
		}
	}
	if r.view != "" {
		name.WriteString("." + r.view)
	}
	return name.String()
}

// String returns what `{{ relation }}` prints: the name inside its limit and filter.
func (r *Relation) String() string {
	if r.Kind == KindFunction {
		return r.Render()
	}
	return r.filtered(r.limited())
}

func (r *Relation) limited() string {
	switch {
	case r.Limit == nil:
		return r.Render()
	case *r.Limit == 0:
		return r.subquery(r.Render(), "where false limit 0", "limit")
	}
	return r.subquery(r.Render(), "limit "+strconv.FormatInt(*r.Limit, 10), "limit")
}

func (r *Relation) filtered(rows string) string {
	if r.Filter == nil {
		return rows
	}
	column := r.Filter.Column
	start, end := timeText(r.Filter.Start), timeText(r.Filter.End)
	if r.rules.zoneless {
		start, end = strings.TrimSuffix(start, "+00:00"), strings.TrimSuffix(end, "+00:00")
	}
	condition := column + " >= '" + start + "' and " + column + " < '" + end + "'"
	return r.subquery(rows, "where "+condition, "et_filter")
}

func (r *Relation) subquery(rows, clause, purpose string) string {
	query := "(select * from " + rows + " " + clause + ")"
	if r.rules.naming.GetBareSubqueries() {
		return query
	}
	alias := "_dbt_" + purpose + "_subq_" + r.Identifier
	if strings.ContainsFunc(alias, needsQuotes) {
		alias = r.rules.Quote(alias)
	}
	return query + " " + alias
}

func needsQuotes(c rune) bool {
	return c < 0x80 && c != '_' && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z')
}

// timeText is Python's str of a datetime in UTC.
func timeText(t time.Time) string {
	if t.Nanosecond() >= 1000 {
		return t.UTC().Format("2006-01-02 15:04:05.000000-07:00")
	}
	return t.UTC().Format("2006-01-02 15:04:05-07:00")
}
