package embedded

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

// JSONErrors is the statement that makes a connection's errors carry their
// position, in place of a clipped line of SQL that could hold half a secret.
const JSONErrors = "set errors_as_json = true"

// Error is DuckDB's refusal.
type Error struct {
	// Type is DuckDB's word for it, such as "Binder", "IO" or "TransactionContext".
	Type    string
	Message string
	// offset is where in the statement, from 1, or zero. The parser counts
	// characters, and all that follows it counts bytes.
	offset int
}

// Position tells where in the statement the fault is, in characters from 1, or gives zero.
func (e *Error) Position(sql string) int {
	switch {
	case e.offset == 0 || e.offset > len(sql):
		return 0
	case e.Type == "Parser":
		return e.offset
	}
	return utf8.RuneCountInString(sql[:e.offset-1]) + 1
}

func (e *Error) Error() string {
	if e.Type == "" {
		return e.Message
	}
	return e.Type + " Error: " + e.Message
}

// parseError reads "Binder Error: text", in which text may be JSON, or JSON alone.
func parseError(text string) *Error {
	e := &Error{Message: text}
	if kind, rest, found := strings.Cut(text, " Error: "); found && !strings.HasPrefix(text, "{") {
		e.Type, e.Message = kind, rest
	}
	var fields struct {
		Type     string `json:"exception_type"`
		Message  string `json:"exception_message"`
		Position string `json:"position"`
	}
	if json.Unmarshal([]byte(e.Message), &fields) == nil && fields.Type != "" {
		e.Type, e.Message = fields.Type, fields.Message
		if position, err := strconv.Atoi(fields.Position); err == nil {
			e.offset = position + 1
		}
	}
	return e
}

// IsConflict tells whether another transaction's write was in the way.
func (e *Error) IsConflict() bool {
	return e.Type == "TransactionContext" && strings.Contains(strings.ToLower(e.Message), "conflict")
}

// IsFileLocked tells whether another process has the database's file open.
func (e *Error) IsFileLocked() bool {
	return e.Type == "IO" && (strings.Contains(e.Message, "Could not set lock on file") ||
		strings.Contains(e.Message, "File is already open in"))
}

// Failure turns DuckDB's refusal of a statement into the protocol's. Other errors, and nil, pass through.
func Failure(err error, sql string) error {
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	e := sdk.Errorf(pb.FailureKind_FAILURE_KIND_DATABASE, "%s", strings.TrimSpace(refusal.Error()))
	e.Code, e.Sql, e.Position = refusal.Type, sql, int32(refusal.Position(sql))
	switch {
	case refusal.IsConflict():
		e.Kind = pb.FailureKind_FAILURE_KIND_TRANSIENT
	case refusal.Type == "FATAL":
		e.Kind = pb.FailureKind_FAILURE_KIND_CONNECTION
	}
	return e
}
