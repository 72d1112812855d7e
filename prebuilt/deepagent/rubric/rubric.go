// Package rubric has a second model grade an agent's work against a rubric, and sends
// the agent back to work on what is missing.
package rubric

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

var (
	// Rubric is the channel that says, in words, what a good result is. While it is
	// empty nothing is graded. It stays in the thread until it is written again.
	Rubric = state.Value[string]("rubric")
	// Latest is the channel that holds the run's latest Evaluation. Each run starts
	// with it zero.
	Latest = state.Value[Evaluation]("rubric_evaluation", state.NoInput)
)

// Result is how an evaluation came out.
type Result string

// The results. Only NeedsRevision goes on, and none fails the run.
const (
	Satisfied     Result = "satisfied"
	NeedsRevision Result = "needs_revision"
	// Failed means that the grader found that no revision could meet the rubric.
	Failed Result = "failed"
	// MaxIterationsReached stands for NeedsRevision in the last evaluation allowed.
	MaxIterationsReached Result = "max_iterations_reached"
	// GraderError means that there is no verdict. The Explanation says why.
	GraderError Result = "grader_error"
)

// Evaluation is one grading of the agent's work.
type Evaluation struct {
	// Iteration counts the run's evaluations, from 1.
	Iteration   int         `json:"iteration"`
	Result      Result      `json:"result"`
	Explanation string      `json:"explanation"`
	Criteria    []Criterion `json:"criteria"`
}

// Criterion is the verdict on one demand of the rubric.
type Criterion struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Gap    string `json:"gap,omitempty" jsonschema:"What is missing, if it did not pass."`
}

// Started is the stream.Custom event before an evaluation.
type Started struct {
	// Type is "rubric_evaluation_start".
	Type      string `json:"type"`
	Iteration int    `json:"iteration"`
}

// Ended is the stream.Custom event after an evaluation.
type Ended struct {
	// Type is "rubric_evaluation_end".
	Type string `json:"type"`
	Evaluation
}

// Config describes the grader. Only Model is required.
type Config struct {
	Model model.Model
	// Window is Model's context window in tokens. Zero means what the model reports.
	Window int
	// Tools let the grader check claims, and Middleware may bring more, such as the file
	// tools; it shares the agent's channels. The grader is an agent of its own, with
	// none of the graded agent's approvals or permissions.
	Tools      []*tool.Tool
	Middleware []react.Middleware
	// MaxIterations is the most evaluations in a run. The default is 3.
	MaxIterations int
	// OnEvaluation, unless nil, is called with each. A crash may repeat the call.
	OnEvaluation func(context.Context, Evaluation)
}

// author is the name of the grader, and of the user messages that ask for a revision.
const author = "rubric_grader"

type grading struct {
	config Config
	grader *grader
	err    error
}

// Middleware returns the middleware, named "RubricMiddleware", that grades each run
// as it is about to end. An agent refuses to be built with a Config that is not valid.
func Middleware(config Config) react.Middleware {
	config.MaxIterations = cmp.Or(config.MaxIterations, 3)
	m := &grading{config: config}
	if m.grader, m.err = newGrader(config); config.MaxIterations < 0 || config.Window < 0 {
		m.err = errors.Join(errors.New("MaxIterations or Window is negative: leave it zero for the default"), m.err)
	}
	return m
}

func (*grading) Name() string                      { return "RubricMiddleware" }
func (*grading) Channels() []state.Channel         { return []state.Channel{Rubric, Latest} }
func (*grading) Jumps() []string                   { return []string{react.NodeModel} }
func (m *grading) Validate([]model.ToolSpec) error { return m.err }

func (m *grading) Declare() react.Declaration {
	return react.Declaration{Models: []model.Model{m.config.Model}, Settings: map[string]any{"max_iterations": m.config.MaxIterations}}
}

func (*grading) BeforeAgent(ctx context.Context, _ react.State) (graph.Command, error) {
	if last, err := Latest.Read(ctx); err != nil || last.Iteration == 0 {
		return graph.Command{}, err
	}
	return graph.Update(Latest.Write(Evaluation{})), nil
}

func (m *grading) AfterAgent(ctx context.Context, s react.State) (graph.Command, error) {
	rubric, err := Rubric.Read(ctx)
	if rubric = strings.TrimSpace(strings.TrimPrefix(rubric, "\uFEFF")); err != nil || rubric == "" {
		return graph.Command{}, err
	}
	last, err := Latest.Read(ctx)
	// Another hook may send the agent back after the last evaluation allowed.
	if err != nil || last.Iteration >= m.config.MaxIterations {
		return graph.Command{}, err
	}
	// As an effect, so that a later hook's pause does not report it twice.
	evaluation, err := graph.Effect(ctx, author, func(ctx context.Context, _ graph.Attempt) (Evaluation, error) {
		return m.evaluate(ctx, last.Iteration+1, strings.ReplaceAll(rubric, "\r\n", "\n"), s.Messages)
	})
	if err != nil {
		return graph.Command{}, err
	}
	record := graph.Update(Latest.Write(evaluation))
	if evaluation.Result != NeedsRevision {
		return record, nil
	}
	return record.And(graph.Update(react.Messages.Write([]model.Message{revision(evaluation)}))).Goto(react.NodeModel), nil
}

func (m *grading) evaluate(ctx context.Context, iteration int, rubric string, messages []model.Message) (Evaluation, error) {
	stream.Emit(ctx, Started{Type: "rubric_evaluation_start", Iteration: iteration})
	v, err := m.grader.grade(ctx, rubric, messages)
	evaluation := Evaluation{Iteration: iteration, Result: v.Result, Explanation: v.Explanation, Criteria: v.Criteria}
	switch {
	case react.Halts(ctx, err):
		return Evaluation{}, err
	case err != nil:
		evaluation = Evaluation{Iteration: iteration, Result: GraderError, Explanation: err.Error()}
	case v.Result == NeedsRevision && iteration == m.config.MaxIterations:
		evaluation.Result = MaxIterationsReached
	}
	stream.Emit(ctx, Ended{Type: "rubric_evaluation_end", Evaluation: evaluation})
	if m.config.OnEvaluation != nil {
		m.config.OnEvaluation(ctx, evaluation)
	}
	return evaluation, nil
}

func revision(e Evaluation) model.Message {
	lines := []string{"A reviewer found that your work does not yet meet its rubric. " + e.Explanation}
	for _, criterion := range e.Criteria {
		if !criterion.Passed {
			lines = append(lines, "- "+criterion.Name+": "+cmp.Or(criterion.Gap, "not met"))
		}
	}
	lines = append(lines, "Close these gaps, keep what is right, and give your whole answer again.")
	return model.Message{Role: model.RoleUser, Name: author, Content: model.Text(strings.Join(lines, "\n"))}
}
