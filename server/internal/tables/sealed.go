package tables

import (
	"context"
	"crypto/cipher"
	"fmt"
	"strconv"

	"github.com/deepstep-go/deepstep/checkpoint"
)

// The first byte of stored data.
const (
	tagPlain     = 1
	tagEncrypted = 2
)

// encrypter is a saver that checkpoint.Encrypt made.
type encrypter interface {
	ServerCipher(label string) (cipher.AEAD, error)
}

// Seal returns tables whose data is as secret as saver's: encrypted with its key if
// it has one, and otherwise plain.
func Seal(plain Tables, saver checkpoint.Saver) Tables {
	keys, _ := saver.(encrypter)
	return sealed{Tables: plain, sealer: sealer{keys}}
}

// sealer derives a key for each label, which binds data to its row or thread.
type sealer struct{ keys encrypter }

func (s sealer) seal(label, place string, data []byte) ([]byte, error) {
	if s.keys == nil {
		return append([]byte{tagPlain}, data...), nil
	}
	aead, err := s.keys.ServerCipher(label)
	if err != nil {
		return nil, err
	}
	return aead.Seal([]byte{tagEncrypted}, nil, data, []byte(place)), nil
}

func (s sealer) open(label, place string, data []byte) ([]byte, error) {
	reason := checkpoint.ErrWrongKey
	switch encrypted := len(data) > 0 && data[0] == tagEncrypted; {
	case !encrypted && s.keys == nil:
		return data[min(1, len(data)):], nil
	case !encrypted:
		reason = checkpoint.ErrNotEncrypted
	case s.keys == nil:
		reason = checkpoint.ErrMissingKey
	default:
		aead, err := s.keys.ServerCipher(label)
		if err != nil {
			return nil, err
		}
		if plain, err := aead.Open(nil, nil, data[1:], []byte(place)); err == nil {
			return plain, nil
		}
	}
	return nil, fmt.Errorf("cannot read the server's %q: %w", label, reason)
}

func (s sealer) openRow(row Row, err error) (Row, error) {
	if err == nil {
		row.Data, err = s.open(row.Kind+" "+row.ID, "", row.Data)
	}
	return row, err
}

type sealed struct {
	Tables
	sealer
}

func (s sealed) Get(ctx context.Context, kind, id string) (Row, error) {
	return s.openRow(s.Tables.Get(ctx, kind, id))
}

func (s sealed) List(ctx context.Context, q Query) ([]Row, error) {
	rows, err := s.Tables.List(ctx, q)
	for i := 0; i < len(rows) && err == nil; i++ {
		rows[i], err = s.openRow(rows[i], nil)
	}
	return rows, err
}

func (s sealed) Batches(ctx context.Context, thread string, after int64, limit int) ([]Batch, error) {
	batches, err := s.Tables.Batches(ctx, thread, after, limit)
	for i := 0; i < len(batches) && err == nil; i++ {
		batches[i].Data, err = s.open("events "+thread, strconv.FormatInt(batches[i].Last, 10), batches[i].Data)
	}
	return batches, err
}

func (s sealed) Change(ctx context.Context, lock string, fn func(Tx) error) error {
	return s.Tables.Change(ctx, lock, func(tx Tx) error { return fn(sealedTx{tx, s.sealer}) })
}

type sealedTx struct {
	Tx
	sealer
}

func (s sealedTx) Get(kind, id string) (Row, error) { return s.openRow(s.Tx.Get(kind, id)) }

func (s sealedTx) Put(row Row) (err error) {
	if row.Data, err = s.seal(row.Kind+" "+row.ID, "", row.Data); err != nil {
		return err
	}
	return s.Tx.Put(row)
}

func (s sealedTx) Append(thread string, batch Batch) (err error) {
	if batch.Data, err = s.seal("events "+thread, strconv.FormatInt(batch.Last, 10), batch.Data); err != nil {
		return err
	}
	return s.Tx.Append(thread, batch)
}
