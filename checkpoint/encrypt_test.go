package checkpoint_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/checkpointtest"
	"github.com/deepstep-go/deepstep/internal/journal/header"
)

func encrypt(t *testing.T, saver checkpoint.Saver, key byte) checkpoint.Saver {
	encrypted, err := checkpoint.Encrypt(saver, bytes.Repeat([]byte{key}, checkpoint.KeySize))
	require.NoError(t, err)
	return encrypted
}

func put(t *testing.T, saver checkpoint.Saver, thread, namespace string, seq int64, data []byte) {
	lease, err := saver.Acquire(t.Context(), thread)
	require.NoError(t, err)
	edit := checkpoint.Edit{Namespace: namespace, From: 1, Records: []checkpoint.Record{{Seq: seq, Data: data}}}
	require.NoError(t, lease.Commit(t.Context(), checkpoint.Batch{Edits: []checkpoint.Edit{edit}}))
	require.NoError(t, lease.Release(t.Context(), checkpoint.Idle))
}

func get(t *testing.T, saver checkpoint.Saver) []byte {
	log, err := saver.Read(t.Context(), "t", "", checkpoint.Span{})
	require.NoError(t, err)
	return log.Records[0].Data
}

func TestEncrypted(t *testing.T) {
	checkpointtest.Run(t, func(t *testing.T) checkpoint.Saver { return encrypt(t, checkpoint.NewMemory(), 1) })
}

func TestEncryptHidesRecordsAndKey(t *testing.T) {
	raw := checkpoint.NewMemory()
	saver := encrypt(t, raw, 1)
	put(t, saver, "t", "", 1, []byte("secret"))
	first := get(t, raw)
	assert.NotContains(t, string(first), "secret")
	assert.Len(t, first, len("secret")+37)
	put(t, saver, "t", "", 1, []byte("secret"))
	assert.NotEqual(t, first, get(t, raw))
	assert.Equal(t, "encrypted *checkpoint.Memory", fmt.Sprintf("%+v", saver))

	_, err := checkpoint.Encrypt(raw, []byte("password"))
	assert.ErrorContains(t, err, "exactly 32")
}

func TestEncryptedFormatIsStable(t *testing.T) {
	stored, err := hex.DecodeString("682b544b55c17e2b03119836d57a925e863c0a095b13408115e478f9e3db11be3d80fedd09d342d05564cd")
	require.NoError(t, err)
	raw := checkpoint.NewMemory()
	put(t, raw, "t", "", 1, stored)
	assert.Equal(t, "secret", string(get(t, encrypt(t, raw, 1))))
}

func TestEncryptedRecordOpensOnlyInItsPlace(t *testing.T) {
	raw := checkpoint.NewMemory()
	saver := encrypt(t, raw, 1)
	put(t, saver, "t", "", 1, []byte("secret"))
	sealed := get(t, raw)
	altered := slices.Clone(sealed)
	altered[len(altered)-1]++

	for _, to := range []struct {
		thread, namespace string
		seq               int64
		data              []byte
	}{{"other", "", 1, sealed}, {"t", "child", 1, sealed}, {"t", "", 2, sealed}, {"t", "", 1, altered}, {"t", "", 1, sealed[:12]}} {
		data := slices.Clone(to.data)
		header.For(to.thread, to.namespace).Seal(to.seq, data) // anyone can mend the checksum
		put(t, raw, to.thread, to.namespace, to.seq, data)
		_, err := saver.Read(t.Context(), to.thread, to.namespace, checkpoint.Span{})
		assert.ErrorAs(t, err, new(*checkpoint.DamagedError))
	}
	put(t, saver, "t", "", 1, []byte("a damaged thread can be acquired"))
}

func TestWrongKeyCannotWrite(t *testing.T) {
	raw := checkpoint.NewMemory()
	put(t, encrypt(t, raw, 1), "t", "", 1, []byte("secret"))
	_, err := encrypt(t, raw, 2).Acquire(t.Context(), "t")
	require.ErrorIs(t, err, checkpoint.ErrWrongKey)
	put(t, encrypt(t, raw, 1), "t", "", 1, []byte("the lease was given back"))
}
