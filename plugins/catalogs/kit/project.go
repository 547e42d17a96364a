package kit

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tenon/sdk/catalog"
	"tenon/sdk/conformance/runner"
)

const awkwardText = `it's "100%" \ é ${x}`

// project is a dbt project whose default catalog is the one under test.
type project struct {
	*trial
	*runner.Project
	entries []any
}

func (t *trial) newProject(files ...string) *project {
	p := &project{trial: t, Project: runner.NewProject(t.ctx, t.options.Tenon, t.directory, t.binary.Path, t.catalogs("").FileName(t.binary.Type))}
	p.addCatalog(t.entry(), t.client)
	p.Write(files...)
	return p
}

func (p *project) addCatalog(e entry, client *catalog.Client) {
	p.entries = append(p.entries, p.hidden(e, client.Secrets))
	p.WriteProfile(map[string]any{"type": "polars", "threads": writers, "cache_path": ".cache", "catalogs": p.entries})
}

// addSecondary gives the project a second catalog, with a schema of its own.
func (p *project) addSecondary() *catalog.Client {
	schema, binary := p.schema+"_"+secondaryName, p.binary
	if catalogType := fmt.Sprint(p.secondary["type"]); catalogType != binary.Type {
		var err error
		binary, err = p.catalogs(p.directory).Find(catalogType)
		must("the secondary catalog", err)
	}
	e := renamed(p.secondary, secondaryName, schema)
	client := p.start(e, binary)
	p.made = append(p.made, madeSchema{client, schema})
	p.addCatalog(e, client)
	return client
}

// hidden keeps the secrets in a part of the profile off the disk.
func (p *project) hidden(value any, secrets []string) any {
	switch value := value.(type) {
	case string:
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(value, secret) }) {
			return p.Secret(value)
		}
	case entry:
		value = maps.Clone(value)
		for key, item := range value {
			value[key] = p.hidden(item, secrets)
		}
		return value
	}
	return value
}

func (p *project) run(arguments string) string  { return p.Exit(0, strings.Fields(arguments)...) }
func (p *project) fail(arguments string) string { return p.Exit(1, strings.Fields(arguments)...) }

// wantQuery checks the rows of some columns of a ref or a source, and what follows it.
func (p *project) wantQuery(after, columns, from string, want ...string) {
	var parts []string
	for column := range strings.SplitSeq(columns, ",") {
		parts = append(parts, "coalesce(cast("+column+" as varchar), '"+null+"')")
	}
	query := "select " + strings.Join(parts, " || '|' || ") + " as line from " + from
	output := p.Exit(0, "show", "--quiet", "--output", "json", "--limit", "1000", "--inline", query)
	var shown struct{ Show []struct{ Line string } }
	if err := json.Unmarshal([]byte(output), &shown); err != nil {
		runner.Failf("tenon show printed no JSON:\n%s", output)
	}
	var got []string
	for _, row := range shown.Show {
		got = append(got, row.Line)
	}
	runner.WantSet("the rows of "+from+" after "+after, got, want...)
}

// wantModel checks the "id|label" rows of a model or a seed.
func (p *project) wantModel(after, name string, want ...string) {
	p.wantQuery(after, "id,label", ref(name), want...)
}

func ref(name string) string { return "{{ ref('" + name + "') }}" }

// values is a query that gives "id|label" rows.
func values(rows ...string) string {
	var selects []string
	for _, row := range rows {
		id, label, _ := strings.Cut(row, "|")
		selects = append(selects, fmt.Sprintf("select cast(%s as bigint) as id, '%s' as label", id, label))
	}
	return strings.Join(selects, " union all ")
}

// twoRuns is a model that gives one query's rows at first, and another's as an increment.
func twoRuns(settings, first, later string) string {
	return runner.Model("materialized='incremental', "+settings, "{% if is_incremental() %}"+later+"{% else %}"+first+"{% endif %}")
}

func tableModel(query string) string { return runner.Model("materialized='table'", query) }

func snapshot(settings string) string {
	return "{% snapshot history %}" + runner.Model("unique_key='id', "+settings, "select * from "+ref("orders")) + "{% endsnapshot %}"
}

func wantMention(command, output, text string) {
	if !strings.Contains(output, text) {
		runner.Failf("tenon %s did not mention %q:\n%s", command, text, output)
	}
}
