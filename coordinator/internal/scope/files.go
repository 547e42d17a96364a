package scope

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/manifest"
)

// Write saves the SQL that builds the node under target/run.
func (c *Context) Write(sql string) error {
	if c.Node == nil || c.Node.Type == manifest.TypeSource {
		return mistake("write() and the statement named 'main' need a node, and %s is not one", c.owner())
	}
	path, err := c.WriteFile("run", sql)
	if err == nil {
		c.Node.SetBuildPath(path)
	}
	return err
}

// WriteFile saves text as the node's file in a folder of target/, and returns its path from the project's folder.
func (c *Context) WriteFile(folder, text string) (string, error) {
	root := c.Runtime.Projects.Root
	path := filepath.Join(root.TargetPath, folder, c.Node.Package, c.filePath())
	full := root.Abs(path)
	err := os.WriteFile(full, []byte(text), 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(full), 0o777); err == nil {
			err = os.WriteFile(full, []byte(text), 0o666)
		}
	}
	if err != nil {
		return "", diag.New(diag.Runtime, diag.Pos{}, "cannot write the SQL of %s: %w", c.Node.UniqueID, err).
			WithHint("check that the disk has room and that %s can be written; `tenon clean` removes what older runs left there", root.TargetPath)
	}
	return path, nil
}

// filePath follows dbt: a file that can hold several nodes becomes a folder.
func (c *Context) filePath() string {
	node := c.Node
	path := node.OriginalFilePath
	switch {
	case node.Type == manifest.TypeSnapshot:
		path = filepath.Join(path, node.Name+".sql")
	case filepath.Base(node.Path) != filepath.Base(path):
		path = filepath.Join(path, node.Path)
	}
	if c.batch != nil {
		extension := filepath.Ext(path)
		stem := strings.TrimSuffix(path, extension)
		path = filepath.Join(stem, filepath.Base(stem)+"_"+c.batch.Suffix+extension)
	}
	// A path such as ../shared/models must not lead out of the folder.
	return filepath.Join(string(filepath.Separator), path)
}
