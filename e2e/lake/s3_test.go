//go:build services

package lake

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"tenon/e2e/harness"
	"tenon/sdk/conformance"
	"tenon/sdk/conformance/conformancetest"
)

func onS3(t *testing.T) *harness.Target {
	profile := map[string]any{
		"type": "polars", "catalog_type": "s3", "schema": "main", "prefix": harness.UniqueName("adapter-"),
		"region_name": "us-east-1", "aws_allow_http": true, "cache_path": t.TempDir(),
	}
	for key, variable := range map[string]string{
		"bucket": "BUCKET", "aws_endpoint_url": "ENDPOINT", "aws_access_key_id": "ACCESS_KEY_ID", "aws_secret_access_key": "SECRET_ACCESS_KEY",
	} {
		if profile[key] = os.Getenv("TENON_TEST_S3_" + variable); profile[key] == "" {
			t.Fatal("run this under scripts/with-services.sh")
		}
	}
	return &harness.Target{Profile: profile}
}

func TestS3Conformance(t *testing.T) {
	t.Parallel()
	conformancetest.Run(t, conformance.Options{Binary: harness.Binary(t, "tenon-adapter-polars"), Profile: onS3(t).Profile, Skip: []string{"python"}})
}

func TestS3RacingIncrementsAreComputedAgain(t *testing.T) { race(t, onS3(t)) }

func TestS3FetchesOnlyWhatAQueryNeeds(t *testing.T) {
	p := projectOn(t, onS3(t), files{
		"models/parted.sql": "{{ config(partition_by='part') }} select range as id, range // 10 as part from range(50)",
		"models/listed.sql": "{{ config(file_format='csv') }} select 1 as id",
		"models/shown.sql":  "{{ config(materialized='view') }} select id from {{ ref('listed') }}",
		"models/sources.yml": `sources: [{name: raw, tables: [{name: parts, external: {location: "main/parted/*/*.parquet"},
  config: {file_format: parquet, read_options: {hive_partitioning: true, include_file_paths: file}}}]}]`,
	})
	p.Run("run")
	p.wantRows("select max(part), bool_and(file like 's3://%/part=_/%') as named, min(shown.id) from raw.parts, main.shown", "4|true|1")
	for _, c := range []struct {
		query, size, want string
		copies            int
	}{
		{"select count(id) from main.parted where part = 2 or part = 3", "1GB", "20", 2},
		{"select count(id) from main.parted where id > 45", "1GB", "4", 1},
		{"select count(id) from main.parted where false", "1GB", "0", 0},
		{"select count(id) from main.parted", "1GB", "50", 5},
		{"select count(id) from main.parted", "1B", "50", 0},
	} {
		cache, copies := t.TempDir(), 0
		p.SetProfile(map[string]any{"cache_path": cache, "cache_size": c.size})
		p.wantRows(c.query, c.want)
		_ = filepath.WalkDir(filepath.Join(cache, "files"), func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				copies++
			}
			return err
		})
		if copies != c.copies {
			t.Errorf("%s with a cache of %s left %d files, want %d", c.query, c.size, copies, c.copies)
		}
	}
}
