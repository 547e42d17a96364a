package completion

import (
	"strings"
	"testing"

	"tenon/coordinator/internal/project/projecttest"
)

func TestAnswer(t *testing.T) {
	f := projecttest.New(t, projecttest.Files{
		"shop/dbt_project.yml":        "name: shop\nprofile: shop\nmodel-paths: [sql]",
		"shop/profiles.yml":           "shop: {outputs: {dev: {}, prod: {}}}\nother: {outputs: {ci: {}}}",
		"shop/selectors.yml":          "selectors: [{name: nightly, definition: orders}]",
		"shop/sql/marts/orders.sql":   "",
		"shop/sql/order_lines.sql.j2": "",
		"shop/sql/or$(date).sql":      "",
		"shop/sql/orders.yml":         "",
		"shop/seeds/tariffs.csv":      "",
	})
	t.Chdir(f.Invocation.Abs("shop/sql"))
	for line, want := range map[string]string{
		"ru":                                 "words run run-operation",
		"--quiet --target dev do":            "words docs",
		"docs ":                              "words generate serve",
		"help so":                            "words source",
		"nonsense ":                          "words",
		"completion ":                        "words bash zsh fish",
		"completion zsh ":                    "words",
		"docs serve --no-b":                  "words --no-browser",
		"run -s orders --ful":                "words --full-refresh",
		"ls --ful":                           "words",
		"list --output ":                     "words selector name path json",
		"run --log-format=j":                 "words --log-format=json",
		"build --resource-type seed sn":      "words snapshot",
		"run --state ":                       "folders",
		"source freshness -o ":               "files",
		"run --unknown -s ":                  "words order_lines orders tariffs",
		"run --select=tariffs 2+or":          "words 2+order_lines 2+orders",
		"run --exclude orders,ta":            "words orders,tariffs orders,tag:",
		"run --project-dir /nowhere -s orde": "words",
		"run --selector ":                    "words nightly",
		"run -t ":                            "words dev prod",
		"run --profile other -t ":            "words ci",
		"run --profiles-dir /nowhere -t ":    "words",
	} {
		var out strings.Builder
		Answer(t.Context(), &out, strings.Split(line, " "), f.Invocation.Env)
		var got []string
		for text := range strings.Lines(out.String()) {
			got = append(got, strings.Fields(text)[0])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}
