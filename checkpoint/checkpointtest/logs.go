package checkpointtest

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
)

var fromBase checkpoint.Span

func unknownThread(s suite) {
	s.requireUnknown("t")
	s.write("t", checkpoint.Idle, checkpoint.Batch{})
	assert.Equal(s, "t", s.thread("t").ID, "even an empty batch creates the thread")
	assert.Zero(s, s.read("t", "unknown", fromBase))
}

func spans(s suite) {
	const last = checkpoint.MaxSeq
	s.write("t", checkpoint.Idle, batchOf(
		put("a", 1, last),
		checkpoint.Edit{Namespace: "b", From: 1, Base: 5, Records: records(1, 2, 5, 9, last)},
		put("c", 1, last),
	))
	for span, want := range map[checkpoint.Span][]int64{
		{}:                            {5, 9, last},
		{To: 8}:                       {5},
		{To: 2}:                       nil,
		{From: 1}:                     {1, 2, 5, 9, last},
		{From: 2, To: 5}:              {2, 5},
		{From: 3, To: 4}:              nil,
		{From: 9, To: 2}:              nil,
		{From: -1, To: 1}:             {1},
		{From: 1, To: -1}:             nil,
		{From: 10, To: math.MaxInt64}: {last},
		{From: last + 1}:              nil,
		{From: math.MaxInt64}:         nil,
	} {
		assert.Equal(s, checkpoint.Log{Base: 5, Last: last, Records: records(want...)}, s.read("t", "b", span), "%+v", span)
	}
}

func edits(s suite) {
	lease := s.acquire("t")
	defer s.release(lease, checkpoint.Idle)
	check := func(why string, want ...int64) {
		s.Helper()
		assert.Equal(s, checkpoint.Log{Last: want[len(want)-1], Records: records(want...)}, s.read("t", "", fromBase), why)
	}

	s.commit(lease, batchOf(put("", 1, 2, 3), put("child", 1)))
	s.commit(lease, batchOf(put("", 7)))
	check("an edit past the end appends", 1, 2, 3, 7)
	s.commit(lease, batchOf(put("", 2)))
	check("an edit drops all that follows", 1, 2)
	s.commit(lease, batchOf(checkpoint.Edit{From: 2, Records: records(4)}))
	check("the records may start after From", 1, 4)
	s.commit(lease, batchOf(put("", 5, 6), put("", 6, 8)))
	check("edits apply in order", 1, 4, 5, 6, 8)

	s.commit(lease, batchOf(checkpoint.Edit{From: 1}, checkpoint.Edit{Namespace: "unknown", From: 1}))
	assert.Zero(s, s.read("t", "", fromBase))
	assert.Equal(s, []string{"child"}, s.namespaces("t"))
	s.commit(lease, batchOf(put("", 3)))
	check("a removed log starts afresh", 3)
}

func namesAndBytes(s suite) {
	names := []string{"", "A", "a", "a ", "a%", "a:1|b:2", "a_", "1", "01", "'; --", "é", "世界"}
	data := func(thread, namespace string) []checkpoint.Record {
		return []checkpoint.Record{{Seq: 1, Data: []byte("\x00\xff" + thread + "\x00" + namespace)}}
	}
	for _, thread := range names[1:] {
		var batch checkpoint.Batch
		for _, namespace := range names {
			batch.Edits = append(batch.Edits, checkpoint.Edit{Namespace: namespace, From: 1, Records: data(thread, namespace)})
		}
		s.write(thread, checkpoint.Idle, batch)
	}
	for _, thread := range names[1:] {
		assert.Equal(s, slices.Sorted(slices.Values(names)), s.namespaces(thread))
		for _, namespace := range names {
			assert.Equal(s, data(thread, namespace), s.read(thread, namespace, fromBase).Records)
		}
	}

	large := bytes.Repeat([]byte("0123456\x00\xfe"), 1<<18)
	s.write("large", checkpoint.Idle, batchOf(checkpoint.Edit{From: 1, Records: []checkpoint.Record{{Seq: 1, Data: large}}}))
	assert.True(s, bytes.Equal(large, s.read("large", "", fromBase).Records[0].Data))
}

func readsAreSnapshots(s suite) {
	batch := batchOf(put("", 1, 2, 3))
	s.write("t", checkpoint.Idle, batch)
	clear(batch.Edits[0].Records)
	clear(s.read("t", "", fromBase).Records)

	before := s.read("t", "", fromBase)
	s.write("t", checkpoint.Idle, batchOf(checkpoint.Edit{From: 2, Records: records(8, 9)}))
	assert.Equal(s, records(1, 2, 3), before.Records)
}

func invalidBatches(s suite) {
	s.write("t", checkpoint.Idle, batchOf(put("", 1)))
	lease := s.acquire("t")
	defer s.release(lease, checkpoint.Idle)
	for name, batch := range map[string]checkpoint.Batch{
		"from zero":         batchOf(checkpoint.Edit{Records: records(1)}),
		"no records":        batchOf(checkpoint.Edit{From: 2}),
		"before From":       batchOf(checkpoint.Edit{From: 3, Records: records(2)}),
		"falling":           batchOf(put("", 3, 2)),
		"repeated":          batchOf(put("", 2, 2)),
		"past MaxSeq":       batchOf(put("", checkpoint.MaxSeq+1)),
		"empty record":      batchOf(checkpoint.Edit{From: 2, Records: []checkpoint.Record{{Seq: 2}}}),
		"negative base":     batchOf(checkpoint.Edit{From: 2, Base: -1, Records: records(2)}),
		"delete with edits": {Delete: true},
		"metadata not JSON": {Metadata: map[string]any{"ok": 1, "bad": math.NaN()}},
		"time out of range": {Created: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)},
	} {
		batch.Edits = append([]checkpoint.Edit{put("valid", 1)}, batch.Edits...)
		require.Error(s, lease.Commit(s.Context(), batch), name)
		require.Equal(s, []string{""}, s.namespaces("t"), name)
		require.Equal(s, records(1), s.read("t", "", fromBase).Records, name)
		require.Empty(s, s.thread("t").Metadata, name)
	}
	s.commit(lease, batchOf(put("", 2)))
}

func deletion(s suite) {
	full := checkpoint.Batch{Edits: []checkpoint.Edit{put("", 1, 2), put("child", 1)}, Metadata: map[string]any{"k": "v"}}
	s.write("kept", checkpoint.Idle, full)
	s.write("t", checkpoint.Failed, full)

	lease := s.acquire("t")
	s.commit(lease, checkpoint.Batch{Delete: true})
	s.requireUnknown("t")
	s.requireBusy("t")
	require.Error(s, lease.Commit(s.Context(), full), "after a delete the lease can only be released")
	s.release(lease, checkpoint.Idle)
	s.requireUnknown("t")
	assert.Equal(s, records(1, 2), s.read("kept", "", fromBase).Records)

	s.write("t", "", batchOf(put("", 5)))
	assert.Equal(s, records(5), s.read("t", "", fromBase).Records)
	assert.Equal(s, []string{""}, s.namespaces("t"))
	assert.Empty(s, s.thread("t").Metadata)
	assert.Equal(s, checkpoint.Idle, s.thread("t").Status)

	s.write("unknown", checkpoint.Idle, checkpoint.Batch{Delete: true})
	s.requireUnknown("unknown")
}
