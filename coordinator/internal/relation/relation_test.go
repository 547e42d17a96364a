package relation

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"tenon/coordinator/internal/jinja"
	"tenon/coordinator/internal/py"
	"tenon/sdk/adapterv1"
)

func testRules(naming *adapterv1.Naming) *Rules {
	return NewRules(&adapterv1.Description{Type: "postgres", Naming: naming}, Overrides{})
}

func TestValues(t *testing.T) {
	rules := testRules(&adapterv1.Naming{MaxIdentifierBytes: 63})
	names := jinja.Vars(py.DictOf("r", rules.New("db", "s", "t", KindTable), "Relation", rules.RelationClass(), "Column", rules.ColumnClass()), nil)
	for _, test := range [][2]string{
		{`r`, `"db"."s"."t"`},
		{`[r]`, `[<PostgresRelation "db"."s"."t">]`},
		{`r is mapping, r.is_table, r.is_view, r['name'], r.path.schema`, `(True, True, False, 't', 's')`},
		{`r.get('metadata', {}).get('type')`, `PostgresRelation`},
		{`r.include(database=false).quote(identifier=false)`, `"s".t`},
		{`r.without_identifier()`, `"db"."s"`},
		{`r.incorporate(path={'identifier': 'a"b', 'database': none}, type='view').render()`, `"s"."a""b"`},
		{`r.path.get_part('schema'), r.quote_policy.get_part('identifier'), Relation.get_default_quote_policy().get_part('schema')`, `('s', True, True)`},
		{`r.replace_path(schema='Up').path.get_lowered_part('schema'), r.path == r.path, r.path.to_dict().identifier`, `('up', True, 't')`},
		{`Relation.create(schema='s', identifier='t', quote_policy=r.quote(schema=false).quote_policy)`, `s."t"`},
		{`r.incorporate(path=r.replace_path(identifier='u').path).identifier`, `u`},
		{`r.replace_path(schema='x').schema ~ r.schema`, `xs`},
		{`r.information_schema('tables')`, `"db".INFORMATION_SCHEMA.tables`},
		{`r.information_schema().replace(information_schema_view='columns')`, `"db".INFORMATION_SCHEMA.columns`},
		{`r.matches(identifier='t'), r.matches(identifier='T')`, `(True, False)`},
		{`r == Relation.create('db', 's', 't', 'table'), r == Relation.create('db', 's', 't')`, `(True, False)`},
		{`Relation.create(schema='s', identifier='t', quote_policy={'schema': false})`, `s."t"`},
		{`Relation.create(identifier='x' * 64, type='table')`, `error: longer than 63`},
		{`Relation.create(identifier=1)`, `error: identifier must be a string`},
		{`Relation.add_ephemeral_prefix('a')`, `__dbt__cte__a`},
		{`Column('a', 'character varying', 12).data_type`, `character varying(12)`},
		{`Column('a', 'character varying').data_type, Column('a', 'VARCHAR').data_type`, `('character varying', 'character varying(256)')`},
		{`Column.from_description('a', 'numeric(10, 2)').literal(1)`, `1::numeric(10,2)`},
		{`Column.from_description('a', 'varchar(max)')`, `error: not an integer`},
		{`Column.create('a', 'string').dtype`, `TEXT`},
		{`Column('a', 'varchar', 2).can_expand_to(Column('a', 'text'))`, `True`},
		{`Column('a', 'HUGEINT').is_number(), Column('a', 'date').is_number()`, `(True, False)`},
		{`Column('a', 'date').string_size()`, `error: needs a text column`},
		{`Column('a', 'STRUCT("b, c" DECIMAL(4,1), d STRUCT(e INT))').flatten() | map(attribute='name') | join('|')`, `a.b, c|a.d.e`},
	} {
		template, err := jinja.Parse("test", "{{ "+test[0]+" }}", 1)
		if err != nil {
			t.Fatal(err)
		}
		got, err := template.Render(t.Context(), names, jinja.Options{})
		if part, fails := strings.CutPrefix(test[1], "error: "); fails && (err == nil || !strings.Contains(err.Error(), part)) || !fails && got != test[1] {
			t.Errorf("%s\n got: %s, %v\nwant: %s", test[0], got, err, test[1])
		}
	}
}

func TestLimitAndFilter(t *testing.T) {
	day := time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC)
	filter := &Filter{Column: "at", Start: day, End: day.AddDate(0, 0, 1)}
	const window = ` where at >= '2024-01-31 00:00:00+00:00' and at < '2024-02-01 00:00:00+00:00')`
	for _, test := range []struct {
		identifier string
		bare       bool
		limit      *int64
		filter     *Filter
		want       string
	}{
		{"t", false, new(int64), nil, `(select * from "t" where false limit 0) _dbt_limit_subq_t`},
		{"a b", false, new(int64(5)), nil, `(select * from "a b" limit 5) "_dbt_limit_subq_a b"`},
		{"t", false, nil, filter, `(select * from "t"` + window + ` _dbt_et_filter_subq_t`},
		{"t", true, new(int64), filter, `(select * from (select * from "t" where false limit 0)` + window},
	} {
		relation := testRules(&adapterv1.Naming{BareSubqueries: test.bare}).New("", "", test.identifier, "")
		relation.Limit, relation.Filter = test.limit, test.filter
		if got := relation.String(); got != test.want {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}

func TestSuffixedNamesFitAndStayApart(t *testing.T) {
	rules := testRules(&adapterv1.Naming{MaxIdentifierBytes: 63})
	start := strings.Repeat("é", 30)
	one, _ := rules.Suffixed(start+"1", "__dbt_tmp")
	two, _ := rules.Suffixed(start+"2", "__dbt_tmp")
	if one == two || len(one) > 63 || !utf8.ValidString(one) || !strings.HasSuffix(one, "__dbt_tmp") {
		t.Errorf("got %q and %q", one, two)
	}
	if _, err := rules.Suffixed("t", strings.Repeat("x", 63)); err == nil {
		t.Error("a suffix that leaves no room was accepted")
	}
}

func TestProtoKeepsQuoting(t *testing.T) {
	rules := NewRules(&adapterv1.Description{Naming: &adapterv1.Naming{Quote: "`", Omitted: &adapterv1.Parts{Database: true}}}, Overrides{Schema: new(false)})
	if got := rules.FromProto(rules.New("db", "s", "t", "").Proto()).String(); got != "s.`t`" {
		t.Errorf("got %s", got)
	}
}
