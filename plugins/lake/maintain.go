package lake

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"tenon/plugins/lake/internal/delta"
	"tenon/plugins/lake/internal/polarsql"
	"tenon/plugins/lake/internal/tables"
	"tenon/sdk"
	"tenon/sdk/sqladapter"
)

// maxRetainHours is a century, well short of where a duration overflows.
const maxRetainHours = 100 * 365 * 24

// maintain runs `vacuum NAME [retain N hours] [force] [dry run]` or `optimize NAME [to 'SIZE']`.
// Each gives one row of counts, or none for a relation that is no Delta table.
func (c *conn) maintain(ctx context.Context, name tables.Name, command *polarsql.Command, statement *sqladapter.Statement) error {
	answer := "select 1 where false"
	err := c.change(ctx, name, func(table *tables.Table) error {
		stored, err := table.Delta(ctx)
		switch {
		case stored == nil:
			c.notify(name.String() + " is no Delta table, and is left as it is")
		case command.Verb == "vacuum":
			answer, err = c.vacuum(ctx, stored, command.Words)
		default:
			answer, err = c.optimize(ctx, stored, command.Words)
		}
		return err
	})
	if err != nil {
		return err
	}
	result, err := c.link.Query(ctx, answer)
	if err != nil {
		return err
	}
	defer result.Close()
	return result.Deliver(statement)
}

func (c *conn) vacuum(ctx context.Context, table *delta.Table, words []string) (answer string, err error) {
	var options delta.VacuumOptions
	if len(words) >= 3 && words[0] == "retain" && words[2] == "hours" {
		if hours, err := strconv.ParseFloat(words[1], 64); err == nil && hours <= maxRetainHours {
			options.Retain, words = new(time.Duration(hours*float64(time.Hour))), words[3:]
		}
	}
	rest := strings.Join(words, " ")
	rest, options.Force = strings.CutPrefix(rest, "force")
	if rest, options.DryRun = strings.CutSuffix(rest, "dry run"); strings.TrimSpace(rest) != "" {
		return "", refusef("the form is `vacuum NAME [retain N hours] [force] [dry run]`")
	}
	deleted, err := table.Vacuum(ctx, c.link.Conn, options)
	var bytes int64
	for _, file := range deleted {
		bytes += file.Size
	}
	return fmt.Sprintf("select %d as files, %d as bytes", len(deleted), bytes), err
}

func (c *conn) optimize(ctx context.Context, table *delta.Table, words []string) (answer string, err error) {
	var mistakes sdk.Mistakes
	var fileBytes int64
	if len(words) == 2 && words[0] == "to" {
		fileBytes = bytesOf(&mistakes, "file_size", words[1])
	} else if len(words) > 0 {
		mistakes.Add("", "the form is `optimize NAME [to 'SIZE']`")
	}
	if err := mistakes.Err(); err != nil {
		return "", err
	}
	result, err := table.Compact(ctx, c.link.Conn, fileBytes)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("select %d as files_removed, %d as files_added", result.FilesRemoved, result.FilesAdded), nil
}
