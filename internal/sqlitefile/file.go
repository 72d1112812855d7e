// Package sqlitefile is the SQLite file under the saver and the store: its
// format, its one writer and its readers.
package sqlitefile

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
)

// File is an open database. It is safe for concurrent use.
type File struct {
	path    string // absolute, with links resolved
	timeout time.Duration
	reading string // the URI parameters that say how a reader opens the file
	writer  writer
	readers chan struct{} // holds a token for each read under way

	mu     sync.Mutex
	idle   []*Conn // connections for reading, the warmest last
	closed bool
	calls  sync.WaitGroup
}

// Handle lets a public type carry a File that only this module can reach.
type Handle struct{ f *File }

// Handle returns a handle on f, to be embedded.
func (f *File) Handle() Handle { return Handle{f} }

func (h Handle) file() *File { return h.f }

// Of returns the File of a value that embeds a Handle.
func Of(owner interface{ file() *File }) *File { return owner.file() }

func newFile(path string, timeout time.Duration, conn *Conn) *File {
	return &File{
		path:    path,
		timeout: timeout,
		reading: readWrite,
		writer:  writer{conn: conn, path: path, timeout: timeout},
		readers: make(chan struct{}, max(4, runtime.GOMAXPROCS(0))),
	}
}

// Write runs fn in a transaction, which concurrent calls may share, and returns
// once that is durable. If fn fails, none of its changes are kept and the other
// calls go on. To allow that, fn may run more than once, on any goroutine.
// Cancelling ctx ends the wait for the transaction, never the transaction.
func (f *File) Write(ctx context.Context, fn func(*Conn) error) error {
	if err := f.enter(ctx); err != nil {
		return err
	}
	defer f.calls.Done()
	if f.reading != readWrite {
		return fmt.Errorf("database %q was opened read-only: open it without that option to change it", f.path)
	}
	return f.explain(f.writer.write(ctx, fn))
}

// Read runs fn on a snapshot of the database. It does not wait for writers.
func (f *File) Read(ctx context.Context, fn func(*Conn) error) error {
	if err := f.enter(ctx); err != nil {
		return err
	}
	defer f.calls.Done()
	select {
	case f.readers <- struct{}{}:
		defer func() { <-f.readers }()
	case <-ctx.Done():
		return ctx.Err()
	}

	c, err := f.reader()
	if err != nil {
		return f.explain(err)
	}
	if err = c.Exec("BEGIN"); err == nil {
		err = fn(c)
	}
	if c.Exec("ROLLBACK") != nil {
		_ = c.close() // its state is unknown, and the next read can open another
		return f.explain(err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.idle = append(f.idle, c)
	return f.explain(err)
}

// reader returns an idle connection, or else a new one.
func (f *File) reader() (*Conn, error) {
	f.mu.Lock()
	if n := len(f.idle); n > 0 {
		defer f.mu.Unlock()
		c := f.idle[n-1]
		f.idle = f.idle[:n-1]
		return c, nil
	}
	f.mu.Unlock()
	// A small cache keeps the inner pages and recycles the rest, which beats
	// allocating for every page of a long log that is read once.
	return connect(f.path, f.reading+"&_query_only=1&_cache_size=-512", f.timeout)
}

// enter admits a call, which must end with f.calls.Done.
func (f *File) enter(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return problem(ErrClosed, "database %q is closed: close it only after its last use", f.path)
	}
	f.calls.Add(1)
	return nil
}

// Close waits for the calls under way and closes the file. Closing it again
// does nothing.
func (f *File) Close() error {
	f.mu.Lock()
	closed := f.closed
	f.closed = true
	f.mu.Unlock()
	if closed {
		return nil
	}
	f.calls.Wait()
	var err error
	for _, c := range append(f.idle, f.writer.conn) {
		err = errors.Join(err, c.close())
	}
	return f.explain(err)
}

func (f *File) explain(err error) error { return explain(err, f.path, f.timeout) }
