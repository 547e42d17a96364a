package manifest

import (
	"crypto/md5"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"time"

	"tenon/coordinator/internal/diag"
)

// WriteJSON writes manifest.json. If scrub is not nil,
// it masks secrets in all text that rendering can have produced.
func (m *Manifest) WriteJSON(out io.Writer, scrub func(string) string) error {
	var parts document
	parts.add(func(w *writer) {
		w.beginObject()
		m.Metadata.describe(w)
	})
	parts.addNodes("nodes", m.Nodes)
	parts.addNodes("sources", m.Sources)
	addSection(&parts, "macros", m.Macros, (*Macro).describe)
	addSection(&parts, "docs", m.docsWithVars(), (*Doc).describe)
	parts.addNodes("exposures", m.Exposures)
	parts.addNodes("metrics", m.Metrics)
	addSection(&parts, "groups", m.Groups, (*Group).describe)
	parts.add(func(w *writer) { w.dictField("selectors", m.Selectors) })
	addSection(&parts, "disabled", m.Disabled, func(nodes []*Node, w *writer) {
		w.beginArray()
		for _, node := range nodes {
			node.describe(w)
		}
		w.endArray()
	})
	parts.add(m.describeParents)
	parts.add(m.describeChildren)
	parts.add(m.describeGroupMembers)
	parts.addNodes("saved_queries", m.SavedQueries)
	parts.addNodes("semantic_models", m.SemanticModels)
	parts.addNodes("unit_tests", m.UnitTests)
	parts.addNodes("functions", m.Functions)
	parts.add((*writer).endObject)
	return parts.write(out, scrub, float64(m.Metadata.StartedAt.UnixMicro())/1e6)
}

// document is a JSON text in parts that can be encoded side by side. Each part
// but the first goes on from the end of a value.
type document []func(*writer)

func (d *document) add(part func(*writer)) { *d = append(*d, part) }

// resourcesPerPart makes parts of some hundred kilobytes: large enough to be
// worth a write, small enough to stay in the processor's cache.
const resourcesPerPart = 64

func (d *document) addNodes(field string, section map[string]*Node) {
	addObject(d, field, InOrder(section), func(node *Node, w *writer) {
		w.key(node.UniqueID)
		node.describe(w)
	})
}

func addSection[T any](d *document, field string, section map[string]T, describe func(T, *writer)) {
	addObject(d, field, sortedKeys(section), func(id string, w *writer) {
		w.key(id)
		describe(section[id], w)
	})
}

// addObject adds an object that has a key and a value for each member.
func addObject[T any](d *document, field string, members []T, describe func(T, *writer)) {
	for start := 0; start == 0 || start < len(members); start += resourcesPerPart {
		end := min(start+resourcesPerPart, len(members))
		d.add(func(w *writer) {
			if start == 0 {
				w.objectField(field)
			}
			for _, member := range members[start:end] {
				describe(member, w)
			}
			if end == len(members) {
				w.endObject()
			}
		})
	}
}

// write has workers take the parts in turn. A token goes round them, and its
// holder may write; it carries the first error.
func (d document) write(out io.Writer, scrub func(string) string, createdAt float64) error {
	workers := min(runtime.GOMAXPROCS(0), len(d))
	turns := make([]chan error, workers)
	for i := range turns {
		turns[i] = make(chan error, 1)
	}
	finished := make(chan error)
	turns[0] <- nil
	for worker := range workers {
		go func() {
			text := &jsonEncoder{scrub: scrub, configs: map[*Config][]byte{}}
			w := &writer{encoder: text, createdAt: createdAt, artifact: true}
			for i := worker; i < len(d); i += workers {
				text.buf, text.comma = text.buf[:0], i > 0
				failure := encodePart(d[i], w)
				err := <-turns[worker]
				if err == nil {
					err = failure
				}
				if err == nil {
					_, err = out.Write(text.buf)
				}
				if i == len(d)-1 {
					finished <- err
				} else {
					turns[(worker+1)%workers] <- err
				}
			}
		}()
	}
	return <-finished
}

func encodePart(part func(*writer), w *writer) (err error) {
	defer diag.Recover(&err)
	part(w)
	return nil
}

func (m Metadata) describe(w *writer) {
	const utc = "2006-01-02T15:04:05.000000Z"
	projectID := md5.Sum([]byte(m.ProjectName))
	w.objectField("metadata")
	w.nameField("dbt_schema_version", fmt.Sprintf("%s%d.json", schemaAddress, SchemaVersion))
	w.nameField("dbt_version", m.DbtVersion)
	w.nameField("generated_at", time.Now().UTC().Format(utc))
	w.nameField("invocation_id", m.InvocationID)
	w.nameField("invocation_started_at", m.StartedAt.UTC().Format(utc))
	w.objectField("env")
	for _, name := range sortedKeys(m.Env) {
		w.key(name)
		w.text(m.Env[name])
	}
	w.endObject()
	w.nameField("project_name", m.ProjectName)
	w.nameField("project_id", hex.EncodeToString(projectID[:]))
	w.nullField("user_id")
	w.boolField("send_anonymous_usage_stats", false)
	w.nameField("adapter_type", m.AdapterType)
	m.Quoting.describe(w)
	w.optional("run_started_at", ISOTime(m.StartedAt.UTC()))
	w.endObject()
}

// schemaAddress is how dbt_schema_version starts.
const schemaAddress = "https://schemas.getdbt.com/dbt/manifest/v"

func (m *Manifest) describeParents(w *writer) {
	w.objectField("parent_map")
	var parents []string
	for _, node := range m.index.listed {
		parents = append(parents[:0], node.DependsOn.Nodes...)
		slices.Sort(parents)
		w.key(node.UniqueID)
		w.names(parents...)
	}
	w.endObject()
}

func (m *Manifest) describeChildren(w *writer) {
	children := m.index.children
	if len(m.index.listed) != len(m.index.all) {
		children = childrenOf(m.index.listed)
	}
	w.objectField("child_map")
	for _, node := range m.index.listed {
		w.key(node.UniqueID)
		w.names(children[node.UniqueID]...)
	}
	w.endObject()
}

func (m *Manifest) describeGroupMembers(w *writer) {
	members := map[string][]string{}
	for group := range maps.Values(m.Groups) {
		members[group.Name] = nil
	}
	if len(members) > 0 {
		for _, node := range slices.Concat(InOrder(m.Nodes), InOrder(m.SavedQueries), InOrder(m.SemanticModels), InOrder(m.Metrics)) {
			if _, known := members[node.Group]; known {
				members[node.Group] = append(members[node.Group], node.UniqueID)
			}
		}
	}
	w.objectField("group_map")
	for _, name := range sortedKeys(members) {
		w.key(name)
		w.names(members[name]...)
	}
	w.endObject()
}
