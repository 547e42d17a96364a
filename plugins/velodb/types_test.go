package velodb

import "testing"

func TestTypesHaveOneSpelling(t *testing.T) {
	for text, want := range map[string]dataType{
		"tinyint(1)": "boolean", "int(11)": "int", "decimalv3(10, 2)": "decimal(10,2)", "datev2": "date", "datetimev2(6)": "datetime(6)",
		"datetime": "datetime(0)", "timestamp(3)": "timestamptz(3)", "bigint unsigned": "largeint", "varchar(*)": textKey, "array<int(11)>": "array<int(11)>",
	} {
		if got := storedType(text); got != want {
			t.Errorf("stored %q: got %q, want %q", text, got, want)
		}
	}
	for text, want := range map[string]dataType{
		"TEXT": "string", "timestamp": "datetime(6)", "numeric": "decimal(38,9)", "character varying(20)": "varchar(20)",
		"double precision": "double", "tinyint(1)": "tinyint", "varchar(3) default 'A'": "varchar(3) default 'A'",
	} {
		if got := declaredType(text); got != want {
			t.Errorf("declared %q: got %q, want %q", text, got, want)
		}
	}
}

// A needless check costs a reading of all rows, and a missing one loses values.
func TestWhichConversionsAreChecked(t *testing.T) {
	const (
		roundTrip = "not (cast(cast(v as int) as bigint) <=> v)"
		notJSON   = "v is not null and cast(v as json) is null"
	)
	for _, c := range []struct {
		from, to dataType
		mayRound bool
		want     string
	}{
		{"int", "bigint", false, ""},
		{"date", "datetime(0)", false, ""},
		{"varchar(3)", "varchar(4)", false, ""},
		{"json", "string", false, ""},
		{"bigint", "int", false, roundTrip},
		{"bigint", "int", true, roundTrip},
		{"string", "json", false, notJSON},
		{"string", "varchar(4)", true, "length(cast(v as string)) > 4"},
		{"json", "varchar(4)", false, "length(cast(v as string)) > 4"},
		{"double", "decimal(5,1)", true, "v is not null and cast(v as decimal(5,1)) is null"},
		{"datetime(6)", "date", true, "not (cast(cast(v as date) as datetime(6)) <=> v)"},
		{"string", "date", false, "v is not null and cast(v as date) is null or cast(cast(v as date) as datetime(6)) <> cast(v as datetime(6))"},
	} {
		if got := loss("v", c.from, c.to, c.mayRound); got != c.want {
			t.Errorf("%s to %s: got %q, want %q", c.from, c.to, got, c.want)
		}
	}
}

func FuzzTypes(f *testing.F) {
	for _, text := range []string{"varchar(10)", "decimalv3(10, 2)", "array<int>", "timestamp(", ")("} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		typ := storedType(text)
		if key := typ.asKey(); key != "" && (!key.isScalar() || key.is("string", "float", "double")) {
			t.Errorf("%q would be a key of type %s", text, key)
		}
		if got := loss("v", typ, typ, false); got != "" {
			t.Errorf("%q is checked against itself by %s", text, got)
		}
	})
}
