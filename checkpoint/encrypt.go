package checkpoint

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/internal/journal/header"
)

// Reasons why an intact thread cannot be opened, to match with errors.Is.
var (
	// ErrMissingKey means that an encrypted thread was read without Encrypt.
	ErrMissingKey = errors.New("it is encrypted and no key was given: open it with its key")
	// ErrWrongKey means that the thread was encrypted with another key.
	ErrWrongKey = errors.New("it is encrypted with another key: open it with the key that wrote it")
	// ErrNotEncrypted means that a plain thread was opened through Encrypt.
	ErrNotEncrypted = errors.New("it is not encrypted but a key was given: open it without one, or export it and import it with the key")
)

// KeySize is the length in bytes of a key for Encrypt.
const KeySize = 32

// Encrypt returns a Saver that keeps its records in saver, encrypted with
// AES-256-GCM. The key is KeySize random bytes, not a password. A record opens only
// in its own thread, namespace and place.
//
// Thread ids, status, times and metadata stay in the clear, so that threads can be
// listed. So do namespaces, which hold node names, and the number and size of
// records. Encryption takes 37 bytes of each record's MaxRecordSize.
func Encrypt(saver Saver, key []byte) (Saver, error) {
	if len(key) != KeySize {
		return nil, fmt.Errorf("the encryption key has %d bytes: give exactly %d random ones", len(key), KeySize)
	}
	id, err := hkdf.Expand(sha256.New, key, "deepstep key id", 4)
	if err != nil {
		return nil, err
	}
	return &encrypted{Saver: saver, key: slices.Clone(key), keyID: binary.BigEndian.Uint32(id)}, nil
}

type encrypted struct {
	Saver
	key []byte
	// keyID is in each record's header, to tell a wrong key from damage.
	keyID uint32
}

// String keeps the key out of logs.
func (e *encrypted) String() string { return fmt.Sprintf("encrypted %T", e.Saver) }

func (e *encrypted) Read(ctx context.Context, thread, namespace string, span Span) (Log, error) {
	log, err := e.Saver.Read(ctx, thread, namespace, span)
	if err != nil || len(log.Records) == 0 {
		return log, err
	}
	c, err := e.cipherFor(thread)
	if err != nil {
		return Log{}, err
	}
	plain := make([]Record, len(log.Records))
	for i, record := range log.Records {
		if plain[i], err = c.open(namespace, record); err != nil {
			return Log{}, err
		}
	}
	log.Records = plain
	return log, nil
}

func (e *encrypted) Acquire(ctx context.Context, thread string) (Lease, error) {
	c, err := e.cipherFor(thread)
	if err != nil {
		return nil, err
	}
	lease, err := e.Saver.Acquire(ctx, thread)
	if err != nil {
		return nil, err
	}
	if err := e.checkKey(ctx, thread); err != nil {
		return nil, errors.Join(err, lease.Release(ctx, ""))
	}
	return &encryptedLease{Lease: lease, cipher: c}, nil
}

// checkKey tries the thread's newest record, so that no thread is written under two
// keys. A damaged thread passes, since it must be acquired to be deleted.
func (e *encrypted) checkKey(ctx context.Context, thread string) error {
	log, err := e.Saver.Read(ctx, thread, "", Span{From: MaxSeq})
	if err == nil && log.Last != 0 {
		_, err = e.Read(ctx, thread, "", Span{From: log.Last})
	}
	if _, damaged := errors.AsType[*DamagedError](err); damaged {
		return nil
	}
	return err
}

type encryptedLease struct {
	Lease
	cipher threadCipher
}

func (l *encryptedLease) Commit(ctx context.Context, batch Batch) error {
	if err := batch.Validate(); err != nil {
		return err
	}
	batch.Edits = slices.Clone(batch.Edits)
	for i := range batch.Edits {
		edit := &batch.Edits[i]
		sealed := make([]Record, len(edit.Records))
		for j, record := range edit.Records {
			sealed[j] = l.cipher.seal(edit.Namespace, record)
		}
		edit.Records = sealed
	}
	return l.Lease.Commit(ctx, batch)
}

// threadCipher encrypts under a key derived for one thread. That binds records to
// the thread, and makes the limit of 2^32 random nonces apply to each thread alone.
type threadCipher struct {
	aead   cipher.AEAD
	thread string
	keyID  uint32
}

func (e *encrypted) cipherFor(thread string) (threadCipher, error) {
	aead, err := e.derive("deepstep thread " + thread)
	return threadCipher{aead: aead, thread: thread, keyID: e.keyID}, err
}

// ServerCipher lets the server encrypt what it keeps beside the threads.
func (e *encrypted) ServerCipher(label string) (cipher.AEAD, error) {
	return e.derive("deepstep server " + label)
}

func (e *encrypted) derive(info string) (cipher.AEAD, error) {
	key, err := hkdf.Expand(sha256.New, e.key, info, KeySize)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// place is the data that a record is authenticated with.
func place(namespace string, seq int64) []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(seq)), namespace...)
}

func (c threadCipher) seal(namespace string, plain Record) Record {
	data := make([]byte, 0, header.Size+len(plain.Data)+c.aead.Overhead())
	data = c.aead.Seal(header.Append(data, header.Encrypted, c.keyID), nil, plain.Data, place(namespace, plain.Seq))
	header.For(c.thread, namespace).Seal(plain.Seq, data)
	return Record{Seq: plain.Seq, Data: data}
}

func (c threadCipher) open(namespace string, sealed Record) (Record, error) {
	h, intact := header.For(c.thread, namespace).Open(sealed.Seq, sealed.Data)
	switch {
	case !intact:
		return Record{}, &DamagedError{Thread: c.thread, Namespace: namespace, Err: fmt.Errorf("record %d fails its checksum", sealed.Seq)}
	case h.Tag != header.Encrypted:
		return Record{}, fmt.Errorf("cannot read thread %q: %w", c.thread, ErrNotEncrypted)
	case h.Word != c.keyID:
		return Record{}, fmt.Errorf("cannot read thread %q: %w", c.thread, ErrWrongKey)
	}
	data, err := c.aead.Open(nil, nil, sealed.Data[header.Size:], place(namespace, sealed.Seq))
	if err != nil {
		return Record{}, &DamagedError{Thread: c.thread, Namespace: namespace, Err: fmt.Errorf("record %d was altered or moved", sealed.Seq)}
	}
	return Record{Seq: sealed.Seq, Data: data}, nil
}
