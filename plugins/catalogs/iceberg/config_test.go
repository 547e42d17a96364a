//go:build services

package iceberg

import (
	"slices"
	"strings"
	"testing"

	"tenon/sdk/catalog"
)

func TestWhatIsNotImplementedIsRefusedByName(t *testing.T) {
	for want, config := range map[string]Config{
		`"glue"`:          {Kind: "glue"},
		"needs a uri":     {Kind: "rest"},
		"mysql":           {URI: "mysql+pymysql://127.0.0.1/db"},
		"sqlite":          {Kind: "rest", URI: "sqlite:///catalog.db"},
		`"gcs.project"`:   {URI: "http://127.0.0.1", Properties: map[string]string{"gcs.project": "x"}},
		`"token" is not `: {URI: "sqlite:///catalog.db", Properties: map[string]string{"token": "x"}},
	} {
		if _, err := Open(catalog.Entry{}, &config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPasswordInURIIsSecret(t *testing.T) {
	config := &Config{URI: "postgresql://ann:hunter2@127.0.0.1/db"}
	c, err := Open(catalog.Entry{}, config)
	if err != nil || strings.Contains(config.URI, "hunter2") || !slices.Contains(c.Secrets(), "hunter2") {
		t.Errorf("shows %q, %v", config.URI, err)
	}
}
