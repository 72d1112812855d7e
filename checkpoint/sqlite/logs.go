package sqlite

import (
	"cmp"
	"context"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/sqlitefile"
)

// key places a record in table records. A log is one run of keys, so it needs
// no index and is read in one sweep.
func key(log, seq int64) int64 { return log<<28 | seq }

// Read implements checkpoint.Saver.
func (db *DB) Read(ctx context.Context, id, namespace string, span checkpoint.Span) (checkpoint.Log, error) {
	var log checkpoint.Log
	err := db.file.Read(ctx, func(c *sqlitefile.Conn) (err error) {
		log, err = thread{c, id}.read(namespace, span)
		return err
	})
	return log, err
}

func (t thread) read(namespace string, span checkpoint.Span) (checkpoint.Log, error) {
	head, err := t.Get(`
		SELECT id, base, last, EXISTS (SELECT 1 FROM threads WHERE id = ?1)
		FROM logs WHERE thread = ?1 AND namespace = ?2`, t.id, namespace)
	switch {
	case err != nil:
		return checkpoint.Log{}, err
	case head == nil:
		_, err := t.gapFor(namespace)
		return checkpoint.Log{}, err
	case !head.Bool(3):
		return checkpoint.Log{}, t.missing()
	}

	id, log := head.Int(0), checkpoint.Log{Base: head.Int(1), Last: head.Int(2)}
	from := max(cmp.Or(span.From, log.Base), 1)
	to := min(cmp.Or(span.To, checkpoint.MaxSeq), checkpoint.MaxSeq)
	if from > to {
		return log, nil
	}
	for row, err := range t.Query(`SELECT key, data FROM records WHERE key BETWEEN ? AND ?`, key(id, from), key(id, to)) {
		if err != nil {
			return checkpoint.Log{}, err
		}
		log.Records = append(log.Records, checkpoint.Record{Seq: row.Int(0) & checkpoint.MaxSeq, Data: row.Bytes(1)})
	}
	return log, nil
}

func (t thread) edit(edit checkpoint.Edit) error {
	head, err := t.Get(`SELECT id, last FROM logs WHERE thread = ? AND namespace = ?`, t.id, edit.Namespace)
	if err != nil {
		return err
	}
	var log int64
	if head == nil {
		log, err = t.addLog(edit.Namespace)
	} else if log = head.Int(0); edit.From <= head.Int(1) {
		err = t.truncate(log, edit.From)
	}
	if err != nil {
		return err
	}
	if len(edit.Records) == 0 {
		return t.removeLog(log, edit.Namespace)
	}
	for _, r := range edit.Records {
		if err := t.Exec(`INSERT INTO records (key, data) VALUES (?, ?)`, key(log, r.Seq), r.Data); err != nil {
			return err
		}
	}
	return t.Exec(`UPDATE logs SET base = ?, last = ? WHERE id = ?`, edit.Base, edit.Records[len(edit.Records)-1].Seq, log)
}

// truncate drops a log's records numbered from or higher.
func (t thread) truncate(log, from int64) error {
	return t.Exec(`DELETE FROM records WHERE key BETWEEN ? AND ?`, key(log, from), key(log, checkpoint.MaxSeq))
}
