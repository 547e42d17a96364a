package velodb

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// digestMark precedes the digest of a materialized view's definition, in its comment.
const digestMark = " tenon:definition="

// refreshConfig is the node config that only a materialized view has.
type refreshConfig struct {
	BuildMode string `key:"build_mode" default:"immediate" oneof:"immediate,deferred"`
	Method    string `key:"refresh_method" default:"auto" oneof:"auto,complete"`
	Trigger   string `key:"refresh_trigger" default:"manual" oneof:"manual,commit,schedule"`
	Schedule  *struct {
		Interval  int    `key:"interval,required"`
		Unit      string `key:"unit,required" oneof:"minute,hour,day,week"`
		StartTime string `key:"start_time"`
	} `key:"refresh_schedule"`
	Wait         bool    `key:"wait_for_refresh" default:"true"`
	WaitTimeout  int     `key:"refresh_wait_timeout" default:"300"`
	PollInterval float64 `key:"refresh_poll_interval" default:"1"`
	Distribution string  `key:"distribution_type" oneof:"hash,random"`
}

func (w *work) refreshConfig() *refreshConfig {
	c := &refreshConfig{}
	if !w.check(sdk.DecodeConfig(w.Node, c)) {
		return c
	}
	var found sdk.Mistakes
	if (c.Trigger == "schedule") != (c.Schedule != nil) {
		found.Add("refresh_schedule", "`refresh_schedule` and refresh_trigger='schedule' go together")
	}
	if c.Schedule != nil {
		needPositive(&found, "refresh_schedule.interval", &c.Schedule.Interval)
	}
	needPositive(&found, "refresh_wait_timeout", &c.WaitTimeout)
	if !(c.PollInterval > 0) {
		found.Add("refresh_poll_interval", "`refresh_poll_interval` must be above 0")
	}
	if s := w.target.server.Load(); s != nil && (!s.atLeast(2, 1, 5) || slices.Equal(s.release, []int{3, 0, 0})) {
		found.Add("materialized", "materialized views need Doris 2.1.5, or 3.0.1 or later")
	}
	w.check(found.Err())
	return c
}

// viewDefinition is all of CREATE MATERIALIZED VIEW after the name.
type viewDefinition struct {
	*refreshConfig
	sql, digest string
}

func (w *work) viewDefinition(query string, docs *adapterv1.Comment) viewDefinition {
	c, l := w.refreshConfig(), w.layout(kindMaterializedView)
	if hashed := len(l.DistributedBy) > 0; c.Distribution != "" && hashed != (c.Distribution == "hash") {
		w.check(sdk.ConfigErrorf("distribution_type", "distribution_type='hash' and `distributed_by` go together"))
	}
	if len(l.PartitionBy) > 1 || len(l.PartitionByInit) > 0 {
		w.check(sdk.ConfigErrorf("partition_by", "a materialized view takes its partitions from a table, by one column in `partition_by`, and has no `partition_by_init`"))
	}
	head := "\nbuild " + c.BuildMode + " refresh " + c.Method + " on " + c.Trigger
	if s := c.Schedule; s != nil {
		if head += fmt.Sprintf(" every %d %s", s.Interval, s.Unit); s.StartTime != "" {
			head += " starts " + w.Text(s.StartTime)
		}
	}
	head += w.keyClause(l)
	var tail string
	if len(l.PartitionBy) > 0 {
		tail = "\npartition by (" + l.PartitionBy[0] + ")"
	}
	tail += w.distribution(l, "auto") + propertiesClause(l.properties) + "\nas\n" + strings.TrimSpace(query) + "\n"
	described := sdk.Mapped(docs.GetColumns(), func(c *adapterv1.Column) string { return c.GetName() + ": " + c.GetComment() })
	digest := fmt.Sprintf("%s%.12x", digestMark, sha256.Sum256([]byte(head+tail+docs.GetText()+commas(described))))
	return viewDefinition{c, head + "\ncomment " + w.Text(docs.GetText()+digest) + tail, digest}
}

// createMaterializedView waits for the first rows if asked to, or if the config does.
func (w *work) createMaterializedView(name *adapterv1.Relation, d viewDefinition, wait bool) {
	w.awaitRefresh(name, d.refreshConfig, d.BuildMode == "immediate" && (wait || d.Wait), func() {
		w.create(name, func() { w.main("create materialized view " + w.Name(name) + d.sql) })
	})
	w.discardOnFailure(name)
}

func (w *work) refresh(name *adapterv1.Relation) (taskFailed bool) {
	c := w.refreshConfig()
	return w.awaitRefresh(name, c, c.Wait, func() { w.main("refresh materialized view " + w.Name(name) + " " + c.Method) })
}

// awaitRefresh runs steps that start a refresh task, and waits for that to end.
func (w *work) awaitRefresh(name *adapterv1.Relation, c *refreshConfig, wait bool, start func()) (taskFailed bool) {
	if !wait || w.Rendering() {
		start()
		return false
	}
	tasks := func() []sqladapter.Row {
		return w.query("select TaskId, Status, ErrorMsg from tasks('type' = 'mv') where MvDatabaseName = " +
			w.Text(name.GetSchema()) + " and MvName = " + w.Text(name.GetIdentifier()) + " order by CreateTime desc")
	}
	earlier := sdk.Mapped(tasks(), func(row sqladapter.Row) string { return row.Text(0) })
	if start(); w.err != nil {
		return false
	}
	patience, pause := time.Duration(c.WaitTimeout)*time.Second, time.Duration(c.PollInterval*float64(time.Second))
	var running string
	defer func() {
		if running != "" && w.Context().Err() != nil {
			w.target.cancelTask(running, w.Name(name))
		}
	}()
	w.check(poll(w.Context(), "the refresh of "+w.Name(name), patience, pause, func() (bool, error) {
		for _, task := range tasks() {
			if slices.Contains(earlier, task.Text(0)) {
				continue
			}
			running = task.Text(0)
			if taskFailed = task.Text(1) == "FAILED"; taskFailed || task.Text(1) == "CANCELED" {
				w.refuse("the refresh of %s ended as %s: %s", w.Name(name), task.Text(1), task.Text(2))
			}
			return task.Text(1) == "SUCCESS", w.err
		}
		return false, w.err
	}))
	return taskFailed
}

// cancelTask stops the refresh of an interrupted run, if it has not ended and the server can be reached.
func (t *target) cancelTask(id, view string) {
	ctx, cancel := context.WithTimeout(context.Background(), killPatience)
	defer cancel()
	if other, err := t.dial(ctx, ""); err == nil {
		defer other.Close()
		_, _ = other.ExecContext(ctx, "cancel materialized view task "+id+" on "+view, nil)
	}
}

// materializedView refreshes a view whose definition stands, and replaces any other.
func (w *work) materializedView(m *adapterv1.Materialize) {
	m.Query = w.lone(m.GetQuery())
	target, d := m.GetTarget(), w.viewDefinition(m.GetQuery(), m.GetDocs())
	w.check(checkWritable(target))
	w.header(m.GetSqlHeader())
	existing := w.kind(target)
	if existing == kindMaterializedView && !m.GetFullRefresh() && w.keeps(target, d) {
		return
	}
	scratch := sqladapter.WithKind(m.GetScratch(), kindMaterializedView)
	if len(m.GetDocs().GetColumns()) > 0 {
		d.sql = w.commentedColumns(w.shape(scratch, m.GetQuery()), m.GetDocs()) + d.sql
	}
	// An empty view must never take the place of rows.
	w.createMaterializedView(scratch, d, existing != "")
	w.publish(&adapterv1.Publish{Target: target, Scratch: scratch, Backup: m.GetBackup()})
}

// keeps deals with an existing materialized view, unless it has to be replaced.
func (w *work) keeps(target *adapterv1.Relation, d viewDefinition) bool {
	comment := append(w.readRelations(target), nil)[0].Text(2)
	mode := w.layout(kindMaterializedView).dbt.OnChange
	// A view from another adapter has no digest of ours to differ from.
	switch changed := !strings.Contains(comment, d.digest); {
	case changed && mode != "continue" && mode != "fail":
		return false
	case changed && strings.Contains(comment, digestMark) && mode == "fail":
		w.check(sdk.ConfigErrorf("on_configuration_change", "the definition of %s has changed, and on_configuration_change is 'fail'", w.Name(target)).
			WithHint("run with --full-refresh, or set it to 'apply'"))
	case changed && strings.Contains(comment, digestMark):
		w.conn.notify("Warning: the definition of " + w.Name(target) + " has changed, and on_configuration_change is 'continue', so it is left as it is.")
		w.Result.Status = "skip"
	case w.refresh(target):
		// That is what becomes of a view whose table was rebuilt with other types.
		w.conn.notify(w.err.Error() + "; building it again")
		w.err = nil
		return false
	}
	return true
}
