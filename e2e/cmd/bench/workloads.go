package main

import "fmt"

type sizes struct {
	models, rows, unitTests int
}

// workload is one row of the table. Every timed run starts with no target folder.
type workload struct {
	name, about string
	project     func() files
	// setUp runs once, untimed. Without it, each timed run also starts with no database.
	setUp   string
	command string
	// artifact shows how much work was done.
	artifact string
}

func workloads(size sizes) []workload {
	const manifest, results = "manifest.json", "run_results.json"
	layered := func() files { return layeredProject(size.models) }
	history := func() files { return historyProject(size.rows) }
	models, rows := fmt.Sprint(size.models, " models"), fmt.Sprint(size.rows, " rows")
	return []workload{
		{"parse", models, layered, "", "parse", manifest},
		{"ls", models, layered, "", "ls --output json", manifest},
		{"compile", models, layered, "", "compile", manifest},
		{"one", "run one of " + models, layered, "seed", "run --select " + modelName(0), results},
		{"build", models + " and their tests", layered, "", "build", results},
		{"seed", rows, func() files { return seedProject(size.rows) }, "", "seed", results},
		{"incremental", "a later run over " + rows, history, "run", "run --select accounts", results},
		{"snapshot", "a later run over " + rows, history, "snapshot", "snapshot", results},
		{"unit", fmt.Sprint(size.unitTests, " unit tests"), func() files { return unitTestProject(size.unitTests) }, "run", "test", results},
	}
}
