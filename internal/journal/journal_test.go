package journal

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/delta"
	"github.com/deepstep-go/deepstep/internal/journal/header"
	"github.com/deepstep-go/deepstep/stream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	ctx    = context.Background()
	update = flag.Bool("update", false, "rewrite testdata/v1.txt, which is right only for a new format")
)

func encode[T any](value T) []byte {
	data, err := codec.Marshal(&value)
	if err != nil {
		panic(err)
	}
	return data
}

// thread is a thread in memory, whose methods stop the test on an error.
type thread struct {
	*testing.T
	*Reader
}

func newThread(t *testing.T) thread {
	return thread{t, &Reader{Saver: checkpoint.NewMemory(), Thread: "t"}}
}

func (t thread) write(fn func(*Session)) {
	session, err := Begin(ctx, t.Saver, t.Thread)
	require.NoError(t, err)
	fn(session)
	require.NoError(t, session.End(checkpoint.Idle))
}

func (t thread) commit(edits ...checkpoint.Edit) {
	lease, err := t.Saver.Acquire(ctx, t.Thread)
	require.NoError(t, err)
	require.NoError(t, lease.Commit(ctx, checkpoint.Batch{Edits: edits}))
	require.NoError(t, lease.Release(ctx, ""))
}

func (t thread) log(namespace string) checkpoint.Log {
	log, err := t.Saver.Read(ctx, t.Thread, namespace, checkpoint.Span{From: 1})
	require.NoError(t, err)
	return log
}

func (t thread) prune(policy Policy) {
	plan, err := t.Prune(ctx, policy)
	require.NoError(t, err)
	t.commit(plan.Edits...)
}

func (t thread) print(out *strings.Builder, title string) {
	namespaces, err := t.Saver.Namespaces(ctx, t.Thread)
	require.NoError(t, err)
	for _, namespace := range namespaces {
		log := t.log(namespace)
		fmt.Fprintf(out, "%s, namespace %q, base %d\n", title, namespace, log.Base)
		for _, record := range log.Records {
			fmt.Fprintf(out, "%d %x\n", record.Seq, record.Data)
		}
	}
}

// TestStoredBytes pins every field, operation and kind of note.
func TestStoredBytes(t *testing.T) {
	synctest.Test(t, func(test *testing.T) { // for its fixed clock
		t := newThread(test)
		text := ""
		for i := range 100 {
			text += fmt.Sprint(i, " ")
		}
		t.write(func(s *Session) {
			root, child := s.Write("", nil), s.Write("sub:1", nil)
			require.NoError(t, root.Save(&Checkpoint{
				Step: -1, Source: stream.SourceInput, Frame: &Frame{Graph: "g", Metadata: map[string]any{"k": 1.5}},
				Changes: []Change{
					{Channel: "text", Data: encode(text)},
					{Channel: "list", Data: encode([]int{1, 2, 3})},
					{Channel: "map", Data: encode(map[string]string{"a": text, "b": "b"})},
					{Channel: "gone", Data: encode(time.Unix(1, 2).UTC())},
				},
			}, nil))
			require.NoError(t, root.Save(&Checkpoint{
				Changes: []Change{
					{Channel: "text", Data: encode(text + "!")},
					{Channel: "list", Op: Splice, At: 1, Drop: 1, Items: [][]byte{encode(4), encode(5)}},
					{Channel: "map", Op: Put, Key: "a", Data: encode("!" + text)},
					{Channel: "map", Op: Put, Key: "c", Data: encode("c")},
					{Channel: "map", Op: Delete, Key: "b"},
					{Channel: "gone", Op: Clear},
				},
				Next: []Task{{Node: "sub"}},
			}, nil))

			frame := &Frame{Call: "1", Began: 7, Owes: []string{"text"}, Parents: []Link{{Seq: 2, Graph: "g", Node: "sub", Task: "1"}}}
			require.NoError(t, child.Save(&Checkpoint{Source: stream.SourceInput, Frame: frame, Changes: []Change{{Channel: "text", Op: Inherit}}}, root))
			require.NoError(t, child.Save(&Checkpoint{
				Changes: []Change{{Channel: "text", Data: encode(text + "?")}},
				Owed:    encode([]Update{{Channel: "text", Data: encode(text + "?")}}),
			}, root))

			require.NoError(t, root.Save(&Checkpoint{
				Step: 1, Source: stream.SourceUpdate, Next: []Task{{Node: "sub", ID: "1"}, {Node: "worker", Input: encode(1)}},
				Waiting: []string{"late"}, Joins: []Join{{Sources: []string{"a", "b"}, Target: "c", Reached: []string{"a"}}},
				Ran: []string{"a"}, Held: true,
			}, nil))
			for _, kind := range []NoteKind{Finished, Handled, Unrouted, Unhandled, Stopped, Failed, Started, Kept, Answered} {
				require.NoError(t, root.Note(&Note{Kind: kind}))
			}
			require.NoError(t, root.Note(&Note{
				Kind: Amended, Task: 1, Path: "/p", Writes: []Update{{Channel: "list", Data: encode([]int{}), Overwrite: true}},
				Routes: []Task{{Node: "a"}}, Value: encode(true), Interrupts: []stream.Interrupt{{ID: "i", Value: []byte(`"?"`)}},
				Error: "e", Paused: true,
			}))
		})

		var out strings.Builder
		t.print(&out, "written")
		t.prune(func(int, time.Time) bool { return false })
		t.print(&out, "pruned")
		head, err := t.Head(ctx, "")
		require.NoError(t, err)
		fmt.Fprintln(&out, "task id", head.TaskID("", 1))

		if *update {
			require.NoError(t, os.WriteFile("testdata/v1.txt", []byte(out.String()), 0o644))
		}
		want, err := os.ReadFile("testdata/v1.txt")
		require.NoError(t, err)
		assert.Equal(t, strings.ReplaceAll(string(want), "\r", ""), out.String())
	})
}

// counting returns a thread of n checkpoints, each of which holds its own number.
func counting(test *testing.T, n int) thread {
	t := newThread(test)
	t.write(func(s *Session) {
		w := s.Write("", nil)
		for i := 1; i <= n; i++ {
			require.NoError(t, w.Save(&Checkpoint{Changes: []Change{{Channel: "n", Data: encode(i)}}}, nil))
		}
	})
	return t
}

func (t thread) history(before int64) (seqs []int64, _ error) {
	for position, err := range t.History(ctx, "", before) {
		if err != nil {
			return seqs, err
		}
		require.Equal(t, encode(position.Seq), position.State.Value("n"))
		seqs = append(seqs, position.Seq)
	}
	return seqs, nil
}

// withGaps are the checkpoints that gapped keeps: gaps fall at and across page ends.
var withGaps = []int64{300, 299, 268, 267, 266, 204, 203, 40, 39, 7}

func gapped(test *testing.T) thread {
	t := counting(test, 300)
	t.prune(func(newer int, _ time.Time) bool { return slices.Contains(withGaps, int64(300-newer)) })
	return t
}

func TestReadingAcrossGaps(test *testing.T) {
	t := gapped(test)
	for seq := int64(1); seq <= 301; seq++ {
		seqs, err := t.history(seq)
		require.NoError(t, err)
		older := slices.DeleteFunc(slices.Clone(withGaps), func(kept int64) bool { return kept >= seq })
		require.Equal(t, older, append([]int64{}, seqs...), "before %d", seq)

		position, err := t.At(ctx, "", seq)
		if !slices.Contains(withGaps, seq) {
			require.ErrorIs(t, err, checkpoint.ErrNoCheckpoint)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, encode(seq), position.State.Value("n"))
		assert.Equal(t, append(older, 0)[0], position.Parent)
		assert.Equal(t, seq == 300, position.Head)
	}
}

func TestALostRecordIsNoGap(test *testing.T) {
	for i, lost := range withGaps[1:] {
		t := gapped(test)
		log := t.log("")
		t.commit(checkpoint.Edit{From: 1, Base: log.Base, Records: slices.DeleteFunc(log.Records, func(r checkpoint.Record) bool { return r.Seq == lost })})
		want := fmt.Sprintf("record %d is missing", lost)

		_, err := t.At(ctx, "", lost)
		assert.ErrorContains(t, err, want)
		_, err = t.page(ctx, "", withGaps[i], 1)
		assert.ErrorContains(t, err, want)
		_, err = t.Prune(ctx, func(int, time.Time) bool { return false })
		assert.ErrorContains(t, err, want)
	}
}

func TestSnapshotsBoundReplay(test *testing.T) {
	t := counting(test, 2000)
	log := t.log("")
	assert.Less(t, log.Last-log.Base, int64(400))
	seqs, err := t.history(0)
	require.NoError(t, err)
	assert.Len(t, seqs, 2000)
}

func TestNewerRecordIsNotDamage(test *testing.T) {
	t := newThread(test)
	data := append(header.Append(nil, 99, 0), 0)
	header.For("t", "").Seal(1, data)
	t.commit(checkpoint.Edit{From: 1, Records: []checkpoint.Record{{Seq: 1, Data: data}}})
	_, err := t.Head(ctx, "")
	require.ErrorIs(t, err, ErrNewerFormat)
	assert.NotContains(t, err.Error(), "damaged")
}

func TestPatchesCannotMultiplyAValue(t *testing.T) {
	old := []byte(strings.Repeat("0123456789abcdefg", 10_000))
	grown := slices.Repeat(old, 4)
	_, err := applyPatch(old, delta.Make(old, grown))
	require.ErrorContains(t, err, "more than its size allows")

	patch := patchFor(old, grown)
	assert.Less(t, len(patch), 600)
	data, err := applyPatch(old, patch)
	require.NoError(t, err)
	assert.Equal(t, grown, data)
}
