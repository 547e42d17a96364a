package parse

import (
	"fmt"
	"path"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/jinja"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
)

// readCode returns the nodes of a file of SQL, Python or CSV.
func (l *loader) readCode(file *project.File) []*draft {
	var kind manifest.ResourceType
	relative := file.Relative
	switch file.Role {
	case project.RoleModel:
		kind = manifest.TypeModel
	case project.RoleSeed:
		kind = manifest.TypeSeed
	case project.RoleFunction:
		kind = manifest.TypeFunction
	case project.RoleSingularTest:
		kind, relative = manifest.TypeTest, path.Join(path.Dir(relative), file.Name+".sql")
	case project.RoleAnalysis:
		if kind = manifest.TypeAnalysis; !l.flags.RequireCorrectedAnalysisFQNs {
			relative = "analysis/" + relative
		}
	case project.RoleSnapshot:
		return l.readSnapshots(file)
	default:
		return nil
	}

	d := l.newFileDraft(file, kind, file.Name, relative)
	d.RawCode = file.Stripped()
	d.Pos.Line += strings.Count(file.Text[:strings.Index(file.Text, d.RawCode)], "\n")
	switch {
	case kind == manifest.TypeSeed:
		d.RootPath = file.Project.Dir
		l.configure(d)
	case file.Extension == ".py" && kind != manifest.TypeFunction:
		d.Language = "python"
		l.readPython(d, file.Text)
	default:
		d.Language = languageOf(file.Extension)
		l.readSQL(d, file.Text, diag.Pos{File: d.Pos.File, Line: 1, Column: 1})
	}
	return []*draft{d}
}

func languageOf(extension string) string {
	switch extension {
	case ".py":
		return "python"
	case ".js":
		return "javascript"
	}
	return "sql"
}

func (l *loader) newFileDraft(file *project.File, kind manifest.ResourceType, name, relative string) *draft {
	d := l.newDraft(file.Project, kind, name, relative, file.Path)
	d.file, d.Checksum = file, manifest.Checksum{Name: "sha256", Value: file.Checksum}
	d.Pos = diag.Pos{File: file.Shown(), Line: 1, Column: 1}
	return d
}

// sha256Of returns the checksum of a node that is defined in a YAML file.
func sha256Of(text string) manifest.Checksum {
	return manifest.Checksum{Name: "sha256", Value: project.Checksum(text)}
}

// readSQL learns a node's refs and config from its source, which starts at start.
func (l *loader) readSQL(d *draft, source string, start diag.Pos) {
	if jinja.HasSyntax(source) {
		template, err := jinja.ParseAt(start, source)
		if l.fail(d, err); err == nil {
			l.evaluate(d, l.parseContext(d), template)
			d.given.unrenderedCalls = l.unrenderedCalls(template, source, d.given.calls)
		}
	}
	l.configure(d)
}

// blocksOf cuts a file into its blocks of some tags.
func (l *loader) blocksOf(file *project.File, tags ...string) []jinja.Block {
	blocks, strays, err := jinja.Blocks(file.Shown(), strings.TrimRightFunc(file.Text, py.IsSpace), tags...)
	if err != nil {
		l.report(diag.At(diag.Compilation, diag.Pos{File: file.Shown()}, err))
		l.loseBlocks(file.Text)
		return nil
	}
	if file.Role == project.RoleMacro || file.Role == project.RoleSnapshot {
		for _, stray := range strays {
			message := fmt.Sprintf("this '%s' tag is outside every %s, so it has no effect", stray.Tag, tags[0])
			l.warn(stray.Pos, strayBlockDeprecation, events.Data{"msg": message, "file": file.Path}, "%s", message)
		}
	}
	return blocks
}

// loseBlocks notes that the blocks in text are missing.
func (l *loader) loseBlocks(text string) {
	for _, tag := range strings.Split(text, "{%")[1:] {
		tag, _, _ = strings.Cut(tag, "%}")
		switch found := words(tag); {
		case len(found) < 2:
		case found[0] == "snapshot":
			l.lose(found[1])
		case found[0] == "macro" || found[0] == "docs":
			l.lostBlocks.keep(strings.TrimPrefix(found[1], "default__"), true)
		}
	}
}

func (l *loader) readSnapshots(file *project.File) []*draft {
	var drafts []*draft
	for _, block := range l.blocksOf(file, "snapshot") {
		d := l.newFileDraft(file, manifest.TypeSnapshot, block.Name, file.Relative)
		d.FQN = qualifiedName(file.Project, file.Relative, file.Name, block.Name)
		d.RawCode, d.Pos = block.Body, block.BodyPos
		l.readSQL(d, block.Body, block.BodyPos)
		drafts = append(drafts, d)
	}
	return drafts
}

// readHooks makes an operation of each of a project's on-run-start or on-run-end hooks.
func (l *loader) readHooks(p *project.Project, when string, hooks []project.Hook) {
	for i, hook := range hooks {
		name := fmt.Sprintf("%s-%s-%d", p.Name, when, i)
		d := l.newDraft(p, manifest.TypeOperation, name, "hooks/"+name+".sql", "./"+project.ProjectFile)
		d.RawCode, d.Pos, d.Index, d.Tags, d.Checksum = hook.SQL, hook.Pos, i, []string{when}, sha256Of(p.Source)
		l.readSQL(d, hook.SQL, hook.Pos)
		l.register(d)
	}
}
