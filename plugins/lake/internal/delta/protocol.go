package delta

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// UnsupportedError refuses a table for a feature, by its name in the protocol.
type UnsupportedError struct {
	Feature string
	// Writing is set if the table can still be read.
	Writing bool
}

func (e *UnsupportedError) Error() string {
	if e.Writing {
		return fmt.Sprintf("it uses the feature %s, with which tenon can read a table but not write to it", e.Feature)
	}
	return fmt.Sprintf("it uses the feature %s, which tenon cannot read", e.Feature)
}

type protocol struct {
	MinReaderVersion int      `json:"minReaderVersion"`
	MinWriterVersion int      `json:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures,omitzero"`
	WriterFeatures   []string `json:"writerFeatures,omitzero"`
}

// From these versions on, a protocol lists its features.
const (
	listingReader = 3
	listingWriter = 7
)

var (
	// A variant column is refused for its type, so a table without one can be read.
	readerFeatures = []string{
		"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview", "v2Checkpoint",
		"vacuumProtocolCheck", "variantType", "variantType-preview", "variantShredding", "variantShredding-preview",
	}
	// Of these, [Snapshot.featureInUse] refuses those that are supported only while unused.
	writerFeatures = []string{
		"allowColumnDefaults", "appendOnly", "changeDataFeed", "checkConstraints", "columnMapping", "deletionVectors",
		"domainMetadata", "generatedColumns", "identityColumns", "invariants", "timestampNtz", "v2Checkpoint",
		"vacuumProtocolCheck", "variantType", "variantType-preview",
	}
	// legacyFeatures gives what each writer version adds to the one before.
	legacyFeatures = [listingWriter][]string{
		2: {"appendOnly", "invariants"}, 3: {"checkConstraints"}, 4: {"changeDataFeed", "generatedColumns"},
		5: {"columnMapping"}, 6: {"identityColumns"},
	}
	// fieldFeatures gives the feature that a key of a field's metadata puts to use.
	fieldFeatures = map[string]string{
		"delta.invariants": "invariants", "delta.generationExpression": "generatedColumns",
		"delta.identity.start": "identityColumns", "CURRENT_DEFAULT": "allowColumnDefaults",
	}
)

func (p *protocol) features() []string {
	if p.MinWriterVersion >= listingWriter {
		return p.WriterFeatures
	}
	return slices.Concat(legacyFeatures[:max(p.MinWriterVersion+1, 0)]...)
}

func (p *protocol) has(feature string) bool { return slices.Contains(p.features(), feature) }

// mapping tells how columns are found in files: "" for by their own names, "name" or "id".
func (s *Snapshot) mapping() string {
	p := s.state.protocol
	mode := strings.ToLower(s.Properties["delta.columnMapping.mode"])
	if mode == "none" || p.MinReaderVersion != 2 && !slices.Contains(p.ReaderFeatures, "columnMapping") {
		return ""
	}
	return mode
}

func (s *Snapshot) readable() error {
	if feature := s.unreadableFeature(); feature != "" {
		return s.table.fail(&UnsupportedError{Feature: feature})
	}
	return nil
}

func (s *Snapshot) unreadableFeature() string {
	p := s.state.protocol
	if p.MinReaderVersion < 1 || p.MinReaderVersion > listingReader {
		return fmt.Sprint("minReaderVersion ", p.MinReaderVersion)
	}
	if feature := firstNotIn(p.ReaderFeatures, readerFeatures); feature != "" {
		return feature
	}
	if provider := s.state.metadata.Format.Provider; provider != "" && !strings.EqualFold(provider, "parquet") {
		return "format.provider " + provider
	}
	if mode := s.mapping(); mode != "" && mode != "name" && mode != "id" {
		return "columnMapping in mode " + mode
	}
	for part := range allParts(s.fields) {
		if !part.Type.isKnown() {
			return fmt.Sprintf("%sType (in the column %q)", part.Type.kind, part.Name)
		}
	}
	return ""
}

func firstNotIn(features, supported []string) string {
	for _, feature := range features {
		if !slices.Contains(supported, feature) {
			return feature
		}
	}
	return ""
}

func (s *Snapshot) writable() error {
	if err := s.readable(); err != nil {
		return err
	}
	feature := firstNotIn(s.state.protocol.features(), writerFeatures)
	if version := s.state.protocol.MinWriterVersion; version > listingWriter {
		feature = fmt.Sprint("minWriterVersion ", version)
	}
	if feature == "" {
		feature = s.featureInUse()
	}
	if feature != "" {
		return s.table.fail(&UnsupportedError{Feature: feature, Writing: true})
	}
	return nil
}

func (s *Snapshot) isOn(property string) bool {
	return strings.EqualFold(s.Properties[property], "true")
}

func (s *Snapshot) featureInUse() string {
	if s.mapping() != "" {
		return "columnMapping"
	}
	if s.isOn("delta.enableChangeDataFeed") {
		return "changeDataFeed"
	}
	for key := range s.Properties {
		if strings.HasPrefix(strings.ToLower(key), "delta.constraints.") {
			return "checkConstraints"
		}
	}
	for part := range allParts(s.fields) {
		for _, key := range slices.Sorted(maps.Keys(part.Metadata)) {
			if feature, found := fieldFeatures[key]; found {
				return feature
			}
		}
	}
	return ""
}

// protocolFor gives the lowest protocol that holds the fields and all that the
// current one does. That is nil for a new table.
func protocolFor(current *protocol, fields []field) *protocol {
	zoneless, required := false, false
	for part := range allParts(fields) {
		zoneless = zoneless || part.Type.kind == "timestamp_ntz"
		required = required || !part.Nullable && part.Metadata != nil
	}
	if current == nil {
		if !zoneless {
			return &protocol{MinReaderVersion: 1, MinWriterVersion: 2}
		}
		current = &protocol{MinReaderVersion: 1, MinWriterVersion: 1}
	}
	next := *current
	if zoneless && !current.has("timestampNtz") {
		next = protocol{listingReader, listingWriter, slices.Clone(current.ReaderFeatures), slices.Clone(current.features())}
		if current.MinReaderVersion == 2 || current.MinReaderVersion < listingReader && current.has("columnMapping") {
			next.ReaderFeatures = []string{"columnMapping"}
		}
		next.ReaderFeatures, next.WriterFeatures = append(next.ReaderFeatures, "timestampNtz"), append(next.WriterFeatures, "timestampNtz")
	}
	// Spark counts NOT NULL as an invariant.
	if required {
		return next.with("invariants")
	}
	return &next
}

// with adds one of the features of writer version 2.
func (p protocol) with(feature string) *protocol {
	if !p.has(feature) {
		if p.MinWriterVersion = max(p.MinWriterVersion, 2); p.MinWriterVersion == listingWriter {
			p.WriterFeatures = append(slices.Clone(p.WriterFeatures), feature)
		}
	}
	return &p
}
