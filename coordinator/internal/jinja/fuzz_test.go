package jinja

import (
	"context"
	"strings"
	"testing"
	"time"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

func addFixtures(f *testing.F) {
	for _, each := range readFixtures(f) {
		f.Add(each.source)
	}
}

func FuzzParse(f *testing.F) {
	addFixtures(f)
	f.Fuzz(func(t *testing.T, source string) {
		if template, err := Parse("f.sql", source, 1); err != nil {
			checkDiagnostic(t, source, err)
		} else {
			for _, call := range template.Calls() {
				for _, arg := range call.Args {
					if arg.String() == "" || call.Pos().Line < 1 {
						t.Errorf("a call in %q has no text or no place", source)
					}
				}
			}
		}
		blocks, _, err := Blocks("f.sql", source, "macro", "test", "materialization")
		if err != nil {
			checkDiagnostic(t, source, err)
		}
		for _, block := range blocks {
			if !strings.Contains(source, block.Source) || !strings.Contains(block.Source, block.Body) {
				t.Errorf("%+v is not cut from %q", block, source)
			}
			if _, err := block.Macro().Signature(); err != nil {
				checkDiagnostic(t, source, err)
			}
		}
	})
}

func FuzzRender(f *testing.F) {
	addFixtures(f)
	names := fixtureNames(f)
	f.Fuzz(func(t *testing.T, source string) {
		template, err := ParseAt(diag.Pos{File: "f.sql", Line: 1}, source)
		if err != nil {
			return
		}
		// Templates may loop for ever.
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		fresh := func() Resolver { return Vars(py.DeepCopy(names).(*py.Dict), nil) }
		if _, err := template.Render(ctx, fresh(), Options{}); err != nil {
			checkDiagnostic(t, source, err)
		}
		if _, err := template.RenderNative(ctx, fresh(), Options{Lenient: true}); err != nil {
			checkDiagnostic(t, source, err)
		}
	})
}
