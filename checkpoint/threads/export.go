package threads

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/journal"
)

const (
	exportFormat  = "deepstep-threads"
	exportVersion = 1
)

// The types of line. An export is a header, its threads and an end. A thread is its
// own line, its records and a thread_end.
const (
	typeHeader     = "header"
	typeThread     = "thread"
	typeCheckpoint = "checkpoint"
	typePruned     = "pruned"
	typeNote       = "note"
	typeThreadEnd  = "thread_end"
	typeEnd        = "end"
)

// line holds the fields that an import reads, of every type of line.
type line struct {
	Type string `json:"type"`

	Format  string `json:"format,omitempty"`
	Version int    `json:"version,omitempty"`

	Thread string `json:"thread_id,omitempty"`

	Status   checkpoint.Status `json:"status,omitempty"`
	Created  time.Time         `json:"created_at,omitzero"`
	Updated  time.Time         `json:"updated_at,omitzero"`
	Metadata metadata          `json:"metadata,omitzero"`

	Namespace *string `json:"checkpoint_ns,omitempty"`
	Seq       int64   `json:"seq,omitempty"`
	Data      []byte  `json:"data,omitempty"`
}

// Export writes the threads with the given ids, or all if none is given, as JSON
// Lines from which Import restores them exactly. The output is never encrypted.
//
// It holds one thread in memory at a time, and that thread's lease while reading it.
// It stops at a thread that is unknown, busy or damaged, or whose records exceed 4 GiB.
func Export(ctx context.Context, saver checkpoint.Saver, w io.Writer, ids ...string) error {
	all := len(ids) == 0
	if all {
		listed, err := saver.Threads(ctx, checkpoint.Query{})
		if err != nil {
			return err
		}
		for _, thread := range listed {
			ids = append(ids, thread.ID)
		}
	}
	out := &lineWriter{w: bufio.NewWriter(w)}
	if err := out.write(line{Type: typeHeader, Format: exportFormat, Version: exportVersion}); err != nil {
		return err
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		thread, err := load(ctx, saver, id)
		if _, deleted := errors.AsType[*checkpoint.NotFoundError](err); deleted && all {
			continue
		}
		if err != nil {
			return err
		}
		if err := thread.write(out); err != nil {
			return fmt.Errorf("export thread %q: %w", id, err)
		}
	}
	if err := out.write(line{Type: typeEnd}); err != nil {
		return err
	}
	return out.w.Flush()
}

// dump is a whole thread, as of one moment.
type dump struct {
	checkpoint.Thread
	namespaces []string
	logs       map[string][]journal.Entry
}

func load(ctx context.Context, saver checkpoint.Saver, id string) (d dump, err error) {
	// Under the lease the status is Busy, so the true one is read before it.
	for {
		if d.Thread, err = saver.Thread(ctx, id); err != nil {
			return dump{}, err
		}
		if d.Status == checkpoint.Busy {
			return dump{}, &checkpoint.BusyError{Thread: id}
		}
		overtaken := false
		err = hold(ctx, saver, id, "", func(checkpoint.Lease) error {
			held, err := saver.Thread(ctx, id)
			if overtaken = !held.Updated.Equal(d.Updated); err != nil || overtaken {
				return err
			}
			return d.read(ctx, saver)
		})
		if err != nil || !overtaken {
			return d, err
		}
	}
}

func (d *dump) read(ctx context.Context, saver checkpoint.Saver) (err error) {
	if d.namespaces, err = saver.Namespaces(ctx, d.ID); err != nil {
		return err
	}
	d.logs = map[string][]journal.Entry{}
	reader := journal.Reader{Saver: saver, Thread: d.ID}
	var size int64
	for _, namespace := range d.namespaces {
		if d.logs[namespace], _, err = reader.Dump(ctx, namespace); err != nil {
			return err
		}
		for _, entry := range d.logs[namespace] {
			size += int64(len(entry.Data))
		}
		if size > maxThread {
			return tooLarge(d.ID)
		}
	}
	return nil
}

func tooLarge(id string) error {
	return fmt.Errorf("thread %q is over the limit of %d GiB for an export: prune it, or back up the database instead", id, maxThread>>30)
}

func (d *dump) write(out *lineWriter) error {
	err := out.write(line{Type: typeThread, Thread: d.ID, Status: d.Status, Created: d.Created, Updated: d.Updated, Metadata: d.Metadata})
	if err != nil {
		return err
	}
	for _, namespace := range d.namespaces {
		for _, entry := range d.logs[namespace] {
			record := line{Thread: d.ID, Namespace: &namespace, Seq: entry.Seq, Data: entry.Data}
			if err := out.write(describe(record, entry)); err != nil {
				return err
			}
		}
	}
	return out.write(line{Type: typeThreadEnd, Thread: d.ID})
}
