package tables

import (
	"maps"
	"slices"
	"strings"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/catalog"
)

// StorageConfig is the part of a node's config that says how its relation is stored.
type StorageConfig struct {
	Format       string       `key:"file_format" oneof:"delta,parquet,csv,ndjson"`
	PartitionBy  []string     `key:"partition_by"`
	ReadOptions  *pb.ValueMap `key:"read_options"`
	WriteOptions *pb.ValueMap `key:"write_options"`
	// WriteMode chooses how Polars holds rows in memory. Here they always stream.
	WriteMode string `key:"write_mode" oneof:"lazy,eager"`
}

// Layout is how a relation is stored.
type Layout struct {
	Format                    catalog.Format
	PartitionBy               []string
	ReadOptions, WriteOptions *pb.ValueMap
	// Location is a source's `external.location`.
	Location string
	// Config is the node's, for its catalog.
	Config *pb.ValueMap
	// Mistake is what is wrong with the config. It fails only what uses the relation.
	Mistake error
}

// LayoutOf reads a node's config and, for a source, its `external`.
func LayoutOf(name Name, config, external *pb.ValueMap) Layout {
	var storage StorageConfig
	err := sdk.DecodeConfig(&pb.Node{Config: config}, &storage)
	layout := Layout{PartitionBy: storage.PartitionBy, ReadOptions: storage.ReadOptions, WriteOptions: storage.WriteOptions, Config: config}
	if err != nil {
		failure := sdk.FailureOf(err)
		failure.Message = "in " + name.String() + ", " + failure.GetMessage()
		layout.Mistake = err
	} else if storage.Format != "delta" {
		layout.Format = catalog.Format(storage.Format)
	}
	for _, entry := range external.GetEntries() {
		switch {
		case entry.GetValue().GetKind() == nil:
		case entry.GetKey() == "location":
			layout.Location = entry.GetValue().GetText()
		default:
			layout.Mistake = sdk.ConfigErrorf("external", "the source %s sets external.%s, but only external.location is read", name, entry.GetKey()).
				WithHint("set file_format and read_options under config")
		}
	}
	return layout
}

// decodeOptions reads the config of one key into a tagged struct, and refuses the options that the struct lacks.
func decodeOptions[T any](key string, values *pb.ValueMap) (T, error) {
	if values == nil {
		values = &pb.ValueMap{}
	}
	var config struct {
		Options map[string]T `key:",rest"`
	}
	err := sdk.DecodeConfig(&pb.Node{Config: sdk.MapOf(map[string]any{key: values})}, &config)
	return config.Options[key], err
}

func sortedKeys[V any](values map[string]V) string {
	return strings.Join(slices.Sorted(maps.Keys(values)), ", ")
}
