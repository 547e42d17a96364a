package adapter

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/go-plugin"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/py"
	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

const binaryPrefix = "tenon-adapter-"

// TestMain lets the test binary serve as the plugin that its tests start.
func TestMain(m *testing.M) {
	if !strings.HasPrefix(filepath.Base(os.Args[0]), binaryPrefix) {
		os.Exit(m.Run())
	}
	handshake := sdk.AdapterKind.Handshake()
	if os.Getenv("FAKE_NEWER") != "" {
		handshake.ProtocolVersion += 41
	}
	plugin.Serve(&plugin.ServeConfig{HandshakeConfig: handshake, Plugins: sdk.Plugins(&pb.AdapterService_ServiceDesc, fake{}), GRPCServer: plugin.DefaultGRPCServer})
}

// fake is a warehouse with one table in every schema, whose SQL is a word that says what to do.
type fake struct {
	pb.UnimplementedAdapterServiceServer
}

func (fake) Describe(_ context.Context, request *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	return &pb.DescribeResponse{Description: &pb.Description{
		Type:         request.GetType(),
		Naming:       &pb.Naming{Quote: `"`, Folding: pb.Folding_FOLDING_LOWER},
		Capabilities: []pb.Capability{pb.Capability_CAPABILITY_TRANSACTIONS},
		ProfileKeys:  []*pb.ProfileKey{{Name: "password", Aliases: []string{"pass"}, Secret: true}},
	}}, nil
}

func (fake) Open(context.Context, *pb.OpenRequest) (*pb.OpenResponse, error) {
	return &pb.OpenResponse{TargetId: "1"}, nil
}

func (fake) Session(stream pb.AdapterService_SessionServer) error {
	open := false
	for batches := 1; ; batches++ {
		request, err := stream.Recv()
		if err != nil {
			return err
		}
		done := &pb.BatchDone{}
		for i, operation := range request.GetOperations() {
			sql := operation.GetExecute().GetSql()
			result := &pb.Result{Status: "batch " + strconv.Itoa(batches), Statements: []string{sql}}
			done.Results = append(done.Results, result)
			open = (open || operation.GetBegin() != nil) && operation.GetCommit() == nil
			if list := operation.GetListRelations(); list != nil {
				result.Relations = []*pb.Relation{{Schema: list.GetSchema().GetSchema(), Identifier: "orders", Kind: "table"}}
			}
			switch word, rest, _ := strings.Cut(sql, " "); word {
			case "fail":
				result.Failure = &pb.Failure{Kind: pb.FailureKind_FAILURE_KIND_DATABASE, Message: "no " + rest, Sql: sql, Position: 6}
			case "crash":
				panic("out of cheese")
			case "hang":
				_ = stream.Send(&pb.SessionResponse{Kind: &pb.SessionResponse_Notice{Notice: "waiting"}})
				<-stream.Context().Done()
			case "flood":
				_ = stream.Send(&pb.SessionResponse{Kind: &pb.SessionResponse_Rows{Rows: &pb.FetchedRows{Operation: int32(i), Rows: &pb.Rows{Count: MaxFetchedRows + 1}}}})
			}
			if result.Failure != nil {
				open = false
				break
			}
		}
		open = open && !request.GetRelease()
		done.InTransaction = open
		if err := stream.Send(&pb.SessionResponse{Kind: &pb.SessionResponse_Done{Done: done}}); err != nil {
			return err
		}
	}
}

// install puts the test binary in a plugin folder under a type's name.
func install(t *testing.T, adapterType string) *invocation.Invocation {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.Symlink(self, filepath.Join(dir, binaryPrefix+adapterType)); err != nil {
		t.Fatal(err)
	}
	return &invocation.Invocation{Dir: dir, Env: map[string]string{"TENON_PLUGIN_DIR": dir}}
}

type sinkFunc func(*events.Event)

func (sinkFunc) Wants(events.Level) bool     { return true }
func (f sinkFunc) Write(event *events.Event) { f(event) }

func openFake(t *testing.T, sinks ...events.Sink) *Target {
	t.Helper()
	log := &events.Log{}
	log.Release(sinks...)
	started, err := Start(t.Context(), install(t, "fake"), "fake", log)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(started.Close)
	target, err := started.Open(t.Context(), py.DictOf("pass", "hunter2"), 1)
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q:\n%v", part, err)
		}
	}
}
