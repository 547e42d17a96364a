package sdk

import (
	"context"
	"strings"
	"testing"

	"github.com/hashicorp/go-plugin"

	"tenon/sdk/adapterv1"
)

// moody is an adapter, target and session that does what an Execute's SQL says.
type moody struct{ waiting, closed chan struct{} }

func (m *moody) Describe(string) *adapterv1.Description {
	return &adapterv1.Description{ProfileKeys: ProfileKeys[testProfile]()}
}
func (m *moody) Open(context.Context, *adapterv1.OpenRequest) (Target, error) { return m, nil }
func (m *moody) Values() *adapterv1.ValueMap                                  { return nil }
func (m *moody) NewSession(bool) Session                                      { return m }

func (m *moody) Close() error {
	m.closed <- struct{}{}
	return nil
}

func (m *moody) Run(ctx context.Context, batch *Batch) *adapterv1.BatchDone {
	switch batch.Operations[0].GetExecute().GetSql() {
	case "panic":
		panic("oops")
	case "wait":
		close(m.waiting)
		<-ctx.Done()
	}
	return &adapterv1.BatchDone{Results: []*adapterv1.Result{{Status: batch.Node.GetUniqueId() + "\xff", Statements: []string{"a\xc3"}}}}
}

func TestService(t *testing.T) {
	adapter := &moody{waiting: make(chan struct{}), closed: make(chan struct{}, 3)}
	service := NewService(adapter)
	connection, _ := plugin.TestPluginGRPCConn(t, false, Plugins(&adapterv1.AdapterService_ServiceDesc, service))
	defer connection.Close()
	client := adapterv1.NewAdapterServiceClient(connection.Conn)

	opened, err := client.Open(t.Context(), &adapterv1.OpenRequest{Profile: MapOf(map[string]any{"type": "x", "pasword": "p"})})
	must(t, err)
	if warnings := opened.GetWarnings(); len(warnings) != 1 || warnings[0].GetHint() != `did you mean "password"?` {
		t.Errorf("warnings: %v", warnings)
	}
	called, err := client.Call(t.Context(), &adapterv1.CallRequest{TargetId: opened.GetTargetId(), Method: "today"})
	if err != nil || called.GetFailure().GetKind() != adapterv1.FailureKind_FAILURE_KIND_UNSUPPORTED {
		t.Errorf("a call gave %v, %v", called, err)
	}

	stream, err := client.Session(t.Context())
	must(t, err)
	send := func(sql string, node *adapterv1.Node) {
		must(t, stream.Send(&adapterv1.SessionRequest{TargetId: opened.GetTargetId(), Node: node, Operations: []*adapterv1.Operation{
			{Kind: &adapterv1.Operation_Execute{Execute: &adapterv1.Execute{Sql: sql}}},
		}}))
	}
	result := func() *adapterv1.Result {
		response, err := stream.Recv()
		must(t, err)
		return response.GetDone().GetResults()[0]
	}
	send("panic", &adapterv1.Node{UniqueId: "model"})
	if failure := result().GetFailure(); failure.GetKind() != adapterv1.FailureKind_FAILURE_KIND_INTERNAL || !strings.Contains(failure.GetMessage(), "oops") {
		t.Errorf("a panic gave %v", failure)
	}
	send("", nil)
	if got := result(); got.GetStatus() != "model\uFFFD" || got.GetStatements()[0] != "a\uFFFD" {
		t.Errorf("invalid UTF-8 gave %v", got)
	}

	send("wait", nil)
	<-adapter.waiting
	service.Shutdown()
	if closes := len(adapter.closed); closes != 3 {
		t.Errorf("%d closes, want the session that panicked, its successor and the target", closes)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
