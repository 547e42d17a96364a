package main

import (
	"context"
	"encoding/binary"
	"fmt"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

type numberedConfig struct {
	NumberBy string `key:"number_by,required" help:"the SQL that the rows are ordered by"`
}

// materialize runs `materialized: numbered`, a table whose rows get a position.
// tenon wraps it in the model's lock, hooks, grants and docs.
func materialize(p *sqladapter.Plan, operation *pb.Operation) bool {
	model := operation.GetMaterialize()
	if model == nil {
		return false
	}
	var config numberedConfig
	p.Config(&config)
	query := "select row_number() over (order by " + config.NumberBy + ") as position, * from (\n" + model.GetQuery() + "\n) model"
	p.Operation(&pb.Operation{Kind: &pb.Operation_Prepare{Prepare: &pb.Prepare{
		Target: model.GetTarget(), Scratch: model.GetScratch(), Query: query, SqlHeader: model.GetSqlHeader(),
	}}})
	p.Operation(&pb.Operation{Kind: &pb.Operation_Publish{Publish: &pb.Publish{
		Target: model.GetTarget(), Scratch: model.GetScratch(), Existing: model.GetExisting(), Backup: model.GetBackup(),
	}}})
	return true
}

// Call answers `adapter.release('1.9')`, and `.next()` on what that gives. It has
// no connection, and tenon may reuse its answers.
func (*target) Call(_ context.Context, request *pb.CallRequest) (*pb.Value, error) {
	if receiver := request.GetReceiver(); receiver != nil {
		major, minor, err := parseRelease(string(receiver.GetPayload()))
		return release(major, minor+1), err
	}
	if len(request.GetArguments()) != 1 {
		return nil, sdk.ConfigErrorf("", "adapter.release takes one argument")
	}
	major, minor, err := parseRelease(request.GetArguments()[0].GetText())
	return release(major, minor), err
}

func parseRelease(text string) (major, minor uint32, err error) {
	if _, err := fmt.Sscanf(text, "%d.%d\n", &major, &minor); err != nil {
		return 0, 0, sdk.ConfigErrorf("", "%q is not a release", text).WithHint("write it as in '1.9'")
	}
	return major, minor, nil
}

// release carries all that Jinja needs to print, sort and inspect it without another call.
func release(major, minor uint32) *pb.Value {
	text := fmt.Sprintf("%d.%d", major, minor)
	return sdk.ValueOf(&pb.PluginValue{
		Type:       "Release",
		Payload:    []byte(text),
		Text:       text,
		Repr:       "Release('" + text + "')",
		Order:      binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, major), minor),
		Attributes: sdk.MapOf(map[string]any{"major": major, "minor": minor}),
	})
}
