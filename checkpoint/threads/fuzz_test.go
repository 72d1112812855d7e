package threads_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"runtime/metrics"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/journal/header"
)

// logs returns thread t as one edit for each namespace.
func logs(t require.TestingT, saver checkpoint.Saver) (edits []checkpoint.Edit) {
	for _, namespace := range namespaces(t, saver) {
		log, err := saver.Read(ctx, "t", namespace, checkpoint.Span{From: 1})
		require.NoError(t, err)
		edits = append(edits, checkpoint.Edit{Namespace: namespace, From: 1, Base: log.Base, Records: log.Records})
	}
	return edits
}

// survives uses a thread in every way. That may fail, but not by a panic, even one
// that the engine catches, and not with much memory.
func survives(t *testing.T, saver checkpoint.Saver, id string) {
	for name, err := range useAll(t, saver, id) {
		require.NotErrorAs(t, err, new(*graph.PanicError), name)
	}
}

// frugal fails a test that goes on to allocate more than a small input can justify.
func frugal(t *testing.T) {
	allocated := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	before := allocated()
	t.Cleanup(func() { require.Less(t, allocated()-before, uint64(256<<20)) })
}

// FuzzRecord replaces what follows the header of one record, and then mends all
// checksums, so that the change reaches replay and the graph.
func FuzzRecord(f *testing.F) {
	whole, pruned := imported(f, golden(f)), imported(f, golden(f))
	prune(f, pruned, threads.Keep{Last: 1})
	samples := [][]checkpoint.Edit{logs(f, whole), logs(f, pruned)}
	for sample, edits := range samples {
		place := uint8(0)
		for _, edit := range edits {
			for _, record := range edit.Records {
				f.Add(uint8(sample), place, record.Data[header.Size:])
				place++
			}
		}
	}
	f.Fuzz(func(t *testing.T, sample, place uint8, body []byte) {
		frugal(t)
		var batch checkpoint.Batch
		for _, edit := range samples[int(sample)%len(samples)] {
			log, old, sums := header.For("t", edit.Namespace), edit.Records, map[uint32]uint32{}
			edit.Records = nil
			for _, record := range old {
				h, _ := log.Open(record.Seq, record.Data)
				rest := record.Data[header.Size:]
				if place == 0 {
					rest = body
				}
				record.Data = append(header.Append(nil, h.Tag, sums[h.Word]), rest...)
				sums[h.Sum] = log.Seal(record.Seq, record.Data)
				edit.Records, place = append(edit.Records, record), place-1
			}
			batch.Edits = append(batch.Edits, edit)
		}
		saver := checkpoint.NewMemory()
		lease, err := saver.Acquire(ctx, "t")
		require.NoError(t, err)
		require.NoError(t, lease.Commit(ctx, batch))
		require.NoError(t, lease.Release(ctx, checkpoint.Interrupted))
		survives(t, saver, "t")
	})
}

// FuzzImport reads a file as it is, and then with its sums mended.
func FuzzImport(f *testing.F) {
	f.Add(golden(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		frugal(t)
		for _, file := range [][]byte{file, withSums(file)} {
			saver := checkpoint.NewMemory()
			ids, _ := threads.Import(ctx, saver, bytes.NewReader(file))
			stored, err := saver.Threads(ctx, checkpoint.Query{})
			require.NoError(t, err)
			require.Len(t, stored, len(ids))
			for _, id := range ids {
				once := export(t, saver, id)
				require.Equal(t, once, export(t, imported(t, once)))
				survives(t, saver, id)
			}
		}
	})
}

// withSums computes the sums of a file as docs/threads.md says.
func withSums(file []byte) (mended []byte) {
	sum := ""
	for line := range bytes.Lines(file) {
		body, _, _ := bytes.Cut(line, []byte(`,"sum":"`))
		sum = fmt.Sprintf("%x", sha256.Sum256(append([]byte(sum), body...)))[:16]
		mended = fmt.Appendf(mended, "%s,\"sum\":%q}\n", body, sum)
	}
	return mended
}

func TestImportChecksRecordsBehindValidSums(t *testing.T) {
	require.Equal(t, golden(t), withSums(golden(t)))
	lines := bytes.SplitAfter(golden(t), []byte("\n"))
	_, err := threads.Import(ctx, checkpoint.NewMemory(), bytes.NewReader(withSums(bytes.Join(append(lines[:3], lines[4:]...), nil))))
	require.ErrorContains(t, err, "record 2 is missing")
}
