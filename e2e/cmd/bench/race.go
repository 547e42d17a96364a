package main

import (
	"cmp"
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
	isPeer       bool
	times        []time.Duration
	// output is that of the last command.
	output string
	err    error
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
		t := &trial{program: program, isPeer: i > 0, dir: filepath.Join(scratch, fmt.Sprint(i))}
		if err := files.write(t.dir); err != nil {
			return nil, err
		}
		t.err = t.prepare(w.setUp, 0)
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
	stale := []string{"target", "logs", "dbt_packages", "package-lock.yml"}
	if w.setUp == nil {
		stale = append(stale, databaseFile, databaseFile+".wal")
	}
	for _, name := range stale {
		if err := os.RemoveAll(filepath.Join(t.dir, name)); err != nil {
			return err
		}
	}
	if err := cmp.Or(w.edits.write(t.dir), t.prepare(w.before, round)); err != nil {
		return err
	}
	took, err := t.run(w.command, round)
	if t.isPeer && w.instead != "" {
		if _, undone := w.done(t); undone != nil {
			fmt.Fprintf(os.Stderr, "bench: `%s %s` wrote nothing, so `%s` is timed\n", t.program, w.command, w.instead)
			took, err = t.run(w.instead, round)
		}
	}
	t.times = append(t.times, took)
	return err
}

func (t *trial) prepare(commands []string, round int) error {
	for _, command := range commands {
		command, mustFail := strings.CutPrefix(command, "!")
		switch _, err := t.run(command, round); {
		case mustFail && err == nil:
			return fmt.Errorf("%s %s should have failed", t.program, command)
		case !mustFail && err != nil:
			return err
		}
	}
	return nil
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
	took := time.Since(start)
	t.output = string(output)
	return took, nil
}

func checkSameWork(w workload, trials []*trial) error {
	want, err := w.done(trials[0])
	if err != nil {
		return err
	}
	for _, peer := range trials[1:] {
		if peer.err != nil {
			continue
		}
		got, err := w.done(peer)
		if peer.err = err; err == nil && got != want {
			peer.err = fmt.Errorf("%s did %d nodes and tenon %d", peer.program, got, want)
		}
	}
	return nil
}

func nodesIn(artifact string) func(*trial) (int, error) {
	return func(t *trial) (int, error) { return t.nodesDone(artifact) }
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
		if result.Status == "success" || strings.EqualFold(result.Status, "pass") {
			done++
		}
	}
	return done, nil
}
