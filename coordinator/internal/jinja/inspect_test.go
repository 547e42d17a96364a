package jinja

import (
	"strings"
	"testing"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

func TestCallsAndMentions(t *testing.T) {
	template, err := Parse("m.sql", "{{ a(b(), k=c()) if d() }}\n{% for x in e() if f() %}{{ adapter.dispatch('g')(this) }}{% endfor %}", 1)
	if err != nil {
		t.Fatal(err)
	}
	calls := template.Calls()
	if got := joinEach(calls, " ", func(c Call) string { return c.Receiver + "." + c.Name }); got != ".d .a .b .c .e adapter.dispatch . .f" {
		t.Fatalf("the calls are %s", got)
	}
	if name, _ := calls[5].Args[0].Literal(); name != "g" || calls[5].Pos().String() != "m.sql:2:29" {
		t.Errorf("dispatch has %v at %v", name, calls[5].Pos())
	}
	if inner, _ := calls[1].Keywords[0].Value.Call(); inner.Name != "c" {
		t.Errorf("the keyword's call is %+v", inner)
	}
	if !template.Mentions("this") || template.Mentions("dispatch") {
		t.Error("Mentions must count variables and not attributes")
	}
}

func TestExpressionForms(t *testing.T) {
	for _, c := range []struct{ source, literal, unrendered string }{
		{"[1, -2.5, ('a',), {'k': none}]", "[1, -2.5, ('a',), {'k': None}]", "[1, -2.5, ['a'], {'k': None}]"},
		{`[x, var("a", d=[1])]`, "", `['x', "var('a', d=[1])"]`},
		{"a.b[0] ~ 'c' not in (d,) and not -e or f(*g, **h)", "", `"a.b[0] ~ 'c' not in (d,) and not -e or f(*g, **h)"`},
		{"1 if a < 2", "", `"CondExpr(test=Compare(expr=Name(name='a', ctx='load'), ops=[Operand(op='lt', expr=Const(value=2))]), expr1=Const(value=1), expr2=None)"`},
		{"(1 + 2) | round(k=3)", "", `"Filter(node=Add(left=Const(value=1), right=Const(value=2)), name='round', args=[], kwargs=[Keyword(key='k', value=Const(value=3))], dyn_args=None, dyn_kwargs=None)"`},
	} {
		template, err := ParseExpression(diag.Pos{}, c.source)
		if err != nil {
			t.Fatal(err)
		}
		e, _ := template.Expression()
		if v, ok := e.Literal(); ok != (c.literal != "") || ok && py.Repr(v) != c.literal {
			t.Errorf("%s is the literal %s, %v", c.source, py.Repr(v), ok)
		}
		if got := py.Repr(e.Unrendered()); got != c.unrendered {
			t.Errorf("%s is unrendered as %s", c.source, got)
		}
	}
	if _, err := ParseExpression(diag.Pos{}, "a }} b"); err == nil || !strings.Contains(err.Error(), "the end of the expression") {
		t.Errorf("text after an expression gives %v", err)
	}
}
