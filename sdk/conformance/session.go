package conformance

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "tenon/sdk/adapterv1"
)

// session is one Session stream, which starts with its first batch.
type session struct {
	*trial
	targetID string
	readOnly bool
	node     *pb.Node
	stream   pb.AdapterService_SessionClient
	ctx      context.Context
	// disconnect cancels the stream, as the death of a coordinator would.
	disconnect context.CancelFunc
}

// reply is all that a batch was answered with.
type reply struct {
	*pb.BatchDone
	// rows holds each operation's batches of rows, in order.
	rows    map[int][]*pb.Rows
	notices []string
}

func (t *trial) newSession() *session {
	ctx, cancel := context.WithCancel(t.ctx)
	return &session{
		trial: t, targetID: t.target.GetTargetId(), ctx: ctx, disconnect: cancel,
		node: &pb.Node{UniqueId: "model.conformance.case"},
	}
}

// operations wraps messages such as *pb.Execute in the Operation that carries them.
func operations(steps []proto.Message) []*pb.Operation {
	wrapped := make([]*pb.Operation, len(steps))
	for i, step := range steps {
		wrapped[i] = &pb.Operation{}
		operation := wrapped[i].ProtoReflect()
		fields := operation.Descriptor().Fields()
		for j := range fields.Len() {
			if field := fields.Get(j); field.Message() == step.ProtoReflect().Descriptor() {
				operation.Set(field, protoreflect.ValueOfMessage(step.ProtoReflect()))
			}
		}
	}
	return wrapped
}

func stepName(step proto.Message) string { return string(step.ProtoReflect().Descriptor().Name()) }

func batchName(steps []proto.Message) string {
	names := make([]string, len(steps))
	for i, step := range steps {
		names[i] = stepName(step)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// exchange sends a batch and reads up to its end. An error is the stream's.
func (s *session) exchange(release bool, steps ...proto.Message) (reply, error) {
	request := &pb.SessionRequest{Node: s.node, Operations: operations(steps), Release: release}
	if s.stream == nil {
		request.TargetId, request.ReadOnly = s.targetID, s.readOnly
		stream, err := s.adapter.Session(s.ctx)
		if err != nil {
			return reply{}, err
		}
		s.stream = stream
	}
	// When Send fails, Recv gives the cause.
	_ = s.stream.Send(request)
	answer := reply{rows: map[int][]*pb.Rows{}}
	for answer.BatchDone == nil {
		response, err := s.stream.Recv()
		if err != nil {
			return reply{}, err
		}
		if fetched := response.GetRows(); fetched != nil {
			at := int(fetched.GetOperation())
			answer.rows[at] = append(answer.rows[at], fetched.GetRows())
		}
		if notice := response.GetNotice(); notice != "" {
			answer.notices = append(answer.notices, notice)
		}
		answer.BatchDone = response.GetDone()
	}
	for i, result := range answer.GetResults() {
		if result.GetRows() != nil {
			answer.rows[i] = append(answer.rows[i], result.GetRows())
		}
	}
	return answer, nil
}

// send runs a batch, which may fail, and checks the shape of the reply.
func (s *session) send(release bool, steps ...proto.Message) reply {
	answer, err := s.exchange(release, steps...)
	if err != nil {
		s.failf("the batch %s got no answer: %v", batchName(steps), err)
	}
	results := answer.GetResults()
	for i, result := range results {
		if result.GetFailure() != nil && i != len(results)-1 {
			s.failf("the batch %s went on after operation %d failed", batchName(steps), i+1)
		}
	}
	if len(results) > len(steps) || len(results) < len(steps) && answer.failure() == nil {
		s.failf("the batch %s got %d results", batchName(steps), len(results))
	}
	return answer
}

func (r reply) last() *pb.Result {
	if results := r.GetResults(); len(results) > 0 {
		return results[len(results)-1]
	}
	return nil
}

func (r reply) failure() *pb.Failure { return r.last().GetFailure() }

// succeed runs a batch that must not fail.
func (s *session) succeed(release bool, steps ...proto.Message) reply {
	answer := s.send(release, steps...)
	if failure := answer.failure(); failure != nil {
		at := len(answer.GetResults()) - 1
		s.failf("%s, operation %d of the batch %s, failed: %s", stepName(steps[at]), at+1, batchName(steps), describeFailure(failure))
	}
	return answer
}

// do runs a batch that must not fail, and gives its last result.
func (s *session) do(steps ...proto.Message) *pb.Result { return s.succeed(false, steps...).last() }

// release readies the session for another node.
func (s *session) release() reply { return s.succeed(true) }

// refuse runs a batch that must fail for the reason given, and releases the session.
func (s *session) refuse(reason string, steps ...proto.Message) *pb.Failure {
	failure := s.send(true, steps...).failure()
	switch {
	case failure == nil:
		s.failf("the batch %s succeeded, although %s", batchName(steps), reason)
	case failure.GetMessage() == "" || failure.GetKind() == pb.FailureKind_FAILURE_KIND_UNSPECIFIED:
		s.failf("the batch %s failed without a kind or a message", batchName(steps))
	case failure.GetKind() == pb.FailureKind_FAILURE_KIND_INTERNAL:
		s.failf("the batch %s failed, but not because %s: %s", batchName(steps), reason, describeFailure(failure))
	}
	return failure
}

func describeFailure(failure *pb.Failure) string {
	text := fmt.Sprintf("%s (%s)", failure.GetMessage(), failure.GetKind())
	if failure.GetSql() != "" {
		text += "\nin: " + failure.GetSql()
	}
	return text
}
