package py

import (
	"iter"
	"sync"
)

// Dict is Python's dict: ordered, with keys of any hashable type. It is safe for
// concurrent use, its zero value is empty, and its read methods work on a nil
// *Dict. Get, Set, Has, Delete and All serve string keys; Item, SetItem,
// DeleteItem and Pairs serve any key.
type Dict struct {
	mu      sync.Mutex
	entries []entry
	// index finds entries by hash, once there are too many to scan.
	index   map[string]int32
	removed int
}

type entry struct {
	// hash is the key itself if that is a string.
	hash string
	// key is nil for a string key.
	key   *Value
	value Value
}

// removedHash marks a deleted entry. Like the hashes of other keys than strings, it is not UTF-8.
const removedHash = "\xfe"

const scannedEntries = 16

func (e *entry) keyValue() Value {
	if e.key != nil {
		return *e.key
	}
	return e.hash
}

// NewDict returns an empty dict with room for size entries.
func NewDict(size int) *Dict { return &Dict{entries: make([]entry, 0, size)} }

// DictOf returns a dict of string keys and their values, given in turn. Values are converted by From.
func DictOf(keysAndValues ...any) *Dict {
	d := NewDict(len(keysAndValues) / 2)
	for i := 0; i < len(keysAndValues); i += 2 {
		d.put(entry{hash: keysAndValues[i].(string), value: From(keysAndValues[i+1])})
	}
	return d
}

func (d *Dict) find(hash string) int {
	if d.index != nil {
		if i, ok := d.index[hash]; ok {
			return int(i)
		}
		return -1
	}
	for i := range d.entries {
		if d.entries[i].hash == hash {
			return i
		}
	}
	return -1
}

func (d *Dict) put(e entry) {
	if i := d.find(e.hash); i >= 0 {
		d.entries[i].value = e.value
		return
	}
	if d.removed > scannedEntries && d.removed > len(d.entries)/2 {
		d.entries, d.removed, d.index = d.live(), 0, nil
	}
	d.entries = append(d.entries, e)
	if d.index != nil {
		d.index[e.hash] = int32(len(d.entries) - 1)
	} else {
		d.buildIndex()
	}
}

func (d *Dict) buildIndex() {
	// A dict made with room for a few dozen keys, as a node's config is, is cheaper to scan than to index.
	if len(d.entries) <= 3*scannedEntries {
		return
	}
	d.index = make(map[string]int32, cap(d.entries))
	for i := range d.entries {
		d.index[d.entries[i].hash] = int32(i)
	}
}

func (d *Dict) live() []entry {
	entries := make([]entry, 0, len(d.entries)-d.removed)
	for _, e := range d.entries {
		if e.hash != removedHash {
			entries = append(entries, e)
		}
	}
	return entries
}

func (d *Dict) snapshot() []entry {
	if d == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.live()
}

// next returns the first entry at or after position i, and the position after it, or 0 at the end.
func (d *Dict) next(i int) (entry, int) {
	if d == nil {
		return entry{}, 0
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for ; i < len(d.entries); i++ {
		if d.entries[i].hash != removedHash {
			return d.entries[i], i + 1
		}
	}
	return entry{}, 0
}

func (d *Dict) store(e entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.put(e)
}

// Len returns the number of entries.
func (d *Dict) Len() int {
	if d == nil {
		return 0
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.entries) - d.removed
}

// Get returns the value of a string key.
func (d *Dict) Get(key string) (Value, bool) {
	if d == nil {
		return nil, false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := d.find(key); i >= 0 {
		return d.entries[i].value, true
	}
	return nil, false
}

// Value returns the value of a string key, or nil.
func (d *Dict) Value(key string) Value {
	v, _ := d.Get(key)
	return v
}

// Has reports whether a string key is present.
func (d *Dict) Has(key string) bool {
	_, ok := d.Get(key)
	return ok
}

// Set gives a string key its value. A key that is present keeps its place.
func (d *Dict) Set(key string, value Value) { d.store(entry{hash: key, value: value}) }

// Delete removes a string key and returns the value that it had.
func (d *Dict) Delete(key string) (Value, bool) {
	if d == nil {
		return nil, false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	i := d.find(key)
	if i < 0 {
		return nil, false
	}
	return d.removeAt(i).value, true
}

func (d *Dict) removeAt(i int) entry {
	e := d.entries[i]
	delete(d.index, e.hash)
	d.entries[i] = entry{hash: removedHash}
	d.removed++
	for d.removed > 0 && d.entries[len(d.entries)-1].hash == removedHash {
		d.entries, d.removed = d.entries[:len(d.entries)-1], d.removed-1
	}
	return e
}

func (d *Dict) removeLast() (entry, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.entries) == 0 {
		return entry{}, false
	}
	return d.removeAt(len(d.entries) - 1), true
}

// Item returns the value of any key.
func (d *Dict) Item(key Value) (Value, bool) {
	hash, err := hashOf(key)
	if err != nil {
		return nil, false
	}
	return d.Get(hash)
}

func newEntry(key, value Value) (entry, error) {
	if name, ok := key.(string); ok {
		return entry{hash: name, value: value}, nil
	}
	hash, err := hashOf(key)
	return entry{hash: hash, key: new(key), value: value}, err
}

// SetItem gives any key its value. It fails if the key is not hashable.
func (d *Dict) SetItem(key, value Value) error {
	e, err := newEntry(key, value)
	if err == nil {
		d.store(e)
	}
	return err
}

// SetDefault returns the value of key, after giving it value if it had none, in one step.
func (d *Dict) SetDefault(key, value Value) (Value, error) {
	e, err := newEntry(key, value)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := d.find(e.hash); i >= 0 {
		return d.entries[i].value, nil
	}
	d.put(e)
	return value, nil
}

// DeleteItem removes any key and returns the value that it had.
func (d *Dict) DeleteItem(key Value) (Value, bool) {
	hash, err := hashOf(key)
	if err != nil {
		return nil, false
	}
	return d.Delete(hash)
}

// All yields the entries in order, with other keys than strings as their Str. The loop may change the dict.
func (d *Dict) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for e, i := d.next(0); i > 0; e, i = d.next(i) {
			if e.key != nil {
				e.hash = Str(*e.key)
			}
			if !yield(e.hash, e.value) {
				return
			}
		}
	}
}

// Pairs yields the entries in order, with their keys as they are. The loop may change the dict.
func (d *Dict) Pairs() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for e, i := d.next(0); i > 0 && yield(e.keyValue(), e.value); {
			e, i = d.next(i)
		}
	}
}

// Keys returns the keys in order.
func (d *Dict) Keys() []Value {
	keys := make([]Value, 0, d.Len())
	for key := range d.Pairs() {
		keys = append(keys, key)
	}
	return keys
}

// Names returns the keys in order, as All gives them.
func (d *Dict) Names() []string {
	names := make([]string, 0, d.Len())
	for name := range d.All() {
		names = append(names, name)
	}
	return names
}

// Copy returns a shallow copy, which is never nil.
func (d *Dict) Copy() *Dict {
	duplicate := &Dict{entries: d.snapshot()}
	duplicate.buildIndex()
	return duplicate
}

// Update sets every entry of other in d.
func (d *Dict) Update(other *Dict) {
	for e, i := other.next(0); i > 0; e, i = other.next(i) {
		d.store(e)
	}
}

// Clear removes every entry.
func (d *Dict) Clear() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.entries, d.index, d.removed = nil, nil, 0
}

// ToDict is Python's dict(v): a new dict from a Mapping or from an iterable of pairs.
func ToDict(v Value) (*Dict, error) {
	switch v := v.(type) {
	case *Dict:
		return v.Copy(), nil
	case Mapping:
		d := &Dict{}
		for _, key := range v.Keys() {
			value, _ := v.Item(key)
			if err := d.SetItem(key, value); err != nil {
				return nil, err
			}
		}
		return d, nil
	case Undefined:
		return nil, v.Err()
	}
	pairs, err := Items(v)
	if err != nil {
		return nil, err
	}
	d := NewDict(len(pairs))
	for i, pair := range pairs {
		parts, err := Items(pair)
		if err != nil || len(parts) != 2 {
			return nil, ValueError("a dict is made from pairs of key and value, and item %d, %s, is not a pair", i, Brief(pair))
		}
		if err := d.SetItem(parts[0], parts[1]); err != nil {
			return nil, err
		}
	}
	return d, nil
}
