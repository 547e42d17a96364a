package globals_test

import (
	"strings"
	"testing"

	"tenon/coordinator/internal/globals"
	"tenon/coordinator/internal/project/projecttest"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

func setUp(t *testing.T) (*projecttest.Fixture, *globals.Globals) {
	f := projecttest.New(t, nil)
	f.Invocation.Env = map[string]string{"PORT": "5432", "DBT_ENV_SECRET_A": "otter-9902", "DBT_ENV_SECRET_B": "marble-4471", "DBT_ENV_PRIVATE_C": "x"}
	f.Invocation.Flags.All = map[string]any{"full_refresh": true}
	return f, globals.New(f.Invocation, f.Log)
}

func render(t *testing.T, renderer *globals.Renderer, text string) (string, error) {
	node, err := yaml.Parse("a.yml", "key: "+text)
	if err != nil {
		t.Fatal(err)
	}
	node, err = renderer.Node(t.Context(), node)
	return py.Repr(node.Get("key").Value()), err
}

func TestValues(t *testing.T) {
	_, g := setUp(t)
	renderer := g.ProjectRenderer(py.DictOf("n", 2, "twice", "{{ var('n') * 2 }}", "names", []string{"a"}), py.DictOf("name", "dev"))
	for _, test := range [][2]string{
		{`"{{ env_var('PORT') }}"`, `'5432'`},
		{`"{{ env_var('PORT') | as_number }}"`, `5432`},
		{`"{{ env_var('DBT_ENV_PRIVATE_C', 'unseen') }}"`, `'unseen'`},
		{`["{{ var('names') }}", "{{ var('twice') }}", "{{ var('no', none) }}", "{{ var.has_var('n') }}"]`, `[['a'], '4', None, True]`},
		{`"{{ target.name }}_{{ missing }}"`, `'dev_'`},
		{`[2026-01-31, 2026-01-31 10:00:00]`, `['2026-01-31', '2026-01-31T10:00:00']`},
		{"|\n  one\n  two\n", `'one\ntwo'`},
		{`"{{ [flags.WHICH, flags.FULL_REFRESH, flags.EMPTY] }}"`, `['parse', True, None]`},
		{`"{{ run_started_at | string }}"`, `'2026-03-04 05:06:07+00:00'`},
		{`"{{ [fromjson('{\"a\": [1]}'), fromjson('{', 7), tojson({'b': 1, 'a': none}, sort_keys=true)] }}"`, `[{'a': [1]}, 7, '{"a": null, "b": 1}']`},
		{`"{{ [fromyaml('a: yes'), fromyaml('a: [', 7), toyaml({'b': [1]})] }}"`, `[{'a': True}, 7, 'b:\n- 1\n']`},
		{`"{{ [set([1, 1]) | list, set(1, 'no'), zip('ab', [1, 2, 3]) | list, zip(1, default='no')] }}"`, `[[1], 'no', [['a', 1], ['b', 2]], 'no']`},
		{`"{{ local_md5('a') }}"`, `'0cc175b9c0f1b6a831c399e269772661'`},
		{`"{{ diff_of_two_dicts({'A': ['x', 'y'], 'b': ['z'], 'c': ['q']}, {'a': ['X'], 'c': ['q']}) }}"`, `{'A': ['y'], 'b': ['z']}`},
	} {
		if got, err := render(t, renderer, test[0]); err != nil || got != test[1] {
			t.Errorf("%s: got %s, %v; want %s", test[0], got, err, test[1])
		}
	}
}

func TestMistakesAreReportedTogether(t *testing.T) {
	f, g := setUp(t)
	_, err := render(t, g.ProjectRenderer(py.DictOf("country", "NL"), nil), `
  - "{{ env_var('PORTS') }}"
  - "{{ var('contry') }}"
  - "{{ env_var('DBT_ENV_SECRET_A') }}"
  - "{{ set_strict(1) }}"`)
	f.MustFail(err, "a.yml:2:", `did you mean "PORT"?`, "a.yml:3:", `did you mean "country"?`, "allowed only in profiles.yml", "a.yml:5:")
}

func TestSecretsReachTheValueAndNotTheLog(t *testing.T) {
	f, g := setUp(t)
	got, err := render(t, g.SecretRenderer(nil),
		`"{{ env_var('DBT_ENV_SECRET_A') }}:{{ env_var('DBT_ENV_SECRET_B') }}{{ log(env_var('DBT_ENV_SECRET_A')) }}{{ print(env_var('DBT_ENV_SECRET_B') | upper) }}"`)
	if err != nil || got != "'otter-9902:marble-4471'" {
		t.Errorf("got %s, %v", got, err)
	}
	if log := strings.ToLower(f.Logged()); !strings.Contains(log, "jinjalogdebug: *****\n") || strings.Contains(log, "marble-4471") {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestItertoolsIsDeprecated(t *testing.T) {
	f, g := setUp(t)
	got, err := render(t, g.ProjectRenderer(nil, nil), `"{{ modules.itertools.chain([1], [2]) | list }}"`)
	if err != nil || got != "[1, 2]" || !strings.Contains(f.Logged(), "ModulesItertoolsUsageDeprecation") {
		t.Errorf("got %s, %v, and the log:\n%s", got, err, f.Logged())
	}
}
