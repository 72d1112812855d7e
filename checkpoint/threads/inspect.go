package threads

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/state"
)

// Inspect returns the checkpoint that ref addresses. For an unknown thread it
// fails with a *checkpoint.NotFoundError.
func Inspect(ctx context.Context, saver checkpoint.Saver, ref state.Ref) (View, error) {
	in, position, err := open(ctx, saver, ref)
	if err != nil {
		return View{}, err
	}
	return in.view(ctx, position, nil)
}

// History yields the checkpoint that ref addresses, and then the older ones of its
// namespace from every branch, newest first. It reads them as the loop goes. A
// failure is the last thing yielded.
func History(ctx context.Context, saver checkpoint.Saver, ref state.Ref) iter.Seq2[View, error] {
	return func(yield func(View, error) bool) {
		in, position, err := open(ctx, saver, ref)
		if err != nil {
			yield(View{}, err)
			return
		}
		// Each view waits for the next checkpoint, which is usually its parent.
		for older, err := range in.reader.History(ctx, ref.Namespace, position.Seq) {
			view, viewErr := in.view(ctx, position, older)
			if !yield(view, viewErr) || viewErr != nil {
				return
			}
			if position = older; err != nil {
				yield(View{}, err)
				return
			}
		}
		yield(in.view(ctx, position, nil))
	}
}

// inspector reads one thread.
type inspector struct {
	reader *journal.Reader
	// children lists the namespaces of subgraphs, by that of the task that ran them.
	children map[string][]string
}

func open(ctx context.Context, saver checkpoint.Saver, ref state.Ref) (*inspector, *journal.Position, error) {
	if _, err := saver.Thread(ctx, ref.Thread); err != nil {
		return nil, nil, err
	}
	in := &inspector{reader: &journal.Reader{Saver: saver, Thread: ref.Thread}, children: map[string][]string{}}
	position, err := in.locate(ctx, ref)
	if err != nil {
		return nil, nil, err
	}
	namespaces, err := saver.Namespaces(ctx, ref.Thread)
	for _, namespace := range namespaces {
		caller := journal.CallerOf(namespace)
		in.children[caller] = append(in.children[caller], namespace)
	}
	return in, position, err
}

func (in *inspector) locate(ctx context.Context, ref state.Ref) (*journal.Position, error) {
	if ref.Checkpoint != "" {
		seq, err := in.reader.ParseID(ref.Checkpoint)
		if err != nil {
			return nil, err
		}
		return in.reader.At(ctx, ref.Namespace, seq)
	}
	position, err := in.reader.Head(ctx, ref.Namespace)
	if err == nil && position == nil {
		err = fmt.Errorf("%w: thread %q has none in namespace %q (each task lists the namespaces of its children)", checkpoint.ErrNoCheckpoint, ref.Thread, ref.Namespace)
	}
	return position, err
}

// view describes p. A caller that has another position at hand passes it as
// parent, which saves a read if it is the right one.
func (in *inspector) view(ctx context.Context, p, parent *journal.Position) (_ View, err error) {
	v := View{
		Ref:      state.Ref{Thread: in.reader.Thread, Namespace: p.Namespace, Checkpoint: journal.ID(p.Seq)},
		Created:  time.Unix(0, p.Time).UTC(),
		Graph:    p.State.Frame.Graph,
		Metadata: p.Metadata(p.State.Frame),
		Values:   map[string]json.RawMessage{},
	}
	var before map[string][]byte
	if p.Parent != 0 {
		v.Parent = v.Ref
		v.Parent.Checkpoint = journal.ID(p.Parent)
		if parent == nil || parent.Seq != p.Parent {
			if parent, err = in.reader.At(ctx, p.Namespace, p.Parent); err != nil {
				return View{}, err
			}
		}
		before = values(parent.State)
	}
	after := values(p.State)
	for name, data := range after {
		if v.Values[name], err = codec.ToJSON(data); err != nil {
			return View{}, p.Damaged(fmt.Errorf("channel %q: %w", name, err))
		}
	}
	v.Changed = []Change{}
	for _, name := range differing(before, after) {
		v.Changed = append(v.Changed, Change{Channel: name, Keys: differing(entries(before[name]), entries(after[name]))})
	}
	if err := in.describeStep(&v, p); err != nil {
		return View{}, p.Damaged(err)
	}
	return v, nil
}

func values(s *journal.State) map[string][]byte {
	all := map[string][]byte{}
	for _, name := range s.Channels() {
		all[name] = s.Value(name)
	}
	return all
}

// entries returns those of a stored map or struct. Any other value has none.
func entries(data []byte) map[string][]byte {
	keys, values, err := codec.SplitMap(data)
	if err != nil {
		return nil
	}
	all := make(map[string][]byte, len(keys))
	for i, key := range keys {
		all[key] = values[i]
	}
	return all
}

// differing returns the sorted keys under which a and b hold different data.
func differing(a, b map[string][]byte) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	keys = slices.DeleteFunc(keys, func(key string) bool { return bytes.Equal(a[key], b[key]) })
	if len(keys) == 0 {
		return nil
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
