// Package routing shares an agent's calls between a small model, a large one and a
// remote one.
//
// A [Router] is a model, so sub-agents and summaries that inherit the agent's model go
// through it too. It only chooses who answers: whatever a reply asks for meets the
// agent's permissions and approvals as usual.
package routing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
)

const defaultCooldown = 30 * time.Second

// Tier names one of a router's models.
type Tier string

// The tiers.
const (
	Small  Tier = "small"
	Large  Tier = "large"
	Remote Tier = "remote"
)

// Config describes a router. Only Large is required.
type Config struct {
	// Large answers unless there is a reason for another.
	Large model.Model
	// Small, unless nil, also answers when Large is busy or out of memory.
	Small model.Model
	// Remote, unless nil, gets a request only once a person has approved it; see
	// AskFirst. If they refuse, a local model answers.
	Remote model.Model
	// Choose, unless nil, picks the tier of each turn, and must pick the same again on a
	// resume. Summaries and tool selection are not offered to it, and stay local. A
	// request that overflows the Small that was chosen goes to Large. It may ask a model
	// with model.Chat; that reply is not streamed.
	Choose func(ctx context.Context, req model.Request) Tier
	// Cooldown is how long Large is left alone after it was busy or out of memory,
	// except for requests that overflow Small. The default is 30 seconds.
	Cooldown time.Duration
}

// Router is a model.Model that hands each request to another. One serves any number of
// agents, and its pressure holds for them together.
type Router struct {
	config Config
	// smallWindow is zero until Small has been described.
	smallWindow atomic.Int64

	mu       sync.Mutex
	pressure Pressure
	running  int
	// changed is closed, and replaced, when a waiting call may be able to start.
	changed chan struct{}
	// restUntil is the end of Large's cooldown.
	restUntil time.Time
}

// New returns a router. It contacts no model.
func New(config Config) (*Router, error) {
	switch {
	case config.Large == nil:
		return nil, errors.New("routing: Config.Large is nil: pass the model that answers by default")
	case config.Remote != nil && config.Choose == nil:
		return nil, errors.New("routing: nothing would reach Config.Remote: set Config.Choose")
	case config.Cooldown != 0 && config.Small == nil:
		return nil, errors.New("routing: Config.Cooldown has no effect with no model to step down to: set Config.Small")
	case config.Cooldown < 0:
		return nil, errors.New("routing: Config.Cooldown is negative: leave it zero for the default")
	}
	config.Cooldown = cmp.Or(config.Cooldown, defaultCooldown)
	config.Remote = AskFirst(config.Remote)
	return &Router{config: config, changed: make(chan struct{})}, nil
}

// Describe reports Large, with only those abilities that Small has too.
func (r *Router) Describe(ctx context.Context) (model.Info, error) {
	info, err := r.config.Large.Describe(ctx)
	if err != nil || r.config.Small == nil {
		return info, err
	}
	small, err := r.describeSmall(ctx)
	info.Media = slices.DeleteFunc(slices.Clone(info.Media), func(kind model.BlockType) bool { return !slices.Contains(small.Media, kind) })
	info.Format, info.FormatWithTools = info.Format && small.Format, info.FormatWithTools && small.FormatWithTools
	info.ToolChoice = info.ToolChoice && small.ToolChoice
	return info, err
}

func (r *Router) describeSmall(ctx context.Context) (model.Info, error) {
	info, err := r.config.Small.Describe(ctx)
	if err == nil {
		r.smallWindow.Store(int64(info.Window))
	}
	return info, err
}

// Name is the router's in an agent's definition.
func (*Router) Name() string { return "ModelRouter" }

// Declare lists the router's models for an agent's definition.
func (r *Router) Declare() react.Declaration {
	c := r.config
	return react.Declaration{
		Models:   []model.Model{c.Large, c.Small, c.Remote},
		Settings: map[string]any{"has_small": c.Small != nil, "has_remote": c.Remote != nil, "has_choose": c.Choose != nil, "cooldown": c.Cooldown.String()},
	}
}

// Generate implements model.Model.
func (r *Router) Generate(ctx context.Context, req model.Request, emit func(model.Chunk)) (model.Message, error) {
	return r.route(ctx, req, generating(emit))
}

// RouteChat is what model.Chat calls, so that budgets, traces and sealed agents see
// the model that answers.
func (r *Router) RouteChat(ctx context.Context, req model.Request) (model.Message, error) {
	return r.route(ctx, req, model.Chat)
}

func (r *Router) route(ctx context.Context, req model.Request, send sender) (model.Message, error) {
	tier := Large
	if r.config.Choose != nil && observe.Purpose(ctx) == "" {
		tier = r.config.Choose(observe.WithPurpose(stream.Mute(ctx), "routing"), req)
	}
	switch {
	case tier == Remote && r.config.Remote != nil:
		if reply, err := send(ctx, r.config.Remote, req); !errors.Is(err, ErrDeclined) {
			return reply, err
		}
	case tier != Large && (tier != Small || r.config.Small == nil):
		return unanswered(), graph.Permanent(fmt.Errorf("routing: Choose returned %q, for which Config has no model: add one, or choose another tier", tier))
	}
	if observe.Replaying(ctx) {
		return send(ctx, r.config.Large, req) // the record has the last word of whichever model
	}
	pressure, err := r.enter(ctx)
	if err != nil {
		return unanswered(), err
	}
	defer r.leave()
	return r.local(ctx, req, send, pressure, tier)
}

func (r *Router) local(ctx context.Context, req model.Request, send sender, p Pressure, tier Tier) (model.Message, error) {
	if p.Window > 0 {
		note(ctx, "shrink", nil)
		req.Window = least(p.Window, req.Window)
	}
	if tier != Small && (p.Small || r.resting()) {
		note(ctx, "stay_down", nil)
		tier = Small
	}
	if tier == Small {
		reply, err := r.sendSmall(ctx, req, send)
		if _, overflow := errors.AsType[*model.OverflowError](err); p.Small || !overflow {
			return reply, err
		}
		note(ctx, "step_up", err)
	}
	reply, strain := send(ctx, within(r.config.Large, req, req.Window), req)
	strained := errors.Is(strain, model.ErrBusy) || errors.Is(strain, model.ErrOutOfMemory)
	// Words that have been streamed cannot be taken back.
	if !strained || r.config.Small == nil || len(reply.Content) > 0 || react.Halts(ctx, strain) {
		return reply, strain
	}
	note(ctx, "step_down", strain)
	r.rest()
	reply, err := r.sendSmall(ctx, req, send)
	if err != nil {
		// Only the last failure is wrapped: it is what a retry or a summary has to answer.
		err = fmt.Errorf("the small model stood in (%s), but: %w", strain.Error(), err)
	}
	return reply, err
}

func (r *Router) sendSmall(ctx context.Context, req model.Request, send sender) (model.Message, error) {
	if r.smallWindow.Load() == 0 {
		if _, err := r.describeSmall(ctx); err != nil {
			return unanswered(), err
		}
	}
	return send(ctx, within(r.config.Small, req, least(req.Window, int(r.smallWindow.Load()))), req)
}

// least returns the smaller of two windows, of which zero is none.
func least(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

func note(ctx context.Context, verdict string, cause error) {
	observe.Note(ctx, observe.Decision{Policy: "routing", Verdict: verdict, Cause: cause})
}
