package engine

import (
	"context"
	"errors"

	"tenon/coordinator/internal/adapter"
	"tenon/coordinator/internal/deps"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/starter"
	"tenon/sdk/adapterv1"
)

// installPackages is `deps`.
func (c *call) installPackages() error {
	set, err := c.root.LoadAlone(c.ctx)
	if err != nil {
		return err
	}
	return deps.Run(c.ctx, set, deps.Options{
		Lock: c.Line.Bool("lock"), Upgrade: c.Line.Bool("upgrade"), AddPackage: c.Line.Text("add_package"), Source: c.Line.Text("source"),
	})
}

// initialize is `init`.
func (c *call) initialize() error {
	if c.rootErr != nil && !errors.Is(c.rootErr, project.ErrNotFound) {
		return c.rootErr
	}
	options := starter.Options{
		Invocation: c.inv, Log: c.log, Prompter: c.Prompter, Name: c.Line.Text("project_name"), SkipProfile: c.Line.Bool("skip_profile_setup"),
		Describe: func(_ context.Context, adapterType string) (*adapterv1.Description, error) {
			return c.describe(adapterType)
		},
	}
	for _, binary := range adapter.Installed(c.inv) {
		options.Adapters = append(options.Adapters, binary.Type)
	}
	made, err := starter.Run(c.ctx, c.root, options)
	if err != nil || !made.HasProfile || c.Line.Bool("skip_debug") {
		return err
	}
	c.inv.Flags.ProjectDir = made.Dir
	c.root, c.rootErr = project.Locate(c.inv, c.log)
	// The project is made either way, and the warehouse may simply not be up yet.
	if err := c.debug(); !errors.Is(err, errFailed) {
		return err
	}
	return nil
}
