package trajectory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/stream"
)

// ErrNotRecorded reports a thread none of whose runs was recorded.
var ErrNotRecorded = errors.New("none of its runs was recorded: run it with the context that trajectory.Record returns")

const (
	// rootKey is the thread metadata in which a copy names its oldest source.
	rootKey       = "root_thread_id"
	digestChannel = "definition_digest"
)

// Load returns the trajectory of a thread, even one that is running. It needs neither
// the agent nor its types. Content that was not recorded is taken from the checkpoints.
// For an unknown thread it fails with a *checkpoint.NotFoundError.
func Load(ctx context.Context, saver checkpoint.Saver, thread string, config Config) (*Trajectory, error) {
	stored, err := saver.Thread(ctx, thread)
	if err != nil {
		return nil, err
	}
	namespaces, err := saver.Namespaces(ctx, thread)
	if err != nil {
		return nil, err
	}
	l := &loader{
		Trajectory: &Trajectory{Version: formatVersion, Thread: thread, HasContent: config.Content, Schemas: map[string]map[string]string{}},
		reader:     &journal.Reader{Saver: saver, Thread: thread},
		seen:       map[string]spot{}, specs: map[string][]model.ToolSpec{}, setups: map[string]*setup{},
	}
	l.RootThread, _ = stored.Metadata[rootKey].(string)
	for _, namespace := range namespaces {
		if err := l.readDiary(ctx, namespace); err != nil {
			return nil, err
		}
	}
	if len(l.Runs) == 0 {
		return nil, fmt.Errorf("thread %q has no trajectory: %w", thread, ErrNotRecorded)
	}
	if last := &l.Runs[len(l.Runs)-1]; last.Ended == Crashed && stored.Status == checkpoint.Busy {
		last.Ended = Running
	}
	for i := range l.Runs {
		l.Runs[i].Events = slices.DeleteFunc(l.Runs[i].Events, func(e Event) bool { return e.Kind == "" })
	}
	if err := l.readHistory(ctx); err != nil {
		return nil, err
	}
	if !config.Content {
		l.strip()
		return l.Trajectory, nil
	}
	return l.Trajectory, l.fill(ctx, namespaces)
}

type loader struct {
	*Trajectory
	reader *journal.Reader
	// whole says, for each run, whether it was recorded with content.
	whole []bool
	// seen finds the latest event with each key.
	seen  map[string]spot
	specs map[string][]model.ToolSpec
	// setups holds the latest of each namespace, and talkers those namespaces in order.
	setups  map[string]*setup
	talkers []string
}

type spot struct{ run, event int }

func (l *loader) readDiary(ctx context.Context, namespace string) error {
	if !journal.IsDiary(namespace) {
		return nil
	}
	lines, err := l.reader.Diary(ctx, namespace)
	if err != nil {
		return err
	}
	for data := range bytes.Lines(lines) {
		var next line
		if err := json.Unmarshal(data, &next); err != nil || (next.Start == nil && len(l.Runs) == 0) {
			return l.reader.Damaged(namespace, cmp.Or(err, errors.New("the start of the run is missing")))
		}
		switch {
		case next.Start != nil:
			next.Start.Ended, next.Start.Events = Crashed, []Event{}
			l.Runs, l.whole = append(l.Runs, next.Start.Run), append(l.whole, next.Start.Content)
			l.RootThread = cmp.Or(l.RootThread, next.Start.Thread)
		case next.End != nil:
			run := &l.Runs[len(l.Runs)-1]
			run.Ended, run.Cause, run.Error, run.Seconds = next.End.Ended, next.End.Cause, next.End.Error, next.End.Seconds
		case next.Setup != nil:
			l.addSetup(next.Setup)
		case next.Event != nil:
			l.addEvent(*next.Event, next.Key)
		}
	}
	return nil
}

func (l *loader) addSetup(s *setup) {
	if l.setups[s.Namespace] == nil {
		l.talkers = append(l.talkers, s.Namespace)
	}
	if l.setups[s.Namespace] = s; s.Text != "" {
		if l.Prompts == nil {
			l.Prompts = map[string]string{}
		}
		l.Prompts[s.Prompt] = s.Text
	}
	if len(s.Specs) > 0 {
		l.specs[s.Tools], l.Schemas[s.Tools] = s.Specs, hashSpecs(s.Specs)
	}
}

func hashSpecs(specs []model.ToolSpec) map[string]string {
	hashes := make(map[string]string, len(specs))
	for _, spec := range specs {
		hashes[spec.Name] = hashJSON(spec)
	}
	return hashes
}

// addEvent keeps one event for work that a task came to again after a pause or a crash.
func (l *loader) addEvent(e Event, key string) {
	run := len(l.Runs) - 1
	if at, again := l.seen[key]; again {
		switch old := &l.Runs[at.run].Events[at.event]; {
		case e.Kind == KindModel && (old.Status != Finished || at.run == run):
			// That was a call of its own, and it counted.
		case e.Kind == KindModel, e.Kind == KindTool, e.Kind == KindAgent:
			*old = Event{}
		case e.Kind == KindQuestion && e.Status == Finished:
			old.Status, old.Value = e.Status, e.Value
			return
		case e.Kind == KindValue:
			old.Value = e.Value
			return
		default:
			return
		}
	}
	l.seen[key] = spot{run, len(l.Runs[run].Events)}
	l.Runs[run].Events = append(l.Runs[run].Events, e)
}

// readHistory takes from the root's checkpoints which definition each run had, and
// whether anything but those runs has changed the thread.
func (l *loader) readHistory(ctx context.Context) error {
	entries, _, err := l.reader.Dump(ctx, "")
	if err != nil {
		return err
	}
	var previous int64
	inputs, run := 0, 0
	for _, entry := range entries {
		c := entry.Checkpoint
		if c == nil {
			continue
		}
		for run+1 < len(l.Runs) && !l.Runs[run+1].Started.After(time.Unix(0, c.Time)) {
			run++
			l.Runs[run].Definition = l.Definition
		}
		for _, change := range c.Changes {
			if change.Channel == digestChannel && change.Op == journal.Set {
				if err := codec.Unmarshal(change.Data, &l.Definition); err != nil {
					return l.reader.Damaged("", err)
				}
				l.Runs[run].Definition = l.Definition
			}
		}
		switch {
		case c.Source == stream.SourceFork || c.Parent != previous:
			l.Altered = "it was branched from an earlier checkpoint"
		case c.Source == stream.SourceUpdate:
			l.Altered = "its state was updated by hand"
		case c.Source == stream.SourceInput:
			inputs++
		}
		previous = c.Seq
	}
	for i, r := range l.Runs {
		if i > run {
			l.Runs[i].Definition = l.Definition
		}
		if !r.Resumed {
			inputs--
		} else if len(r.Input) > 0 {
			l.Altered = "its state was updated by hand"
		}
	}
	if inputs > 0 || l.Runs[0].Resumed {
		l.Altered = "some of its runs were not recorded"
	}
	return nil
}
