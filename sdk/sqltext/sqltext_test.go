package sqltext

import (
	"slices"
	"strings"
	"testing"
)

var (
	postgres = Syntax{DollarQuotes: true, EscapeStrings: true, NestedComments: true}
	mysql    = Syntax{BackslashEscapes: true, Backticks: true}
	scripted = Syntax{Blocks: true}
)

// In these scripts, ¶ is a semicolon that ends a statement.
var splitTests = []struct {
	syntax Syntax
	script string
}{
	{postgres, "select 1¶select 2"},
	{postgres, `select ';', ";", 'it''s;', 'a\'¶ select 2¶`},
	{postgres, `select e'a\';', E'\\'¶ select 2`},
	{postgres, "select 1 -- no;\r\n¶ select /* a /* b; */ c; */ 2"},
	{postgres, "do $$ a; b $$¶ do $x$ $$; $x$¶ select $1¶ select a$b$¶ select 2"},
	{postgres, "begin¶ select case when a then 1 end¶ end¶ select 1"},
	{postgres, "create function f() begin atomic select case when a then 1 end; select 2; end¶ select 3"},
	{postgres, "create rule r as on insert to t do (a; b)¶ select 1"},
	{postgres, "select 1¶ select 'never; closed"},
	{postgres, "select 1¶ /* never; closed"},
	{mysql, "select 'a\\';', `;`¶ /* /* */ select $$¶ select 2"},
	{scripted, "do begin if a then b; end if; begin c; end; end¶ select 1"},
}

func TestSplit(t *testing.T) {
	for _, test := range splitTests {
		var want []string
		for piece := range strings.SplitSeq(strings.TrimSuffix(test.script, "¶"), "¶") {
			want = append(want, strings.TrimSpace(piece))
		}
		if got := test.syntax.Split(strings.ReplaceAll(test.script, "¶", ";")); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := postgres.Split(" ;; -- nothing\n; /* at all */"); got != nil {
		t.Errorf("got %q from comments alone", got)
	}
}

func TestSplitList(t *testing.T) {
	if got, want := postgres.SplitList(`a, f(b, c) , "d,e", x[1,2]`), []string{"a", "f(b, c)", `"d,e"`, "x[1,2]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBind(t *testing.T) {
	for _, test := range []struct{ sql, placeholder, want string }{
		{"select %s, '100%%', 5 %%s, 1-%s -- %s", "%s", "select '%s', '100%', 5 %s, 1- -2 -- %s"},
		{"select ?, '?', 7 % 2, ?", "?", "select '%s', '?', 7 % 2,  -2"},
		{"select ?", "?", ""},
		{"select ?, ?, ?", "?", ""},
	} {
		got, err := postgres.Bind(test.sql, test.placeholder, []string{"'%s'", "-2"})
		if got != test.want || (err != nil) != (test.want == "") {
			t.Errorf("%s: got %q, %v; want %q", test.sql, got, err, test.want)
		}
	}
}

// FuzzSplit checks that splitting loses no token, that each piece is one
// statement, and that quoted text stays one token.
func FuzzSplit(f *testing.F) {
	for _, test := range splitTests {
		f.Add(strings.ReplaceAll(test.script, "¶", ";"))
	}
	f.Fuzz(func(t *testing.T, script string) {
		for _, syntax := range []Syntax{postgres, mysql, scripted} {
			tokens := func(texts ...string) (found []string) {
				for _, text := range texts {
					for token := range syntax.Tokens(text) {
						if token.Text != ";" {
							found = append(found, strings.TrimRight(token.Text, space))
						}
					}
				}
				return found
			}
			statements := syntax.Split(script)
			if got, want := tokens(statements...), tokens(script); !slices.Equal(got, want) {
				t.Fatalf("tokens %q became %q", want, got)
			}
			for _, statement := range statements {
				if again := syntax.Split(statement); !slices.Equal(again, []string{statement}) {
					t.Fatalf("%q splits again, into %q", statement, again)
				}
			}
			if quoted := syntax.Quote(script); !slices.Equal(tokens(quoted+" x"), []string{quoted, "x"}) {
				t.Fatalf("%q is not one token", quoted)
			}
		}
	})
}
