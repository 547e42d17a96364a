package adapter

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/invocation"
)

const binaryPrefix = "tenon-adapter-"

// Binary is a plugin's executable.
type Binary struct {
	// Type is what a profile writes as its `type`.
	Type string
	Path string
}

// Find returns the binary that serves a profile's type.
func Find(inv *invocation.Invocation, adapterType string) (Binary, error) {
	name := binaryPrefix + strings.ReplaceAll(adapterType, "_", "-") + executableSuffix()
	directories := searchPath(inv)
	if filepath.Base(name) == name {
		for _, directory := range directories {
			if path := filepath.Join(directory, name); isExecutable(path) {
				return Binary{Type: adapterType, Path: path}, nil
			}
		}
	}
	var types []string
	for _, binary := range Installed(inv) {
		types = append(types, binary.Type)
	}
	miss := diag.New(diag.Runtime, diag.Pos{}, "no adapter for the type %q: there is no executable %s in\n    %s",
		adapterType, name, strings.Join(directories, "\n    "))
	miss.Hint = "put the adapter beside tenon, on PATH or in TENON_PLUGIN_DIR"
	if len(types) > 0 {
		miss.Hint += "; the installed types are " + strings.Join(types, ", ")
	}
	return Binary{}, miss.Suggest(adapterType, types)
}

// Installed lists the binaries that Find would choose, by type.
func Installed(inv *invocation.Invocation) []Binary {
	paths := map[string]string{}
	for _, directory := range searchPath(inv) {
		// PATH often names folders that do not exist.
		entries, _ := os.ReadDir(directory)
		for _, entry := range entries {
			name, isPlugin := strings.CutPrefix(entry.Name(), binaryPrefix)
			adapterType := strings.ReplaceAll(strings.TrimSuffix(name, executableSuffix()), "-", "_")
			if path := filepath.Join(directory, entry.Name()); isPlugin && paths[adapterType] == "" && isExecutable(path) {
				paths[adapterType] = path
			}
		}
	}
	var binaries []Binary
	for _, adapterType := range slices.Sorted(maps.Keys(paths)) {
		binaries = append(binaries, Binary{Type: adapterType, Path: paths[adapterType]})
	}
	return binaries
}

// searchPath lists the folders that may hold plugins, in order of preference.
func searchPath(inv *invocation.Invocation) []string {
	var directories []string
	add := func(directory string) {
		if !slices.Contains(directories, directory) {
			directories = append(directories, directory)
		}
	}
	for _, directory := range filepath.SplitList(inv.Env["TENON_PLUGIN_DIR"]) {
		if directory != "" {
			add(inv.Abs(directory))
		}
	}
	if executable, err := os.Executable(); err == nil {
		add(filepath.Dir(executable))
	}
	for _, directory := range filepath.SplitList(inv.Env["PATH"]) {
		// A relative entry would let a checked-out project supply the program.
		if filepath.IsAbs(directory) {
			add(directory)
		}
	}
	return directories
}

func executableSuffix() string {
	if runtime.GOOS == "windows" {
		return ".exe"
	}
	return ""
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && (runtime.GOOS == "windows" || info.Mode()&0o111 != 0)
}
