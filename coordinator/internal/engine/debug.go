package engine

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/report"
	"tenon/sdk/adapterv1"
)

// checkup is the state of `debug`, which goes on past each failure to find the others.
type checkup struct {
	*workspace
	failures []error
}

func (c *call) debug() error {
	u := &checkup{workspace: &workspace{call: c}}
	defer u.close()
	if c.Line.Bool("config_dir") {
		u.say("profiles.yml is read from %s", c.root.ProfilesDir)
		return nil
	}
	u.say("Platform: %s/%s", runtime.GOOS, runtime.GOARCH)
	u.say("Using profiles.yml file at %s", filepath.Join(c.root.ProfilesDir, project.ProfilesFile))
	u.say("Using dbt_project.yml file at %s", filepath.Join(c.root.Dir, project.ProjectFile))
	var err error
	if u.profile, err = c.root.LoadProfile(c.ctx); err == nil {
		err = u.openTarget()
	}
	opened := u.check("profiles.yml file", "OK found and valid", err)
	if !c.Line.Bool("connection") {
		u.check("dbt_project.yml file", "OK found and valid", u.checkProject(opened))
	}
	if opened {
		u.say("Adapter: %s", u.plugin.Path)
		u.say("Connection:")
		for key, value := range u.target.Values().All() {
			u.say("  %s: %s", key, py.Str(value))
		}
		u.check("Connection test:", "OK connection ok", u.connect())
	}
	return u.conclude()
}

func (u *checkup) say(format string, args ...any) {
	u.emit("DebugCmdOut", "Z047", fmt.Sprintf(format, args...), events.Accent{})
}

func (u *checkup) emit(name, code, message string, accent events.Accent) {
	u.log.Emit(events.Event{Kind: events.Kind{Name: name, Code: code}, Level: events.Info, Message: message, Accent: accent, Data: events.Data{"msg": message}})
}

func (u *checkup) check(subject, good string, err error) bool {
	accent := events.Accent{Text: good}
	if err != nil {
		accent = events.Accent{Text: "ERROR", Tone: events.Bad}
		u.failures = append(u.failures, err)
	}
	u.emit("DebugCmdOut", "Z047", fmt.Sprintf("  %s [%s]", subject, accent.Text), accent)
	return err == nil
}

func (u *checkup) checkProject(withTarget bool) (err error) {
	switch {
	case u.rootErr != nil:
		err = u.rootErr
	case withTarget:
		_, err = u.root.LoadProject(u.ctx, u.profile, u.targetValues())
	default:
		_, err = u.root.LoadAlone(u.ctx)
	}
	return err
}

// connect lists the target's schema, which every adapter can do in its own dialect.
func (u *checkup) connect() error {
	session := u.target.Session(u.ctx)
	defer session.Close()
	values := u.target.Values()
	database, _ := values.Value("database").(string)
	schema, _ := values.Value("schema").(string)
	_, err := session.Do(&adapterv1.ListRelations{Schema: &adapterv1.Relation{Database: database, Schema: schema}})
	return err
}

func (u *checkup) conclude() error {
	if len(u.failures) == 0 {
		u.emit("DebugCmdResult", "Z048", "All checks passed!", events.Accent{Text: "All checks passed!"})
		return nil
	}
	heading := report.Plural(len(u.failures), "check") + " failed:"
	u.emit("DebugCmdResult", "Z048", heading, events.Accent{Text: heading, Tone: events.Bad})
	for _, failure := range u.failures {
		u.say("%s", u.log.Secrets.ScrubError(explain(failure)))
	}
	return cmp.Or(u.ctx.Err(), errFailed)
}
