package jinja

import (
	"reflect"
	"strings"
	"testing"

	"tenon/coordinator/internal/diag"
)

func TestBlocks(t *testing.T) {
	source := `{{ not jinja at all }} {# {% macro commented() %} #}
{% set stray = "{% macro quoted() %}" %}
  {%- macro a(x="%}") -%}
  body {% if x %}{% raw %}{% endmacro %}{% endraw %}{% endif %}
{%- endmacro %} between
{% docs b %}it's text{% enddocs -%}
`
	at := func(line, column int) diag.Pos { return diag.Pos{File: "f.sql", Line: line, Column: column} }
	body := "body {% if x %}{% raw %}{% endmacro %}{% endraw %}{% endif %}"
	want := []Block{
		{"macro", "a", "\n  {%- macro a(x=\"%}\") -%}\n  " + body + "\n{%- endmacro %}", body, at(2, 41), at(4, 3)},
		{"docs", "b", "{% docs b %}it's text{% enddocs -%}\n", "it's text", at(6, 1), at(6, 13)},
	}
	blocks, strays, err := Blocks("f.sql", source, "macro", "docs")
	if err != nil || !reflect.DeepEqual(blocks, want) || !reflect.DeepEqual(strays, []StrayTag{{"set", at(2, 1)}}) {
		t.Errorf("got %#v, %v, %v", blocks, strays, err)
	}
}

func TestBlocksMistakes(t *testing.T) {
	for source, want := range map[string]string{
		"\n{% macro a() %}":                            "f.sql:2:1: this 'macro' block is never closed",
		"{% macro a() %}\n{% macro b() %}":             "f.sql:2:1: a 'macro' block cannot stand inside another block\n  hint: the 'macro' block that opens at line 1 needs its {% endmacro %}",
		"{% if x %}\n{% macro a() %}":                  "f.sql:2:1: a 'macro' block must stand at the top level",
		"{% macro a() %}{% endif %}":                   "f.sql:1:16: 'endif' does not belong",
		"{% macro a() %}\n{% for x in y %}{% endif %}": "the 'for' block that opens at line 2",
		"{% macro a(x='1) %}":                          "f.sql:1:1: a string in this tag is not closed",
		"a {{ b":                                       "f.sql:1:3: this tag is never closed",
		"{# b":                                         "comment is never closed",
		"{% raw %}":                                    "'raw' block is never closed",
	} {
		if _, _, err := Blocks("f.sql", source, "macro"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", source, err, want)
		}
	}
}
