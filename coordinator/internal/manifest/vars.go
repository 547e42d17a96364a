package manifest

import (
	"encoding/json"
	"maps"
)

// varsDocID names the docs block that carries every Node.Vars. dbt's schema has
// no room for them on a node, and a file beside manifest.json would be lost,
// since people copy that one file to compare state.
const varsDocID = "doc.dbt.__vars__"

// docsWithVars returns the docs, and among them the block of vars if any node reads one.
func (m *Manifest) docsWithVars() map[string]*Doc {
	contents := &jsonEncoder{}
	contents.beginObject()
	for _, node := range m.index.all {
		if len(node.Vars) == 0 {
			continue
		}
		contents.key(node.UniqueID)
		contents.beginObject()
		for _, name := range sortedKeys(node.Vars) {
			contents.key(name)
			contents.name(node.Vars[name])
		}
		contents.endObject()
	}
	if !contents.comma {
		return m.Docs
	}
	contents.endObject()
	docs := maps.Clone(m.Docs)
	docs[varsDocID] = &Doc{
		UniqueID: varsDocID, Name: "__vars__", Package: "dbt",
		Path: "vars.md", OriginalFilePath: "docs/vars.md", Contents: string(contents.buf),
	}
	return docs
}

// restoreVars undoes docsWithVars.
func (m *Manifest) restoreVars() error {
	doc := m.Docs[varsDocID]
	if doc == nil {
		return nil
	}
	delete(m.Docs, varsDocID)
	var vars map[string]map[string]string
	if err := json.Unmarshal([]byte(doc.Contents), &vars); err != nil {
		return err
	}
	for id, read := range vars {
		if node := m.Node(id); node != nil {
			node.Vars = read
		}
	}
	return nil
}
