package adapter

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"tenon/sdk/adapterv1"
)

// cache knows which relations exist. A schema is listed at most once, when first
// asked about, and is then kept current from the operations that sessions send.
// Raw SQL is opaque to it, as it is to dbt's.
type cache struct {
	naming *adapterv1.Naming

	mu      sync.Mutex
	schemas map[schemaKey]*cachedSchema
}

type schemaKey struct{ database, schema string }

type cachedSchema struct {
	// listing is held while the warehouse is asked, so that other sessions wait for the answer.
	listing sync.Mutex
	// The cache's lock guards the rest.
	listed bool
	// relations holds nil for a relation known to be gone, which outranks a listing under way.
	relations map[string]*adapterv1.Relation
}

// storedName returns a part of a name as the warehouse keeps it.
func storedName(naming *adapterv1.Naming, name string, unquoted bool) string {
	switch {
	case unquoted && naming.GetFolding() == adapterv1.Folding_FOLDING_LOWER:
		return strings.ToLower(name)
	case unquoted && naming.GetFolding() == adapterv1.Folding_FOLDING_UPPER:
		return strings.ToUpper(name)
	}
	return name
}

// key is equal for two spellings of one name.
func (c *cache) key(name string, unquoted bool) string {
	if c.naming.GetCaseInsensitive() {
		return strings.ToLower(name)
	}
	return storedName(c.naming, name, unquoted)
}

func (c *cache) identifierKey(relation *adapterv1.Relation) string {
	return c.key(relation.GetIdentifier(), relation.GetUnquoted().GetIdentifier())
}

// schemaOf needs the lock.
func (c *cache) schemaOf(relation *adapterv1.Relation) *cachedSchema {
	key := schemaKey{schema: c.key(relation.GetSchema(), relation.GetUnquoted().GetSchema())}
	if !c.naming.GetOmitted().GetDatabase() {
		key.database = strings.ToLower(relation.GetDatabase())
	}
	schema := c.schemas[key]
	if schema == nil {
		schema = &cachedSchema{relations: map[string]*adapterv1.Relation{}}
		c.schemas[key] = schema
	}
	return schema
}

func (c *cache) state(relation *adapterv1.Relation) (schema *cachedSchema, listed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	schema = c.schemaOf(relation)
	return schema, schema.listed
}

func (c *cache) fill(schemaName *adapterv1.Relation, found []*adapterv1.Relation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	schema := c.schemaOf(schemaName)
	if schema.listed {
		return
	}
	schema.listed = true
	for _, relation := range found {
		key := c.key(relation.GetIdentifier(), false)
		if _, known := schema.relations[key]; !known {
			schema.relations[key] = relation
		}
	}
}

func (c *cache) get(name *adapterv1.Relation) *adapterv1.Relation {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.schemaOf(name).relations[c.identifierKey(name)]
}

func (c *cache) list(schemaName *adapterv1.Relation) []*adapterv1.Relation {
	c.mu.Lock()
	defer c.mu.Unlock()
	var relations []*adapterv1.Relation
	for _, relation := range c.schemaOf(schemaName).relations {
		if relation != nil {
			relations = append(relations, relation)
		}
	}
	slices.SortFunc(relations, func(a, b *adapterv1.Relation) int { return cmp.Compare(a.GetIdentifier(), b.GetIdentifier()) })
	return relations
}

// change is what a name held before an operation, for undoing it.
type change struct {
	name, before *adapterv1.Relation
}

// put records that a name now holds a relation of this kind.
func (c *cache) put(name *adapterv1.Relation, kind string) change {
	return c.set(name, &adapterv1.Relation{
		Database:   name.GetDatabase(),
		Schema:     storedName(c.naming, name.GetSchema(), name.GetUnquoted().GetSchema()),
		Identifier: storedName(c.naming, name.GetIdentifier(), name.GetUnquoted().GetIdentifier()),
		Kind:       kind,
	})
}

// set records what a name now holds, which may be nil.
func (c *cache) set(name, relation *adapterv1.Relation) change {
	c.mu.Lock()
	defer c.mu.Unlock()
	relations, key := c.schemaOf(name).relations, c.identifierKey(name)
	before := relations[key]
	relations[key] = relation
	return change{name, before}
}

// forget makes the next question about a schema go to the warehouse.
func (c *cache) forget(schemaName *adapterv1.Relation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	schema := c.schemaOf(schemaName)
	schema.listed = false
	clear(schema.relations)
}
