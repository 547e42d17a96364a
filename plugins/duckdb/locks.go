package duckdb

import (
	"context"
	"strings"

	pb "tenon/sdk/adapterv1"
)

// lock keeps to the process, since only one can have a DuckDB file open.
func (c *conn) lock(ctx context.Context, relation *pb.Relation) error {
	name := c.database.identity + strings.ToLower(quote(relation.GetDatabase())+quote(relation.GetSchema())+quote(relation.GetIdentifier()))
	if err := c.database.adapter.locks.Take(ctx, c, name, func() {
		c.notify("Waiting for another run to finish with " + relation.GetSchema() + "." + relation.GetIdentifier())
	}); err != nil {
		return err
	}
	return c.seeLatest(ctx)
}
