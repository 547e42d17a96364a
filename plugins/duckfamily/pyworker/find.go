package pyworker

import (
	"os/exec"
	"path/filepath"
	"strings"

	"tenon/sdk"
)

// Environment names the variables that choose a Python, for an adapter's description.
func Environment() []string { return []string{"TENON_PYTHON", "VIRTUAL_ENV", "PATH"} }

const choiceHint = "name a Python of version 3.9 or later, or its virtual environment, with the profile key `python` or the variable TENON_PYTHON"

// findPython takes the first choice that was made. One that names no Python is a mistake, and is not passed over.
func findPython(configured, base string, environment map[string]string) (string, error) {
	onPath := func(names ...string) (candidates []string) {
		for _, folder := range filepath.SplitList(environment["PATH"]) {
			for _, name := range names {
				// A relative entry would run whatever the project's folder holds.
				if filepath.IsAbs(folder) {
					candidates = append(candidates, filepath.Join(folder, name))
				}
			}
		}
		return candidates
	}
	for _, choice := range []struct{ by, place string }{
		{"the profile key `python`", configured}, {"TENON_PYTHON", environment["TENON_PYTHON"]},
		{"VIRTUAL_ENV", environment["VIRTUAL_ENV"]},
	} {
		if choice.place == "" {
			continue
		}
		path := choice.place
		if !filepath.IsAbs(path) {
			path, _ = filepath.Abs(filepath.Join(base, path))
		}
		candidates := []string{filepath.Join(path, "bin", "python"), filepath.Join(path, "Scripts", "python")}
		if strings.ContainsAny(choice.place, `/\`) {
			candidates = append(candidates, path)
		} else {
			candidates = append(candidates, onPath(choice.place)...)
		}
		if python := firstProgram(candidates); python != "" {
			return python, nil
		}
		return "", sdk.ConfigErrorf("python", "%s names %s, which is no Python", choice.by, choice.place).WithHint(choiceHint)
	}
	if python := firstProgram(onPath("python3", "python")); python != "" {
		return python, nil
	}
	return "", sdk.ConfigErrorf("python", "Python models need Python, and there is neither python3 nor python on PATH").WithHint(choiceHint)
}

func firstProgram(candidates []string) string {
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}
