package deepagent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/deepstep-go/deepstep/internal/origin"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/outline"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/stamp"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/internal/storage"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
)

var (
	// Digest holds the digest of the definition that a saved run is under. Read it from
	// a snapshot with Digest.From.
	Digest = stamp.Digest

	// Changed holds how the definition differs from the one that the thread last ran
	// under, from when a run notices until the next begins, and is otherwise nil. Read it
	// from a result with Changed.From. It is also sent to the custom stream.
	Changed = stamp.Change
)

// ChangedError refuses a resume under another definition, if either of the two is sealed
// and they differ in more than Deepstep's version. Nothing has run, and the agent that
// started the run can still resume it.
type ChangedError struct{ definition.Change }

func (e *ChangedError) Error() string {
	return e.String() + "; a sealed run ends under the definition that it began with: resume it with that agent, or send new input"
}

// Describe returns the definition of an agent that New built.
//
// A sealed agent's is made at build. Any other's is made once, when it is first asked
// for or a run is first saved, and hashes the skills and fixed memory as they are then.
func Describe(ctx context.Context, agent *react.Agent) (*definition.Document, error) {
	untyped, err := graph.UntypedOf(agent)
	if err != nil {
		return nil, err
	}
	p, ok := origin.Of(new(untyped.Config())).(*plan)
	if !ok || p.identity == nil {
		return nil, errors.New("only an agent from deepagent.New has a definition")
	}
	d, err := p.identity.get(ctx)
	if err != nil {
		return nil, err
	}
	return d.document, d.err
}

// identity makes an agent's definition, and holds its threads to it.
type identity struct {
	main      *plan
	describer describer
	exclude   []string

	making sync.Mutex
	made   atomic.Pointer[described]
	// told is the last change that was sent to a stream.
	told atomic.Pointer[notice]
}

// described has a document and its stamp, or an error.
type described struct {
	document *definition.Document
	stamp    stamp.Stamp
	err      error
}

type notice struct{ thread, from string }

func newIdentity(config Config, main *plan, copies map[string]*storage.Copy) *identity {
	return &identity{main: main, exclude: config.ExcludeFromDefinition, describer: describer{
		version: config.Version, sealed: config.Sealed, sources: config.skillSources(), copies: copies,
	}}
}

// get fails only if ctx ends.
func (id *identity) get(ctx context.Context) (*described, error) {
	if d := id.made.Load(); d != nil {
		return d, nil
	}
	id.making.Lock()
	defer id.making.Unlock()
	if d := id.made.Load(); d != nil {
		return d, nil
	}
	// What belongs to one run, such as its user's files, must not get in.
	bare, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	d := &described{}
	if d.document, d.err = id.describe(bare); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if d.err == nil {
		d.stamp = stamp.Stamp{Digest: d.document.Digest(), Sealed: id.describer.sealed, Fields: outline.Of(d.document.String(), outline.Brief)}
	}
	id.made.Store(d)
	return d, nil
}

func (id *identity) describe(ctx context.Context) (_ *definition.Document, err error) {
	defer func() {
		// A run must not fail for the sake of its description.
		if value := recover(); value != nil {
			err = fmt.Errorf("a middleware or a model panicked while it was described: %v", value)
		}
	}()
	d := id.describer
	d.copies, d.hashes = map[string]*storage.Copy{}, map[*storage.Copy]map[string]string{}
	maps.Copy(d.copies, id.describer.copies)
	agent := d.agent(ctx, id.main)
	document, err := definition.New(agent, d.contents, id.exclude...)
	if err == nil && d.sealed {
		err = document.Validate()
	}
	if err = errors.Join(append(d.problems, err)...); err != nil {
		return nil, err
	}
	return document, nil
}

// enter stamps a new run, and compares the stamp at each task, since a resume may begin
// with any.
func (id *identity) enter(ctx context.Context, node string) error {
	digest, err := Digest.Read(ctx)
	if err != nil {
		return err
	}
	starting := node == graph.Start
	if digest == "" && !id.describer.sealed && (!starting || threadOf(ctx) == "") {
		return nil // an unsaved run has no use for a definition
	}
	d, err := id.get(ctx)
	switch {
	case err != nil:
		return err
	case digest != d.stamp.Digest:
		return id.switchTo(ctx, d.stamp, node)
	case !starting:
		return nil
	}
	if old, err := Changed.Read(ctx); err != nil || old == nil {
		return err
	}
	return graph.Write(ctx, Changed.Write(nil))
}

func (id *identity) switchTo(ctx context.Context, now stamp.Stamp, node string) error {
	earlier, err := stamp.Read(ctx)
	if err != nil {
		return err
	}
	if earlier.Digest == "" && node == graph.Start {
		return now.Write(ctx)
	}
	change := now.Since(earlier)
	if node != graph.Start && (now.Sealed || earlier.Sealed) && !onlyUpgraded(change) {
		return graph.Permanent(&ChangedError{*change})
	}
	seen := notice{threadOf(ctx), earlier.Digest}
	if last := id.told.Swap(&seen); last == nil || *last != seen {
		stream.Emit(ctx, *change)
	}
	if node == react.NodeTools {
		return nil // parallel tasks cannot all write, so the next step does
	}
	id.told.Store(nil)
	return errors.Join(now.Write(ctx), graph.Write(ctx, Changed.Write(change)))
}

// onlyUpgraded reports whether nothing but Deepstep's version differs. The agent then says
// and allows what it did, and an upgrade must not strand its paused threads.
func onlyUpgraded(change *definition.Change) bool {
	return len(change.Fields) > 0 && !slices.ContainsFunc(change.Fields, func(field string) bool { return !versionField.MatchString(field) })
}

var versionField = regexp.MustCompile(`^(/subagents/[^/]*)?/deepstep_version$`)

func threadOf(ctx context.Context) string {
	task, _ := graph.Info(ctx)
	return task.Thread
}
