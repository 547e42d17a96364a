package lake

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"tenon/e2e/harness"
)

// Runs with different cache folders share no locks, as runs on different machines do not.
func (p project) onOwnMachine(machine int, arguments ...string) *exec.Cmd {
	folder := fmt.Sprint("machine", machine)
	command := exec.Command(harness.Binary(p.t, "tenon"), append(arguments, "--target-path", folder, "--log-path", folder)...)
	command.Dir, command.Env = p.Dir, append(os.Environ(), "MACHINE="+folder)
	return command
}

func racing(t *testing.T, target *harness.Target, content files) project {
	return projectOn(t, target.With(map[string]any{"cache_path": "{{ env_var('MACHINE', 'here') }}"}), content)
}

func TestRacingIncrementsAreComputedAgain(t *testing.T) { race(t, local(t)) }

func race(t *testing.T, target *harness.Target) {
	p := racing(t, target, files{
		"models/counted.sql": incremental("", "select 0 as n", "select max(n) + 1 as n from {{ this }}"),
		"models/merged.sql":  incremental("unique_key='id'", "select 1 as id, 0 as n", "select id, n + 1 as n from {{ this }}"),
		"models/blind.sql":   incremental("", "select 0 as n", "select 1 as n"),
	})
	p.Run("run")
	var group sync.WaitGroup
	for machine := range 8 {
		command := p.onOwnMachine(machine, "run")
		group.Go(func() {
			if output, err := command.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
	group.Wait()
	p.wantRows("select count(distinct n) as a, max(n) as b, (select n from main.merged) as c, (select sum(n) from main.blind) as d from main.counted", "9|8|8|8")
}

// The model's own pre-hook holds it back until another machine has written the table.
func TestWhatCannotBeComputedAgainFailsCleanly(t *testing.T) {
	const pause = `{{ config(pre_hook="{{ pause() }}") }}`
	p := racing(t, local(t), files{
		"macros/pause.sql": `{% macro pause() %}{% if execute and var('slow', false) %}
			{% do run_query("copy (select 1) to 'paused'") %}
			{% for _ in range(100000) %}{% if run_query("from glob('resume')") | length %}{% break %}{% endif %}{% endfor %}
		{% endif %}{% endmacro %}`,
		"models/baked.sql": pause + incremental("", "select 0 as n", "select {{ run_query('select max(n) from ' ~ this)[0][0] }} + 1 as n"),
	})
	for _, refusal := range []string{"created default.main.baked first", "after this model's Jinja, Python or hook had read it"} {
		var output strings.Builder
		slow := p.onOwnMachine(1, "run", "--vars", "{slow: true}")
		slow.Stdout, slow.Stderr = &output, &output
		if err := slow.Start(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); os.Remove(filepath.Join(p.Dir, "paused")) != nil && time.Now().Before(deadline); {
			time.Sleep(5 * time.Millisecond)
		}
		p.Run("run")
		p.Write(files{"resume": ""})
		if err := slow.Wait(); err == nil || !strings.Contains(output.String(), refusal) {
			t.Errorf("got %v, want a failure that says %q:\n%s", err, refusal, &output)
		}
		_ = os.Remove(filepath.Join(p.Dir, "resume"))
	}
	if got := p.rows("from main.baked order by n"); !slices.Equal(got, []string{"0", "1"}) {
		t.Errorf("got %q, want the rows of the two runs that won", got)
	}
}

func TestRowsThatFailACheckLeaveNoFile(t *testing.T) {
	p := newProject(t, files{"models/keyed.sql": "{{ config(materialized='incremental', unique_key='id') }} select unnest({{ var('ids') }}) as id"})
	p.Fail("several rows for the key", "run", "--vars", "{ids: [1, 1]}")
	p.wantEntries("lake/main")
	p.Run("run", "--vars", "{ids: [1, 2]}")
	p.Fail("several rows for the key", "run", "--full-refresh", "--vars", "{ids: [3, 3]}")
	p.wantLastCommit("keyed", 1, 0)
	if stored, _ := filepath.Glob(filepath.Join(p.Dir, "lake/main/keyed/[^_]*")); len(stored) != 1 {
		t.Errorf("got %q, want the first build's file alone", stored)
	}
}

func TestDataMayExceedMemory(t *testing.T) {
	p := newProject(t, files{
		"models/large.sql": incremental("unique_key='id'",
			"select range as id, repeat('x', 80) || range as label from range(1200000)", "select 7::bigint as id, 'new' as label"),
	})
	p.SetProfile(map[string]any{"memory_limit": "100MB"})
	p.Run("run")
	p.Run("run")
	p.wantRows("select count(*), min(label) from main.large", "1200000|new")
}
