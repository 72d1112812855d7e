package work

import (
	"fmt"
	"strconv"
	"strings"
)

// What every agent is told. The Python and JavaScript workers follow the same script.
const (
	Prompt = "Begin."
	Done   = "done"

	ToolName        = "lookup"
	ToolDescription = "Returns record n."

	SubAgentName        = "clerk"
	SubAgentDescription = "Looks up records."
	// SubAgentCalls is how many tool calls each sub-agent makes.
	SubAgentCalls = 10
)

// Lookup holds the tool's arguments.
type Lookup struct {
	N int `json:"n"`
}

var filler = strings.Repeat("abcdefgh", 127)

// Record is the tool's result: 1 KiB, and different for each n.
func Record(n int) string { return fmt.Sprintf("%08d%s", n, filler) }

// Call is a scripted tool call.
type Call struct{ ID, Name, Args string }

// Script is a model with no latency. It is given the length of the conversation,
// without any system message, and the last text in it; so it costs the same on
// every turn. It returns calls, or else an answer.
type Script func(messages int, last string) (calls []Call, answer string)

// Lookups asks for one record in each of so many turns.
func Lookups(turns int) Script {
	return func(messages int, last string) ([]Call, string) {
		turn := messages / 2
		if turn > 0 && !isRecord(last, turn-1) {
			return nil, fmt.Sprintf("turn %d was shown %.60q", turn, last)
		}
		if turn == turns {
			return nil, Done
		}
		n := strconv.Itoa(turn)
		return []Call{{"call-" + n, ToolName, `{"n":` + n + `}`}}, ""
	}
}

// isRecord does not allocate, as it runs inside the timing.
func isRecord(text string, n int) bool {
	digits, ok := strings.CutSuffix(text, filler)
	got, err := strconv.Atoi(digits)
	return ok && err == nil && got == n
}

// LookedUp is the result of Lookups: the calls run, then their results and the answer.
func LookedUp(turns int) Result {
	texts := make([]string, turns, turns+1)
	for i := range texts {
		texts[i] = Record(i)
	}
	return Result{Count: turns, Texts: append(texts, Done)}
}

// Delegates starts so many sub-agents in one turn.
func Delegates(agents int) Script {
	return func(messages int, _ string) (calls []Call, answer string) {
		if messages > 1 {
			return nil, Done
		}
		for i := range agents {
			args := fmt.Sprintf(`{"subagent_type":%q,"description":"Job %d."}`, SubAgentName, i)
			calls = append(calls, Call{"task-" + strconv.Itoa(i), "task", args})
		}
		return calls, ""
	}
}

// Delegated is the result of Delegates, whose sub-agents follow Lookups.
func Delegated(agents int) Result {
	texts := make([]string, agents+1)
	for i := range texts {
		texts[i] = Done
	}
	return Result{Count: agents * SubAgentCalls, Texts: texts}
}
