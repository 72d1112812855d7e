package threads

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/internal/jsonvalue"
)

// ErrExists reports a thread that Import left out because the saver has one with its id.
var ErrExists = errors.New("a thread with that id exists: delete it first, or import into another database")

// Import stores the threads of an export, or of several joined end to end, and returns
// their ids. Each thread is checked, and then stored whole or not at all.
//
// It never overwrites: a thread that exists is left out, the others are imported, and
// the error matches ErrExists. At a line that is altered or missing it stops, with an
// error that names the line; the threads that ended before it stay imported.
func Import(ctx context.Context, saver checkpoint.Saver, r io.Reader) ([]string, error) {
	im := importer{saver: saver, in: newLineReader(r)}
	if err := im.run(ctx); err != nil {
		im.skipped = append(im.skipped, fmt.Errorf("import stopped at line %d: %w", im.in.number, err))
	}
	return im.imported, errors.Join(im.skipped...)
}

type importer struct {
	saver    checkpoint.Saver
	in       *lineReader
	imported []string
	skipped  []error
}

var errMisplaced = errors.New("it does not belong here: export again")

func (im *importer) run(ctx context.Context) error {
	for first := true; ; first = false {
		switch err := im.in.next(); {
		case errors.Is(err, io.EOF) && first:
			return errors.New("the file is empty: give one that an export wrote")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		if err := im.checkHeader(); err != nil {
			return err
		}
		if err := im.threads(ctx); err != nil {
			return err
		}
	}
}

// checkHeader looks at the version before the sum, which a later one may compute anew.
func (im *importer) checkHeader() error {
	var header line
	if json.Unmarshal(im.in.text, &header) != nil || header.Type != typeHeader || header.Format != exportFormat {
		return errors.New("it is not the header of a Deepstep export: give the whole file as it was written, uncompressed and in UTF-8")
	}
	if header.Version > exportVersion {
		return fmt.Errorf("the export has version %d and this program reads up to %d: upgrade Deepstep", header.Version, exportVersion)
	}
	im.in.sum = ""
	return im.in.check()
}

// read returns the next line of an export that has not ended.
func (im *importer) read(ctx context.Context) (l line, err error) {
	if err := ctx.Err(); err != nil {
		return l, err
	}
	if err = im.in.next(); errors.Is(err, io.EOF) {
		return l, errors.New("the file ends before the export does: use a complete copy, or export again")
	}
	if err == nil {
		err = im.in.check()
	}
	if err == nil {
		err = json.Unmarshal(im.in.text, &l)
	}
	return l, err
}

// threads imports all that lies between a header and its end.
func (im *importer) threads(ctx context.Context) error {
	for {
		thread, err := im.read(ctx)
		switch {
		case err != nil || thread.Type == typeEnd:
			return err
		case thread.Type != typeThread:
			return errMisplaced
		}
		if err := im.thread(ctx, thread); errors.Is(err, ErrExists) {
			im.skipped = append(im.skipped, err)
		} else if err != nil {
			return err
		}
	}
}

func (im *importer) thread(ctx context.Context, thread line) (err error) {
	id, batch := thread.Thread, checkpoint.Batch{Metadata: thread.Metadata, Created: thread.Created, Updated: thread.Updated}
	defer func() {
		if err != nil {
			err = fmt.Errorf("thread %q was not imported: %w", id, err)
		}
	}()
	switch thread.Status {
	case checkpoint.Idle, checkpoint.Interrupted, checkpoint.Failed, checkpoint.Stopped:
	default:
		return fmt.Errorf("its status %q is unknown: export again", thread.Status)
	}
	if batch.Edits, err = im.records(ctx, id); err != nil {
		return err
	}
	if err := rehearse(ctx, id, batch); err != nil {
		return err
	}
	return hold(ctx, im.saver, id, thread.Status, func(lease checkpoint.Lease) error {
		_, err := im.saver.Thread(ctx, id)
		if err == nil {
			return ErrExists
		}
		if _, unknown := errors.AsType[*checkpoint.NotFoundError](err); !unknown {
			return err
		}
		if err := lease.Commit(ctx, batch); err != nil {
			return err
		}
		im.imported = append(im.imported, id)
		return nil
	})
}

// records reads up to the end of a thread, and returns one edit for each log.
func (im *importer) records(ctx context.Context, id string) (edits []checkpoint.Edit, _ error) {
	for size := int64(0); size <= maxThread; {
		l, err := im.read(ctx)
		switch {
		case err != nil:
			return nil, err
		case l.Type == typeThreadEnd && l.Thread == id:
			return edits, nil
		case l.Namespace == nil || l.Thread != id:
			return nil, errMisplaced
		}
		if n := len(edits); n == 0 || edits[n-1].Namespace < *l.Namespace {
			edits = append(edits, checkpoint.Edit{Namespace: *l.Namespace, From: 1})
		}
		edit := &edits[len(edits)-1]
		if edit.Namespace != *l.Namespace {
			return nil, errMisplaced
		}
		edit.Records = append(edit.Records, checkpoint.Record{Seq: l.Seq, Data: l.Data})
		size += int64(len(l.Data))
	}
	return nil, tooLarge(id)
}

// rehearse commits a thread to memory, makes sure that all of it can be read back,
// and fills in the base of each edit.
func rehearse(ctx context.Context, id string, batch checkpoint.Batch) error {
	stage := checkpoint.NewMemory()
	err := hold(ctx, stage, id, "", func(lease checkpoint.Lease) error { return lease.Commit(ctx, batch) })
	reader := journal.Reader{Saver: stage, Thread: id}
	for i := 0; err == nil && i < len(batch.Edits); i++ {
		_, batch.Edits[i].Base, err = reader.Dump(ctx, batch.Edits[i].Namespace)
	}
	if damage, ok := errors.AsType[*checkpoint.DamagedError](err); ok {
		// Its own message would advise deleting a thread that was never stored.
		return fmt.Errorf("its records in namespace %q do not fit together (%w): export again", damage.Namespace, damage.Err)
	}
	return err
}

// metadata decodes as a saver's does, so that large integers stay exact.
type metadata map[string]any

func (m *metadata) UnmarshalJSON(data []byte) (err error) {
	*m, err = jsonvalue.DecodeObject(data)
	return err
}
