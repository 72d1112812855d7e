package interpreter

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/excerpt"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/interpreter/internal/sandbox"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

// origin is what a program would otherwise not see again in a replay.
type origin struct {
	Seed uint32 `json:"seed"`
	Now  int64  `json:"now"`
}

// fenced matches code in a Markdown fence, as small models send it. Its first line stays,
// blank, so that errors count lines as the model does.
var fenced = regexp.MustCompile("(?s)^\\s*```\\w*(\\s*\\n.*)```\\s*$")

// evaluate runs a program. After a pause or a crash it runs it again from its start,
// and the calls that had finished return their saved results.
func (m *interpreter) evaluate(ctx context.Context, args evalArgs) (string, error) {
	before, err := variables.Read(ctx)
	if err != nil {
		return "", tool.Fatal(err)
	}
	start, err := graph.Effect(ctx, "eval origin", func(context.Context, graph.Attempt) (origin, error) {
		return observe.Pin(ctx, "origin", origin{Seed: rand.Uint32(), Now: time.Now().UnixMilli()}), nil
	})
	if err != nil {
		return "", tool.Fatal(err)
	}
	process, err := sandbox.Start(ctx, sandbox.Program{
		Code: fenced.ReplaceAllString(args.Code, "$1"), Variables: before, Tools: m.names, Seed: start.Seed, Now: start.Now,
		MaxMemory: m.MaxMemory, MaxVariables: m.MaxMemory / variablesShare, MaxText: m.MaxOutput,
	}, m.Timeout)
	if err != nil {
		return "", tool.Fatal(errors.Join(err, ctx.Err()))
	}
	defer process.Close()

	next, _ := ctx.Value(nextKey{}).(react.ToolHandler)
	calls := &calls{interpreter: m, evalID: tool.CallID(ctx), next: next, slots: make(chan struct{}, m.MaxConcurrency)}
	ending, stopped := calls.serve(ctx, process)
	process.Close()
	if err := errors.Join(calls.wait(), ctx.Err()); err != nil {
		if !react.Halts(ctx, err) {
			err = tool.Fatal(err)
		}
		return "", err
	}
	if stopped != nil {
		ending = &sandbox.Ending{Threw: true, Text: m.explain(stopped)}
	}
	if ending.Saved && ending.Variables != before {
		if err := graph.Write(ctx, variables.Write(ending.Variables)); err != nil {
			return "", tool.Fatal(err)
		}
	}
	return m.report(process.Console(), ending, calls)
}

func (m *interpreter) explain(stopped error) string {
	if errors.Is(stopped, sandbox.ErrTimeout) {
		return fmt.Sprintf("the program was stopped after computing for %v; look for an endless loop, or do less at once", m.Timeout)
	}
	return "the program was stopped: " + stopped.Error()
}

// report words a program's end for the model. The value or the error gets the room
// that the output leaves, and at least half.
func (m *interpreter) report(console string, ending *sandbox.Ending, calls *calls) (string, error) {
	console = strings.TrimSuffix(console, "\n")
	text := clip(ending.Text, max(m.MaxOutput/2, m.MaxOutput-utf8.RuneCountInString(console)))
	console = clip(console, m.MaxOutput-utf8.RuneCountInString(text))

	var lines []string
	switch {
	case ending.Threw && console != "":
		lines = append(lines, text, "Output:", console)
	case console != "" && text != "":
		lines = append(lines, console, "=> "+text)
	case console+text != "":
		lines = append(lines, console+text)
	default:
		lines = append(lines, "The program printed nothing and has no value.")
	}
	if ending.Threw && strings.HasPrefix(text, "SyntaxError: return not in a function") {
		lines = append(lines, "[Leave out return: the last expression is the result.]")
	}
	// A program may never look at a call's result.
	if failed, first := calls.failures(); failed > 0 {
		lines = append(lines, fmt.Sprintf("[Calls that failed: %d of %d. The first: %s]", failed, len(calls.started), clip(first, maxNote)))
	} else if ending.Threw && len(calls.started) > 0 {
		lines = append(lines, fmt.Sprintf("[Calls that had run: %d. Their effects stand.]", len(calls.started)))
	}
	if !ending.Saved {
		lines = append(lines, "[The variables are as they were before this program.]")
	} else if len(ending.Lost) > 0 {
		lines = append(lines, "[Variables not kept: "+clip(strings.Join(ending.Lost, ", "), maxNote)+"]")
	}
	if ending.Threw {
		return "", errors.New(strings.Join(lines, "\n"))
	}
	return strings.Join(lines, "\n"), nil
}

// maxNote limits, in characters, each remark that follows a result.
const maxNote = 300

func clip(text string, limit int) string { return excerpt.Chars(text, limit, "… [cut]") }
