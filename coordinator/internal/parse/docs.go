package parse

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/globals"
	"tenon/coordinator/internal/jinja"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

func (l *loader) readDocs(file *project.File) []*manifest.Doc {
	var docs []*manifest.Doc
	for _, block := range l.blocksOf(file, "docs") {
		contents, err := l.renderText(block.Body, block.BodyPos, nil)
		if err != nil {
			l.report(diag.At(diag.Compilation, block.Pos, err))
		}
		docs = append(docs, &manifest.Doc{
			UniqueID: "doc." + file.Project.Name + "." + block.Name, Name: block.Name, Package: file.Project.Name,
			Path: file.Relative, OriginalFilePath: file.Path, Contents: py.Strip(withLineFeeds(contents)), Pos: block.Pos,
		})
	}
	return docs
}

// withLineFeeds does to the line ends of any text what rendering does to a template's.
func withLineFeeds(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

func (l *loader) renderText(text string, pos diag.Pos, names jinja.Resolver) (string, error) {
	if !jinja.HasSyntax(text) {
		return text, nil
	}
	template, err := jinja.ParseAt(pos, text)
	if err != nil {
		return "", err
	}
	return template.Render(l.ctx, names, jinja.Options{})
}

// overview returns the front page that a documentation site shows unless the project has its own.
func overview() *manifest.Doc {
	return &manifest.Doc{
		UniqueID: "doc.dbt.__overview__", Name: "__overview__", Package: "dbt", Path: "overview.md", OriginalFilePath: "docs/overview.md",
		Contents: "### Project documentation\n\nPick a model, source or macro to see its description, columns, code and lineage.\n\n" +
			"To replace this page, add a docs block named `__overview__` to the project.",
	}
}

func (l *loader) addDoc(doc *manifest.Doc) {
	if first := l.manifest.Docs[doc.UniqueID]; first != nil {
		l.reportDuplicate("docs block", doc.Name, doc.Pos, first.Pos)
		return
	}
	l.manifest.Docs[doc.UniqueID] = doc
	l.docs[doc.Name] = append(l.docs[doc.Name], doc)
}

// description is text with Jinja, and where its rendering goes.
type description struct {
	node *yaml.Node
	set  func(renderedDescription)
}

type renderedDescription struct {
	text string
	// blocks holds the ids of the docs blocks that it calls for.
	blocks []string
}

// describe sets *into to a description as written, and notes it for rendering if it needs that. blocks may be nil.
func (d *draft) describe(node *yaml.Node, into *string, blocks *[]string) {
	if *into = text(node); !jinja.HasSyntax(*into) {
		return
	}
	d.descriptions = append(d.descriptions, description{node, func(rendered renderedDescription) {
		if *into = rendered.text; blocks != nil {
			*blocks = rendered.blocks
		}
	}})
}

func (l *loader) renderDescriptions(pkg string, descriptions []description) {
	for _, each := range descriptions {
		key := [2]string{pkg, text(each.node)}
		rendered, known := l.jinja.descriptions.get(key)
		if !known {
			var err error
			if rendered, err = l.renderDescription(pkg, each.node); err != nil {
				l.fail(&draft{Node: &manifest.Node{Pos: each.node.Pos}}, err)
				continue
			}
			l.jinja.descriptions.keep(key, rendered)
		}
		each.set(rendered)
	}
}

func (l *loader) renderDescription(pkg string, node *yaml.Node) (renderedDescription, error) {
	doc := py.NewFunc("doc", func(args py.Args) (py.Value, error) {
		names, ok := py.AsStrings(py.Tuple(args.Positional))
		if !ok || len(names) < 1 || len(names) > 2 || len(args.Keywords) > 0 {
			return nil, compileError(args.Pos(), "doc() takes the name of a docs block, or a package's name and a block's")
		}
		found, err := l.findDoc(pkg, names, args.Pos())
		if err != nil {
			return nil, err
		}
		return found.Contents, nil
	})
	names := jinja.Vars(py.DictOf("doc", doc), l.renderer(l.projects.Root).Names)
	rendered, err := l.renderText(text(node), globals.TextPos(node), names)
	return renderedDescription{rendered, l.blocksIn(pkg, text(node))}, err
}

// blocksIn returns the ids of the docs blocks that a description prints whole, as {{ doc('name') }} does.
func (l *loader) blocksIn(pkg, description string) []string {
	var ids []string
	for _, rest := range strings.Split(description, "{{")[1:] {
		expression, _, _ := strings.Cut(rest, "}}")
		function, args := staticCall(strings.Trim(expression, "-"))
		if names, ok := py.AsStrings(py.Tuple(args.Positional)); function == "doc" && ok && len(names) > 0 {
			if found, err := l.findDoc(pkg, names, diag.Pos{}); err == nil {
				ids = append(ids, found.UniqueID)
			}
		}
	}
	return slices.Clip(ids)
}

// findDoc looks in the root project, then in the package of whoever asks, then anywhere.
func (l *loader) findDoc(from string, args []string, pos diag.Pos) (*manifest.Doc, error) {
	name := args[len(args)-1]
	order := []string{l.projects.Root.Name, from, ""}
	if len(args) == 2 {
		order = args[:1]
	} else if l.flags.RequireRefSearchesNodePackageBeforeRoot {
		order[0], order[1] = order[1], order[0]
	}
	for _, pkg := range order {
		if i := slices.IndexFunc(l.docs[name], func(doc *manifest.Doc) bool { return pkg == "" || doc.Package == pkg }); i >= 0 {
			return l.docs[name][i], nil
		}
	}
	var known []string
	for other := range l.docs {
		known = append(known, other)
	}
	return nil, compileError(pos, "the docs block '%s' was not found", name).
		WithHint("define it in a .md file: {%% docs %s %%} ... {%% enddocs %%}", name).Suggest(name, known)
}

// describeField is describe for the "description" of a dict.
func (d *draft) describeField(node *yaml.Node, fields *py.Dict) {
	if jinja.HasSyntax(text(node)) {
		d.descriptions = append(d.descriptions, description{node, func(rendered renderedDescription) { fields.Set("description", rendered.text) }})
	}
}
