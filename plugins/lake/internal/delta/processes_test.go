package delta

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"tenon/plugins/objectstore"
)

// drivers holds the clouds that this build of the tests can reach.
var drivers []objectstore.Driver

// job is what a child process does.
type job struct {
	URI, Cache string
	Options    map[string]string
	// Writer numbers a process that appends. Without it, the process rewrites the table until it is killed.
	Writer, Commits int
}

const jobVariable = "TENON_TEST_DELTA_JOB"

func (j job) open(t *testing.T) *fixture {
	store := must(objectstore.Open(t.Context(), j.URI, objectstore.Config{Options: j.Options}, drivers...))
	return &fixture{Table: Open(store, objectstore.NewCache(j.Cache, 10_000)), t: t, engine: connect(t)}
}

type child struct {
	*exec.Cmd
	// Closing start lets the child begin.
	start  io.Closer
	output *bufio.Reader
}

func (j job) spawn(t *testing.T) child {
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestChild$")
	command.Env, command.Stderr = append(os.Environ(), jobVariable+"="+toJSON(j)), os.Stderr
	c := child{command, must(command.StdinPipe()), bufio.NewReader(must(command.StdoutPipe()))}
	must(0, command.Start())
	return c
}

func (c child) await(t *testing.T, want string) {
	t.Helper()
	if line, _ := c.output.ReadString('\n'); line != want+"\n" {
		t.Fatalf("the child said: %s%s", line, must(io.ReadAll(c.output)))
	}
}

func TestChild(t *testing.T) {
	var j job
	if json.Unmarshal([]byte(os.Getenv(jobVariable)), &j) != nil {
		t.Skip("it runs only as another test's child")
	}
	f := j.open(t)
	fmt.Println("ready")
	must(io.ReadAll(os.Stdin))
	for done := 0; j.Writer == 0 || done < j.Commits; {
		base, err := f.Snapshot(t.Context(), f.engine)
		if err != nil && !errors.Is(err, ErrNoTable) {
			t.Fatal(err)
		}
		if _, err := f.Commit(t.Context(), f.engine, base, j.next(f, base, done)); !errors.Is(err, ErrConflict) {
			must(0, err)
			done++
			fmt.Println("committed")
		}
	}
}

func (j job) next(f *fixture, base *Snapshot, done int) Change {
	switch {
	case j.Writer == 0:
		return Change{Remove: base.Files, Query: "select id, p, version + 1 as version from (" + f.scan(base, base.Files, ScanOptions{}) + ")"}
	case j.Writer%4 == 0 && base != nil:
		// These count the rows before their own, which is right only if a lost race is computed again.
		return Change{ReadsTable: true, Query: fmt.Sprintf("select %d as writer, %d as done, count(*) as seen from (%s)", j.Writer, done, f.scan(base, base.Files, ScanOptions{}))}
	}
	return Change{Query: fmt.Sprintf("select %d as writer, %d as done, null::bigint as seen", j.Writer, done), Properties: map[string]string{"delta.checkpointInterval": "7"}}
}

func testEightProcessesAppend(t *testing.T, uri string, config objectstore.Config) {
	j := job{URI: uri, Options: config.Options, Cache: t.TempDir(), Commits: 5}
	var children []child
	for j.Writer = 1; j.Writer <= 8; j.Writer++ {
		children = append(children, j.spawn(t))
	}
	for _, c := range children {
		c.await(t, "ready")
	}
	for _, c := range children {
		c.start.Close()
	}
	for _, c := range children {
		if output := must(io.ReadAll(c.output)); c.Wait() != nil {
			t.Fatalf("a writer failed: %s", output)
		}
	}
	f := j.open(t)
	equal(t, f.snapshot().Version, 39)
	equal(t, f.dataFiles(), 40)
	snapshot := f.snapshot()
	equal(t, f.query("select count(*), count(distinct (writer, done)), bool_and(seen = file) from ("+f.scan(snapshot, snapshot.Files, ScanOptions{FileColumn: "file"})+")"), "40,40,true")
}

// testKills has each version hold its own number in every row, so that a mixture shows.
func testKills(t *testing.T, uri string, config objectstore.Config, kills int) {
	j := job{URI: uri, Options: config.Options, Cache: t.TempDir()}
	f := j.open(t)
	f.commit(Change{Query: "select range as id, range % 3 as p, 0 as version from range(3000)", PartitionBy: []string{"p"}, Properties: map[string]string{"delta.checkpointInterval": "2"}})
	random := rand.New(rand.NewPCG(3, 4))
	for range kills {
		before, c := f.snapshot().Version, j.spawn(t)
		c.await(t, "ready")
		c.start.Close()
		started := time.Now()
		c.await(t, "committed")
		time.Sleep(time.Duration(random.Float64() * float64(time.Since(started))))
		must(0, c.Process.Kill())
		reported := before + 1 + int64(strings.Count(string(must(io.ReadAll(c.output))), "committed"))
		_ = c.Wait()
		after := f.another().snapshot()
		if after.Version != reported && after.Version != reported+1 {
			t.Fatalf("the table is at version %d after the writer reported %d", after.Version, reported)
		}
		equal(t, f.query("select count(*), count(distinct id), min(version), max(version) from ("+f.scan(after, after.Files, ScanOptions{})+")"), fmt.Sprintf("3000,3000,%d,%[1]d", after.Version))
	}
	f.vacuum(VacuumOptions{Retain: new(day * 0), Force: true})
	equal(t, f.dataFiles(), 3)
}

func TestEightProcessesAppend(t *testing.T) {
	testEightProcessesAppend(t, t.TempDir(), objectstore.Config{})
}

func TestAKillLeavesTheOldVersionOrTheNew(t *testing.T) {
	testKills(t, t.TempDir(), objectstore.Config{}, 12)
}
