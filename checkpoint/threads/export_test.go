package threads_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/state"
)

var update = flag.Bool("update", false, "rewrite testdata/v1.jsonl, which is right only for a new format")

// golden returns an export of a paused review, as version 1 wrote it.
func golden(t require.TestingT) []byte {
	file, err := os.ReadFile("testdata/v1.jsonl")
	require.NoError(t, err)
	return bytes.ReplaceAll(file, []byte("\r\n"), []byte("\n"))
}

func TestVersion1StillResumes(t *testing.T) {
	if *update {
		saver := checkpoint.NewMemory()
		pause(t, saver, "t")
		require.NoError(t, os.WriteFile("testdata/v1.jsonl", export(t, saver), 0o644))
	}
	saver := imported(t, golden(t))
	assert.Equal(t, string(golden(t)), string(export(t, saver)))
	thread, err := saver.Thread(ctx, "t")
	require.NoError(t, err)
	assert.Equal(t, checkpoint.Interrupted, thread.Status)
	assert.Equal(t, map[string]any{"user": "ada"}, thread.Metadata)
	finish(t, saver, "t")
}

func TestRoundTripKeepsMetadataAndTimes(t *testing.T) {
	saver := checkpoint.NewMemory()
	lease, err := saver.Acquire(ctx, "no <records> é")
	require.NoError(t, err)
	require.NoError(t, lease.Commit(ctx, checkpoint.Batch{Metadata: map[string]any{"big": int64(1<<53 + 1), "sum": "x", "list": []any{nil, 0.1}}}))
	require.NoError(t, lease.Release(ctx, checkpoint.Failed))

	want, err := saver.Threads(ctx, checkpoint.Query{})
	require.NoError(t, err)
	got, err := imported(t, export(t, saver)).Threads(ctx, checkpoint.Query{})
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestImportAcceptsWhatEditorsDo(t *testing.T) {
	file := string(golden(t))
	for name, variant := range map[string]string{
		"CRLF":            strings.ReplaceAll(file, "\n", "\r\n"),
		"byte order mark": "\ufeff" + file,
		"blank lines":     "\n" + strings.ReplaceAll(file, "\n", " \n\t\n"),
		"no last newline": strings.TrimSpace(file),
	} {
		assert.Equal(t, file, string(export(t, imported(t, []byte(variant)))), name)
	}
}

func TestImportNeverOverwrites(t *testing.T) {
	source, target := checkpoint.NewMemory(), checkpoint.NewMemory()
	for _, id := range []string{"a", "b", "c"} {
		pause(t, source, id)
	}
	pause(t, target, "b")
	own := export(t, target)

	joined := slices.Concat(export(t, source, "b", "a", "a"), export(t, checkpoint.NewMemory()), export(t, source, "c"))
	ids, err := threads.Import(ctx, target, bytes.NewReader(joined))
	require.ErrorIs(t, err, threads.ErrExists)
	assert.ErrorContains(t, err, `"b"`)
	assert.Equal(t, []string{"a", "c"}, ids)
	assert.Equal(t, own, export(t, target, "b"))
	assert.Equal(t, export(t, source, "a", "c"), export(t, target, "a", "c"))
}

func TestImportRefusesDamage(t *testing.T) {
	source := checkpoint.NewMemory()
	pause(t, source, "a")
	pause(t, source, "b")
	lines := slices.Collect(strings.Lines(string(export(t, source))))

	// refused checks that the import stops at lines[at], with the threads that end before it.
	refused := func(at int, damaged ...string) {
		t.Helper()
		var whole []string
		for _, id := range []string{"a", "b"} {
			if strings.Contains(strings.Join(lines[:at], ""), `"thread_end","thread_id":"`+id) {
				whole = append(whole, id)
			}
		}
		saver := checkpoint.NewMemory()
		ids, err := threads.Import(ctx, saver, strings.NewReader(strings.Join(slices.Concat(lines[:at], damaged), "")))
		require.ErrorContains(t, err, fmt.Sprintf("line %d:", at+1))
		require.Equal(t, whole, ids)
		stored, err := saver.Threads(ctx, checkpoint.Query{})
		require.NoError(t, err)
		require.Len(t, stored, len(whole))
	}
	for at, line := range lines {
		rest := lines[at+1:]
		refused(at)
		refused(at, line[:len(line)/2])
		refused(at, rest...)
		for i := 0; i < len(line)-1; i += 97 {
			altered := []byte(line)
			altered[i] ^= 1
			refused(at, append([]string{string(altered)}, rest...)...)
		}
	}
}

func TestImportExplainsOtherInput(t *testing.T) {
	for want, input := range map[string]io.Reader{
		"the file is empty":    strings.NewReader("\n"),
		"not the header":       strings.NewReader(`{"a":1}`),
		"upgrade Deepstep":     strings.NewReader(`{"type":"header","format":"deepstep-threads","version":2}`),
		assert.AnError.Error(): io.MultiReader(bytes.NewReader(golden(t)[:500]), iotest.ErrReader(assert.AnError)),
	} {
		_, err := threads.Import(ctx, checkpoint.NewMemory(), input)
		assert.ErrorContains(t, err, want)
	}
}

func TestEncryptedUpkeep(t *testing.T) {
	encrypt := func(saver checkpoint.Saver, key string) checkpoint.Saver {
		encrypted, err := checkpoint.Encrypt(saver, bytes.Repeat([]byte(key), checkpoint.KeySize))
		require.NoError(t, err)
		return encrypted
	}
	raw, plain := checkpoint.NewMemory(), imported(t, golden(t))
	saver := encrypt(raw, "a")
	_, err := threads.Import(ctx, saver, bytes.NewReader(golden(t)))
	require.NoError(t, err)

	for want, other := range map[error]checkpoint.Saver{
		checkpoint.ErrMissingKey:   raw,
		checkpoint.ErrWrongKey:     encrypt(raw, "b"),
		checkpoint.ErrNotEncrypted: encrypt(plain, "a"),
	} {
		for name, err := range useAll(t, other, "t") {
			require.ErrorIs(t, err, want, name)
			assert.ErrorContains(t, err, `"t"`, name)
			assert.NotContains(t, err.Error(), "damaged", name)
		}
	}
	assert.Equal(t, golden(t), export(t, plain))
	assert.Equal(t, golden(t), export(t, saver))
	prune(t, saver, threads.Keep{Last: 1})
	finish(t, saver, "t")
	require.NoError(t, threads.Delete(ctx, raw, "t"), "a thread whose key is lost can be deleted")
}

// useAll tries everything that reads a review, and returns the errors by name.
func useAll(t require.TestingT, saver checkpoint.Saver, id string) map[string]error {
	app, errs := review(t, saver), map[string]error{}
	_, errs["state"] = app.State(ctx, id, graph.Subgraphs())
	_, errs["history"] = collect(app.History(ctx, id))
	_, errs["views"] = collect(threads.History(ctx, saver, state.Ref{Thread: id}))
	errs["export"] = threads.Export(ctx, saver, io.Discard, id)
	_, errs["prune"] = threads.Prune(ctx, saver, id, threads.Keep{Last: 2})
	_, errs["resume"] = app.Resume(ctx, id, graph.Answer("yes"))
	return errs
}
