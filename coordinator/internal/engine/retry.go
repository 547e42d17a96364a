package engine

import (
	"cmp"
	"path/filepath"

	"tenon/coordinator/internal/artifact"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/materialize"
)

const resultsFile = "run_results.json"

// earlierRun is the run that `retry` resumes.
type earlierRun struct {
	*artifact.Run
}

// resume turns `retry` into the command that it repeats.
func (c *call) resume() error {
	set, err := c.root.LoadAlone(c.ctx)
	if err != nil {
		return err
	}
	dir := cmp.Or(c.inv.Flags.State, set.Root.TargetPath)
	run, err := artifact.ReadRun(filepath.Join(set.Root.Abs(dir), resultsFile), filepath.Join(dir, resultsFile))
	if err != nil {
		return err
	}
	line, err := c.Line.Resume(run.Args)
	if err == nil {
		c.Line, c.earlier = line, &earlierRun{run}
	}
	return err
}

// undone returns the nodes that failed or were skipped, and if strict those that warned.
func (e *earlierRun) undone(m *manifest.Manifest, strict bool) []*manifest.Node {
	var nodes []*manifest.Node
	for _, node := range m.All() {
		if result, ran := e.Results[node.UniqueID]; ran && node.Type != manifest.TypeOperation {
			if result.Failed() || result.Status == artifact.Skipped || strict && result.Status == artifact.Warn {
				nodes = append(nodes, node)
			}
		}
	}
	return nodes
}

// carryOver tells a task what its earlier attempt achieved. It does nothing outside `retry`.
func (e *earlierRun) carryOver(task *materialize.Task) {
	if e == nil {
		return
	}
	result := e.Results[task.Node.UniqueID]
	task.Now, task.Overloads = e.StartedAt, result.Overloads
	if result.Batches != nil && len(result.Batches.Successful) > 0 {
		task.Batches = result.Batches
	}
}
