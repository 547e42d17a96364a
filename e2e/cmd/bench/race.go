package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// trial is one program's attempts at one workload, in its own copy of the project.
type trial struct {
	program, dir string
	times        []time.Duration
	err          error
}

func (t *trial) median() time.Duration {
	return slices.Sorted(slices.Values(t.times))[len(t.times)/2]
}

// race lets the programs take turns, so that a drift in the machine's speed
// reaches them all. A peer that fails drops out; tenon, the first, must not.
func race(w workload, programs []string, runs int) ([]*trial, error) {
	scratch, err := os.MkdirTemp("", "tenon-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	files := w.project()
	trials := make([]*trial, len(programs))
	for i, program := range programs {
		t := &trial{program: program, dir: filepath.Join(scratch, fmt.Sprint(i))}
		if err := files.write(t.dir); err != nil {
			return nil, err
		}
		if w.setUp != "" {
			_, t.err = t.run(w.setUp, 0)
		}
		trials[i] = t
	}
	for round := 1; round <= runs; round++ {
		for _, t := range trials {
			if t.err == nil {
				t.err = t.attempt(w, round)
			}
		}
	}
	if trials[0].err != nil {
		return nil, trials[0].err
	}
	return trials, checkSameWork(w, trials)
}

func (t *trial) attempt(w workload, round int) error {
	stale := []string{"target", "logs"}
	if w.setUp == "" {
		stale = append(stale, databaseFile, databaseFile+".wal")
	}
	for _, name := range stale {
		if err := os.RemoveAll(filepath.Join(t.dir, name)); err != nil {
			return err
		}
	}
	took, err := t.run(w.command, round)
	t.times = append(t.times, took)
	return err
}

// run gives the project the round's number, from which it derives new data.
func (t *trial) run(command string, round int) (time.Duration, error) {
	process := exec.Command(t.program, strings.Fields(command)...)
	process.Dir = t.dir
	process.Env = append(os.Environ(), "DO_NOT_TRACK=1", fmt.Sprint("ROUND=", round))
	start := time.Now()
	output, err := process.CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("%s %s: %w\n%s", t.program, command, err, output[max(len(output)-2000, 0):])
	}
	return time.Since(start), nil
}

func checkSameWork(w workload, trials []*trial) error {
	want, err := trials[0].nodesDone(w.artifact)
	if err != nil {
		return err
	}
	for _, peer := range trials[1:] {
		if peer.err != nil {
			continue
		}
		got, err := peer.nodesDone(w.artifact)
		if peer.err = err; err == nil && got != want {
			peer.err = fmt.Errorf("%s did %d nodes and tenon %d", peer.program, got, want)
		}
	}
	return nil
}

func (t *trial) nodesDone(artifact string) (int, error) {
	text, err := os.ReadFile(filepath.Join(t.dir, "target", artifact))
	if err != nil {
		return 0, err
	}
	var content struct {
		Nodes   map[string]struct{} `json:"nodes"`
		Results []struct {
			Status string `json:"status"`
		} `json:"results"`
	}
	if err := json.Unmarshal(text, &content); err != nil {
		return 0, err
	}
	done := len(content.Nodes)
	for _, result := range content.Results {
		if result.Status == "success" || result.Status == "pass" {
			done++
		}
	}
	return done, nil
}
