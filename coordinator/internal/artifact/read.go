package artifact

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/materialize"
	"tenon/coordinator/internal/py"
)

// Run is what `retry` needs of a run_results.json that tenon or dbt wrote.
type Run struct {
	Args      *py.Dict
	StartedAt time.Time
	// Results are by unique id, and have no Node.
	Results map[string]*Result
}

type runFile struct {
	Metadata struct {
		StartedAt   time.Time `json:"invocation_started_at"`
		GeneratedAt time.Time `json:"generated_at"`
	} `json:"metadata"`
	Args    json.RawMessage `json:"args"`
	Results []struct {
		UniqueID string `json:"unique_id"`
		Status   string `json:"status"`
		Batches  *struct {
			Successful, Failed [][2]time.Time
		} `json:"batch_results"`
		Overloads *materialize.OverloadResults `json:"overload_results"`
	} `json:"results"`
}

// ReadRun reads the file at path, which messages call shown.
func ReadRun(path, shown string) (*Run, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, diag.New(diag.Runtime, diag.Pos{}, "there is no earlier run to retry: %s is missing", shown).
			WithHint("if its artifacts are elsewhere, name their folder with --state")
	}
	var file runFile
	if err == nil {
		err = json.Unmarshal(text, &file)
	}
	if err != nil {
		return nil, diag.New(diag.Runtime, diag.Pos{File: shown}, "cannot read the earlier run's results: %w", err)
	}
	run := &Run{StartedAt: cmp.Or(file.Metadata.StartedAt, file.Metadata.GeneratedAt), Results: map[string]*Result{}}
	if args, err := py.ParseJSON(string(file.Args)); err == nil {
		run.Args, _ = args.(*py.Dict)
	}
	for _, entry := range file.Results {
		result := &Result{Outcome: materialize.Outcome{Status: entry.Status, Overloads: entry.Overloads}}
		if entry.Batches != nil {
			result.Batches = &materialize.BatchResults{Successful: spans(entry.Batches.Successful), Failed: spans(entry.Batches.Failed)}
		}
		run.Results[entry.UniqueID] = result
	}
	return run, nil
}

func spans(pairs [][2]time.Time) []invocation.Window {
	all := make([]invocation.Window, len(pairs))
	for i, pair := range pairs {
		all[i] = invocation.Window{Start: pair[0].UTC(), End: pair[1].UTC()}
	}
	return all
}
