package sqlite

import (
	"context"
	"errors"

	"github.com/deepstep-go/deepstep/internal/sqlitefile"
)

// A thread's row names its first log and each log names the next, in order of
// name. So one look at its neighbour proves that a log is absent and not lost,
// however many logs the thread has.

// link is the place in the chain that leads to a name.
type link struct {
	from any // the id of the log before it, or nil for the thread's row
	to   any // the name that follows, or nil at the end
}

// linkTo returns the link before a name, whether or not a log has that name.
func (t thread) linkTo(namespace string) (link, error) {
	first, err := t.Get(`SELECT first_log FROM threads WHERE id = ?`, t.id)
	if err != nil {
		return link{}, err
	}
	if first == nil {
		return link{}, t.checkUnknown()
	}
	before, err := t.Get(`
		SELECT id, next_log FROM logs WHERE thread = ? AND namespace < ?
		ORDER BY namespace DESC LIMIT 1`, t.id, namespace)
	if before == nil {
		return link{to: first[0]}, err
	}
	return link{from: before[0], to: before[1]}, nil
}

// gapFor is linkTo for a name that has no row. It fails if it should have one.
func (t thread) gapFor(namespace string) (link, error) {
	l, err := t.linkTo(namespace)
	if next, ok := l.to.(string); ok && next <= namespace {
		return link{}, t.lost(next)
	}
	return l, err
}

func (t thread) lost(namespace string) error {
	return t.damaged(namespace, errors.New("a row in table logs is missing"))
}

func (t thread) setLink(l link) error {
	if l.from != nil {
		return t.Exec(`UPDATE logs SET next_log = ? WHERE id = ?`, l.to, l.from)
	}
	n, err := t.Change(`UPDATE threads SET first_log = ? WHERE id = ?`, l.to, t.id)
	if err == nil && n == 0 {
		return t.missing()
	}
	return err
}

// addLog adds an empty log and returns its id.
func (t thread) addLog(namespace string) (int64, error) {
	gap, err := t.gapFor(namespace)
	if err != nil {
		return 0, err
	}
	// Both tables count: a new log must not inherit the records of a lost one.
	unused, err := t.Get(`SELECT 1 + max(
		coalesce((SELECT max(id) FROM logs), 0),
		coalesce((SELECT max(key) FROM records) >> 28, 0))`)
	if err != nil {
		return 0, err
	}
	log := unused.Int(0)
	if err := t.Exec(`INSERT INTO logs (id, thread, namespace, base, last, next_log) VALUES (?, ?, ?, 0, 0, ?)`,
		log, t.id, namespace, gap.to); err != nil {
		return 0, err
	}
	return log, t.setLink(link{from: gap.from, to: namespace})
}

// removeLog removes an empty log.
func (t thread) removeLog(log int64, namespace string) error {
	l, err := t.linkTo(namespace)
	if err != nil {
		return err
	}
	if next, _ := l.to.(string); next != namespace {
		return t.lost(next) // mending the chain here would hide the loss
	}
	own, err := t.Get(`SELECT next_log FROM logs WHERE id = ?`, log)
	if err != nil {
		return err
	}
	if err := t.setLink(link{from: l.from, to: own[0]}); err != nil {
		return err
	}
	return t.Exec(`DELETE FROM logs WHERE id = ?`, log)
}

// Namespaces implements checkpoint.Saver.
func (db *DB) Namespaces(ctx context.Context, id string) ([]string, error) {
	var names []string
	err := db.file.Read(ctx, func(c *sqlitefile.Conn) (err error) {
		names, err = thread{c, id}.namespaces()
		return err
	})
	return names, err
}

// namespaces walks the whole chain.
func (t thread) namespaces() ([]string, error) {
	start, err := t.linkTo("")
	if err != nil {
		return nil, err
	}
	var names []string
	next, more := start.to.(string)
	for row, err := range t.Query(`SELECT namespace, next_log FROM logs WHERE thread = ? ORDER BY namespace`, t.id) {
		if err != nil {
			return nil, err
		}
		if !more || row.Text(0) != next {
			return nil, t.lost(next)
		}
		names = append(names, next)
		next, more = row[1].(string)
	}
	if more {
		return nil, t.lost(next)
	}
	return names, nil
}
