package checkpointtest

import (
	"encoding/json"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
)

type object = map[string]any

var epoch = time.Date(2020, 1, 2, 3, 4, 5, 6, time.UTC)

func status(s suite) {
	s.write("t", "", checkpoint.Batch{})
	assert.Equal(s, checkpoint.Idle, s.thread("t").Status)

	for _, want := range []checkpoint.Status{checkpoint.Interrupted, checkpoint.Failed, checkpoint.Stopped, checkpoint.Idle} {
		lease := s.acquire("t")
		assert.Equal(s, checkpoint.Busy, s.thread("t").Status)
		s.commit(lease, checkpoint.Batch{})
		assert.Equal(s, checkpoint.Busy, s.thread("t").Status)
		require.Error(s, lease.Release(s.Context(), checkpoint.Busy))
		s.release(lease, want)
		assert.Equal(s, want, s.thread("t").Status)

		lease = s.acquire("t")
		s.commit(lease, batchOf(put("", 1)))
		s.commit(lease, checkpoint.Batch{Metadata: object{"k": 1}})
		s.release(lease, "")
		assert.Equal(s, want, s.thread("t").Status, "an empty status keeps the one from before the lease")
	}
}

func times(s suite) {
	lease := s.acquire("t")
	s.commit(lease, checkpoint.Batch{})
	first := s.thread("t")
	assert.WithinDuration(s, time.Now(), first.Created, time.Minute)
	assert.Equal(s, first.Created, first.Updated)
	s.commit(lease, checkpoint.Batch{Metadata: object{"k": 1}})
	assert.Equal(s, first.Updated, s.thread("t").Updated, "later commits leave the time alone")
	time.Sleep(20 * time.Millisecond) // longer than a tick of a coarse clock
	s.release(lease, checkpoint.Idle)
	assert.Equal(s, first.Created, s.thread("t").Created)
	assert.True(s, s.thread("t").Updated.After(first.Updated), "the release sets the time")

	lease = s.acquire("t")
	s.commit(lease, checkpoint.Batch{Created: epoch.In(time.FixedZone("", 3600)), Updated: epoch.Add(time.Hour)})
	s.commit(lease, checkpoint.Batch{Metadata: object{"k": 2}})
	s.release(lease, checkpoint.Idle)
	assert.Equal(s, epoch, s.thread("t").Created)
	assert.Equal(s, epoch.Add(time.Hour), s.thread("t").Updated)

	s.write("t", checkpoint.Idle, checkpoint.Batch{})
	assert.Equal(s, epoch, s.thread("t").Created)
	assert.WithinDuration(s, time.Now(), s.thread("t").Updated, time.Minute)
}

func metadata(s suite) {
	s.write("t", checkpoint.Idle, checkpoint.Batch{})
	assert.Equal(s, object{}, s.thread("t").Metadata)

	tags := []string{"a"}
	s.write("t", checkpoint.Idle, checkpoint.Batch{Metadata: object{"tags": tags, "n": 1, "map": object{"x": 1}, "null": 1}})
	s.write("t", checkpoint.Idle, checkpoint.Batch{Metadata: object{"map": object{"y": true}, "null": nil, "big": int64(1<<53 + 1)}})
	tags[0] = "changed by the writer"
	s.thread("t").Metadata["tags"].([]any)[0] = "changed by a reader"

	want := object{"tags": []any{"a"}, "n": 1.0, "map": object{"y": true}, "null": nil, "big": json.Number("9007199254740993")}
	assert.Equal(s, want, s.thread("t").Metadata)
	listed, err := s.saver.Threads(s.Context(), checkpoint.Query{})
	require.NoError(s, err)
	assert.Equal(s, []checkpoint.Thread{s.thread("t")}, listed)
}

func queries(s suite) {
	add := func(id string, hour time.Duration, status checkpoint.Status, metadata object) {
		s.write(id, status, checkpoint.Batch{Updated: epoch.Add(hour * time.Hour), Metadata: metadata})
	}
	add("d", 1, checkpoint.Idle, object{"n": 1, "map": object{"x": 1, "y": 2}, "a.b": "dot"})
	add("c", 2, checkpoint.Failed, object{"n": "1", "null": nil})
	add("b", 2, checkpoint.Idle, object{"n": true, "big": int64(1<<53 + 1)})
	add("a", 3, checkpoint.Idle, object{"n": 1.0, "big": int64(1 << 53)})
	defer s.release(s.acquire("a"), "")

	for _, test := range []struct {
		query checkpoint.Query
		want  []string
	}{
		{checkpoint.Query{}, []string{"a", "b", "c", "d"}},
		{checkpoint.Query{Limit: 2, Offset: 1}, []string{"b", "c"}},
		{checkpoint.Query{Offset: 3}, []string{"d"}},
		{checkpoint.Query{Offset: 9}, nil},
		{checkpoint.Query{Status: checkpoint.Busy}, []string{"a"}},
		{checkpoint.Query{Status: checkpoint.Idle}, []string{"b", "d"}},
		{checkpoint.Query{Status: checkpoint.Stopped}, nil},
		{checkpoint.Query{UpdatedBefore: epoch.Add(2 * time.Hour)}, []string{"d"}},
		{checkpoint.Query{Metadata: object{"n": 1}}, []string{"a", "d"}},
		{checkpoint.Query{Metadata: object{"n": 1}, Offset: 1, Limit: 1}, []string{"d"}},
		{checkpoint.Query{Metadata: object{"n": 1, "a.b": "dot"}}, []string{"d"}},
		{checkpoint.Query{Metadata: object{"null": nil}}, []string{"c"}},
		{checkpoint.Query{Metadata: object{"big": uint64(1<<53 + 1)}}, []string{"b"}},
		{checkpoint.Query{Metadata: object{"map": object{"x": 1}}}, nil},
		{checkpoint.Query{Metadata: object{"map": json.RawMessage(`{"y":2.0,"x":1}`)}}, []string{"d"}},
	} {
		assert.Equal(s, test.want, s.list(test.query), "%+v", test.query)
	}
	for _, query := range []checkpoint.Query{{Status: "asleep"}, {Limit: -1}, {Offset: -1}, {Metadata: object{"f": func() {}}}} {
		_, err := s.saver.Threads(s.Context(), query)
		assert.Error(s, err, "%+v", query)
	}
}
