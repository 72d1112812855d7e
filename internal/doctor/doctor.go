// Package doctor finds out whether a model, its server and this machine can run a deep
// agent, and says what to do about each thing that is wrong.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/internal/modelspec"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
)

const (
	// lookLimit is for a question that loads no model.
	lookLimit = 15 * time.Second
	// probeLimit leaves a CPU time to load a model and read a long prompt.
	probeLimit = 15 * time.Minute
)

// Status is a check's verdict.
type Status string

// The verdicts. Only Fail means that the agent will not work as asked.
const (
	Pass Status = "PASS"
	Warn Status = "WARN"
	Fail Status = "FAIL"
)

// Check is one finding. Its texts may quote a server or a model.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Remedy is empty for Pass.
	Remedy string `json:"remedy,omitempty"`
}

// Config says what to examine.
type Config struct {
	// Model is PROVIDER:NAME.
	Model string
	// BaseURL and Window are empty for the provider's own.
	BaseURL string
	Window  int
	// Agent returns the agent that a run would have with that window.
	Agent func(ctx context.Context, window int) (deepagent.Config, error)
	// Waiting, unless nil, hears the name of a check that waits for the model.
	Waiting func(check string)
}

// exam is one Run.
type exam struct {
	Config
	provider, name string
	report         func(Check)
}

// Run reports each check as it ends, and leaves out those that a failure makes
// impossible. Its error is ctx's.
func Run(ctx context.Context, config Config, report func(Check)) error {
	e := &exam{Config: config, report: func(c Check) {
		if ctx.Err() == nil {
			report(c)
		}
	}}
	if e.provider, e.name = modelspec.Split(config.Model); e.provider == "ollama" {
		e.examineOllama(ctx)
	} else {
		e.examineGateway(ctx)
	}
	return ctx.Err()
}

// add reports a check under its name, and whether the exam can build on it.
func (e *exam) add(name string, c Check) (ok bool) {
	c.Name = name
	e.report(c)
	return c.Status != Fail
}

func (e *exam) await(check string) {
	if e.Waiting != nil {
		e.Waiting(check)
	}
}

func passed(format string, args ...any) Check {
	return Check{Status: Pass, Detail: fmt.Sprintf(format, args...)}
}

func warned(format string, args ...any) Check {
	return Check{Status: Warn, Detail: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) Check {
	return Check{Status: Fail, Detail: fmt.Sprintf(format, args...)}
}

func (c Check) so(format string, args ...any) Check {
	c.Remedy = fmt.Sprintf(format, args...)
	return c
}

// failure splits an error of the libraries, which put the remedy after a semicolon.
func failure(err error) Check {
	if errors.Is(err, context.DeadlineExceeded) {
		return failed("the server did not answer in time").so("check that it is not busy or stuck, or choose a smaller model or --context")
	}
	// One that is followed by a lone bracket is inside the server's own words.
	text := err.Error()
	if i := strings.LastIndex(text, "; "); i > 0 && strings.Count(text[i:], "(") == strings.Count(text[i:], ")") {
		return failed("%s", text[:i]).so("%s", text[i+2:])
	}
	return failed("%s", text).so("see the server's log")
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

func within[T any](ctx context.Context, limit time.Duration, ask func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return ask(ctx)
}
