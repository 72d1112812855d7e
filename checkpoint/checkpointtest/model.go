package checkpointtest

import (
	"bytes"
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
)

// againstModel makes random calls, and after each compares the thread that it
// touched with a model too plain to be wrong. The seeds are fixed.
func againstModel(s suite) {
	threads := map[string]*modelThread{"a": {}, "b": {}, "c": {}}
	ids := slices.Sorted(maps.Keys(threads))
	for seed := range uint64(3) {
		r := rand.New(rand.NewPCG(seed, 0))
		for range 200 {
			id := pick(r, ids...)
			threads[id].step(s, r, id)
			threads[id].check(s, r, id)
		}
	}
	for _, t := range threads {
		if t.lease != nil {
			s.release(t.lease, "")
		}
	}
}

var modelNamespaces = []string{"", "a", "a|b", "b", "c"}

type modelThread struct {
	logs     map[string]modelLog // nil while the thread is unknown
	metadata object
	status   checkpoint.Status
	lease    checkpoint.Lease
	wrote    bool
}

type modelLog struct {
	base    int64
	records map[int64][]byte
}

func (t *modelThread) step(s suite, r *rand.Rand, id string) {
	switch roll := r.IntN(100); {
	case t.lease == nil:
		t.lease, t.wrote = s.acquire(id), false
	case roll < 3:
		s.commit(t.lease, checkpoint.Batch{Delete: true})
		s.release(t.lease, checkpoint.Idle)
		*t = modelThread{}
	case roll < 8:
		s.requireBusy(id)
	case roll < 25:
		status := pick(r, "", checkpoint.Idle, checkpoint.Interrupted, checkpoint.Failed, checkpoint.Stopped)
		s.release(t.lease, status)
		if t.lease = nil; t.wrote {
			t.status = cmp.Or(status, t.status)
		}
	default:
		batch := randomBatch(r)
		s.commit(t.lease, batch)
		t.apply(batch)
	}
}

func randomBatch(r *rand.Rand) (batch checkpoint.Batch) {
	if r.IntN(4) == 0 {
		batch.Metadata = object{pick(r, "x", "y"): pick[any](r, nil, 1.0, "one", []any{true})}
	}
	for range r.IntN(4) {
		edit := checkpoint.Edit{Namespace: pick(r, modelNamespaces...), From: 1}
		if r.IntN(6) > 0 {
			edit.From, edit.Base = 1+r.Int64N(20), r.Int64N(20)
			seq := edit.From - 1
			for range 1 + r.IntN(3) {
				seq += 1 + r.Int64N(3)
				data := bytes.Repeat([]byte{byte(r.IntN(256))}, pick(r, 1, 100, 1000, 5000))
				edit.Records = append(edit.Records, checkpoint.Record{Seq: seq, Data: data})
			}
		}
		batch.Edits = append(batch.Edits, edit)
	}
	return batch
}

func (t *modelThread) apply(batch checkpoint.Batch) {
	if t.wrote = true; t.logs == nil {
		t.logs, t.metadata, t.status = map[string]modelLog{}, object{}, checkpoint.Idle
	}
	maps.Copy(t.metadata, batch.Metadata)
	for _, edit := range batch.Edits {
		log := modelLog{base: edit.Base, records: map[int64][]byte{}}
		for seq, data := range t.logs[edit.Namespace].records {
			if seq < edit.From {
				log.records[seq] = data
			}
		}
		for _, record := range edit.Records {
			log.records[record.Seq] = record.Data
		}
		if t.logs[edit.Namespace] = log; len(log.records) == 0 {
			delete(t.logs, edit.Namespace)
		}
	}
}

func (t *modelThread) check(s suite, r *rand.Rand, id string) {
	if t.logs == nil {
		s.requireUnknown(id)
		return
	}
	status := t.status
	if t.lease != nil {
		status = checkpoint.Busy
	}
	got := s.thread(id)
	require.Equal(s, status, got.Status)
	require.Equal(s, t.metadata, got.Metadata)
	require.Contains(s, s.list(checkpoint.Query{Status: status, Metadata: t.metadata}), id)
	require.Equal(s, slices.Sorted(maps.Keys(t.logs)), s.namespaces(id))
	for _, namespace := range modelNamespaces {
		span := pick(r, checkpoint.Span{}, checkpoint.Span{From: 1}, checkpoint.Span{From: r.Int64N(25), To: r.Int64N(25)})
		require.Equal(s, t.logs[namespace].read(span), s.read(id, namespace, span), "log %q, %+v", namespace, span)
	}
}

func (l modelLog) read(span checkpoint.Span) checkpoint.Log {
	log := checkpoint.Log{Base: l.base}
	for _, seq := range slices.Sorted(maps.Keys(l.records)) {
		if log.Last = seq; seq >= cmp.Or(span.From, l.base) && (span.To == 0 || seq <= span.To) {
			log.Records = append(log.Records, checkpoint.Record{Seq: seq, Data: l.records[seq]})
		}
	}
	return log
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }
