package conformance

import (
	"slices"
	"strconv"
	"strings"

	pb "tenon/sdk/adapterv1"
)

// The cases only pass on what `load` gives, so they suit any library of frames.
func pythonCases() []testCase {
	const python = pb.Capability_CAPABILITY_PYTHON
	return []testCase{
		newCase("python/rows", pythonPassesRows, python),
		newCase("python/exception", pythonBlamesItsLine, python),
		newCase("python/verdict", pythonGivesVerdict, python, pb.Capability_CAPABILITY_PYTHON_TESTS),
	}
}

// pythonOf makes the file models/m.py, with a function whose body starts on line 2.
func pythonOf(function string, body ...string) *pb.RunPython {
	const generated = "\n\nclass dbtObj:\n    def __init__(self, load):\n        self.load = load\n"
	return &pb.RunPython{
		Stage: &pb.Relation{Identifier: "m__dbt_python", Kind: "view", Temporary: true},
		Code:  "def " + function + "(dbt, session):\n    " + strings.Join(body, "\n    ") + generated,
		File:  "models/m.py", FirstLine: 1, LastLine: int32(1 + len(body)), Test: function == "test",
	}
}

func (t *trial) rowsOf(code *pb.RunPython) string {
	return "select * from " + t.quote(code.GetStage().GetIdentifier())
}

func pythonPassesRows(t *trial) {
	source := t.main.create(t.table("source"), t.labels("1|one", "2|null", "3|three"))
	code := pythonOf("model", `print("working")`, "dbt.load("+strconv.Quote(t.name(source))+")", `return dbt.load("few")`)
	code.WithClause = "with few as (select * from " + t.name(source) + " where id < 3) "
	if notices := t.main.succeed(false, code).notices; !slices.Contains(notices, "working") {
		t.failf("RunPython: what the model printed is not among the notices %q", notices)
	}
	copied := t.main.create(t.table("copied"), t.rowsOf(code))
	t.main.release()
	t.main.wantRows("RunPython and Publish", copied, "1|one", "2|null")
	t.main.refuse("the stage was released", &pb.Execute{Sql: t.rowsOf(code), Fetch: true})
}

func pythonBlamesItsLine(t *trial) {
	failure := t.main.refuse("the model raises", pythonOf("model", "reason = 'no luck'", "raise ValueError(reason)"))
	if failure.GetKind() != pb.FailureKind_FAILURE_KIND_CODE || failure.GetFile() != "models/m.py" || failure.GetLine() != 3 ||
		!strings.Contains(failure.GetMessage(), "no luck") {
		t.failf("RunPython: want a failure of kind CODE at models/m.py:3 that says why, got %v", failure)
	}
}

func pythonGivesVerdict(t *trial) {
	for failing, verdict := range []string{"True", "False"} {
		code := pythonOf("test", "return "+verdict)
		if !t.main.do(code).GetVerdict() {
			t.failf("RunPython: a test returned %s, and the result has no `verdict`", verdict)
		}
		if rows := t.main.query(t.rowsOf(code)); len(rows) != failing {
			t.failf("RunPython: a test returned %s, and its stage has %d rows", verdict, len(rows))
		}
		t.main.release()
	}
}
