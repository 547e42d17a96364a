package materialize

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	"tenon/coordinator/internal/adapter"
	"tenon/coordinator/internal/builtin"
	"tenon/coordinator/internal/compile"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/parse"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/scope"
	pb "tenon/sdk/adapterv1"
)

// recorder is a plugin that stores nothing and notes each batch, as the names of its operations.
type recorder struct {
	pb.AdapterServiceClient
	description *pb.Description
	// tables exist, each with the integer column "id", as every query has.
	tables []string
	// A query that holds finds returns a row, and SQL that holds fails is refused.
	finds, fails string

	mu       sync.Mutex
	batches  []string
	sessions int
}

func newRecorder(without ...pb.Capability) *recorder {
	description := &pb.Description{
		Type: "lab", DispatchPrefixes: []string{"lab"},
		Incremental: &pb.Incremental{Strategies: []string{"append", "merge", "microbatch"}, DefaultWithKey: "merge", DefaultWithoutKey: "append"},
	}
	all := maps.Clone(pb.Capability_name)
	for _, capability := range without {
		delete(all, int32(capability))
	}
	for capability := range all {
		description.Capabilities = append(description.Capabilities, pb.Capability(capability))
	}
	return &recorder{description: description, finds: "should_warn", fails: "no such thing"}
}

func (r *recorder) Describe(context.Context, *pb.DescribeRequest, ...grpc.CallOption) (*pb.DescribeResponse, error) {
	return &pb.DescribeResponse{Description: r.description}, nil
}

func (r *recorder) Open(context.Context, *pb.OpenRequest, ...grpc.CallOption) (*pb.OpenResponse, error) {
	return &pb.OpenResponse{}, nil
}

func (r *recorder) Session(context.Context, ...grpc.CallOption) (pb.AdapterService_SessionClient, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sessions++
	return &recordedStream{recorder: r}, nil
}

type recordedStream struct {
	grpc.ClientStream
	*recorder
	done *pb.BatchDone
}

func (s *recordedStream) Recv() (*pb.SessionResponse, error) {
	return &pb.SessionResponse{Kind: &pb.SessionResponse_Done{Done: s.done}}, nil
}

func (s *recordedStream) Send(request *pb.SessionRequest) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.done = &pb.BatchDone{InTransaction: s.done.GetInTransaction()}
	var names []string
	for _, operation := range request.GetOperations() {
		message := operation.ProtoReflect()
		name := string(message.WhichOneof(message.Descriptor().Oneofs().Get(0)).Name())
		result := s.answer(operation)
		names, s.done.Results = append(names, name), append(s.done.Results, result)
		s.done.InTransaction = name == "begin" || s.done.InTransaction && name != "commit" && result.Failure == nil
		if result.Failure != nil {
			break
		}
	}
	if request.GetRelease() {
		names, s.done.InTransaction = append(names, "release"), false
	}
	s.batches = append(s.batches, strings.Join(names, " "))
	return nil
}

func (r *recorder) answer(operation *pb.Operation) *pb.Result {
	result := &pb.Result{Status: "OK"}
	for _, name := range r.tables {
		if operation.GetListRelations() != nil || operation.GetLock().GetRelation().GetIdentifier() == name {
			result.Relations = append(result.Relations, &pb.Relation{Database: "db", Schema: "main", Identifier: name, Kind: "table"})
		}
	}
	if publish := operation.GetPublish(); publish != nil {
		r.tables = append(r.tables, publish.GetTarget().GetIdentifier())
	}
	switch sql := operation.GetExecute().GetSql(); {
	case operation.GetGetColumns() != nil, operation.GetDescribeQuery() != nil:
		result.Columns = []*pb.Column{{Name: "id", Type: "integer", Dtype: "integer"}}
	case strings.Contains(sql, r.fails):
		result.Failure = &pb.Failure{Kind: pb.FailureKind_FAILURE_KIND_DATABASE, Message: r.fails}
	case strings.Contains(sql, r.finds):
		result.Rows = &pb.Rows{Count: 1}
		for _, name := range []string{"failures", "should_warn", "should_error"} {
			result.Columns = append(result.Columns, &pb.Column{Name: name})
			result.Rows.Vectors = append(result.Rows.Vectors, &pb.Vector{Kind: pb.VectorKind_VECTOR_KIND_INTEGER, Integers: []int64{0}})
		}
	}
	return result
}

// run parses a project and runs one node of it, with the cache filled as the engine fills it.
func (r *recorder) run(t *testing.T, files map[string]string, id string, prepare func(*Task)) Outcome {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, ctx, log := t.TempDir(), t.Context(), &events.Log{}
	all := map[string]string{"dbt_project.yml": "name: shop\nprofile: shop\n", "profiles.yml": "shop: {target: dev, outputs: {dev: {type: lab}}}"}
	maps.Copy(all, files)
	for path, text := range all {
		check(os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o777))
		check(os.WriteFile(filepath.Join(dir, path), []byte(text), 0o666))
	}
	inv := &invocation.Invocation{Command: "build", Dir: dir, StartedAt: time.Date(2024, 1, 5, 12, 0, 0, 0, time.UTC)}
	plugin, err := adapter.Connect(ctx, inv, "lab", r, log)
	check(err)
	target, err := plugin.Open(ctx, nil, 1)
	check(err)
	root, err := project.Locate(inv, log)
	check(err)
	profile, err := root.LoadProfile(ctx)
	check(err)
	set, err := root.Load(ctx, profile, py.DictOf("type", "lab", "database", "db", "schema", "main", "name", "dev"))
	check(err)
	runtime, err := scope.New(scope.Options{
		Invocation: inv, Log: log, Projects: set, Target: target, Libraries: []scope.Library{builtin.Library(), Library(r.description)},
	})
	check(err)
	read, err := project.ReadFiles(ctx, set)
	check(err)
	parsed, err := parse.Load(ctx, runtime, read)
	check(err)
	runtime.SetManifest(parsed)

	session := target.Session(ctx)
	check(session.FillCache([]*pb.Relation{{Database: "db", Schema: "main"}}))
	r.batches = nil
	task := Task{Node: parsed.Node(id)}
	if prepare != nil {
		prepare(&task)
	}
	return New(runtime, compile.New(runtime)).Run(ctx, session, task)
}
