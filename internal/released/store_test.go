package released

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/store"
)

const (
	century = 100 * 365 * 24 * time.Hour
	skill   = "---\nname: survey\ndescription: Measures a tower.\n---\nCount the steps.\n"
)

var (
	epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	notes = []string{"users", "ada", "notes"}
)

// drinks is a scripted embedder, which counts two words.
type drinks struct{ *work }

func (d drinks) Embed(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		d.did(text)
		vectors = append(vectors, []float32{float32(strings.Count(text, "tea")), float32(strings.Count(text, "coffee"))})
	}
	return vectors, nil
}

// storeAt returns the store as it is some time after the epoch.
func storeAt(db database, after time.Duration, w *work) *store.Store {
	return db.store(store.Config{Embedder: drinks{w}, Index: []string{"texts"}, Clock: func() time.Time { return epoch.Add(after) }})
}

func storedFiles(t *testing.T, db database) backend.Backend {
	files, err := backend.Store(backend.StoreConfig{
		Store:     db.store(store.Config{}),
		Namespace: func(context.Context) ([]string, error) { return []string{"files", "ada@example.com"}, nil },
	})
	require.NoError(t, err)
	return files
}

func describeAgent(t *testing.T) *definition.Document {
	folder := filepath.Join(t.TempDir(), "skills", "survey")
	require.NoError(t, os.MkdirAll(folder, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "SKILL.md"), []byte(skill), 0o600))
	dir, err := backend.Dir(filepath.Join(folder, "..", ".."))
	require.NoError(t, err)
	defer dir.Close()
	config := agentConfig(nil, &work{}, "1")
	config.Backend, config.Skills, config.SubAgents = dir, []string{"/skills"}, nil
	document, err := deepagent.Describe(t.Context(), newAgent(t, config))
	require.NoError(t, err)
	return document
}

func writeStore(t *testing.T, db database, document *definition.Document) {
	put := func(after time.Duration, key, value string, opts ...store.Option) {
		require.NoError(t, storeAt(db, after, &work{}).Put(t.Context(), notes, key, json.RawMessage(value), opts...))
	}
	put(0, "both", `{}`)
	put(time.Second+1, "both", `{"texts": ["coffee", "tea tea tea coffee coffee coffee coffee"], "id": 9007199254740993}`)
	put(0, "lasting", `{"texts": ["tea"]}`, store.TTL(century))
	put(0, "plain ü", `{"texts": ["tea"], "stars": 5}`, store.Index())
	require.NoError(t, storedFiles(t, db).Write(t.Context(), "/photos/tower.png", []byte{0x89, 0xff, 0}))
	require.NoError(t, definition.Register(t.Context(), db.store(store.Config{}), document))
}

func checkStore(t *testing.T, f format, db database) {
	var w work
	ctx := t.Context()
	items, err := storeAt(db, century+time.Second, &w).Search(ctx, store.Query{Prefix: notes})
	require.NoError(t, err)
	assertHolds(t, `[{"key": "both"}, {"key": "plain ü"}]`, items)

	items, err = storeAt(db, time.Hour, &w).Search(ctx, store.Query{Prefix: notes[:2], Text: "tea"})
	require.NoError(t, err)
	assertHolds(t, `[
		{"key": "lasting", "namespace": ["users", "ada", "notes"], "value": {"texts": ["tea"]}, "expires_at": "2099-12-07T01:00:00Z"},
		{"key": "both", "value": {"texts": ["coffee", "tea tea tea coffee coffee coffee coffee"], "id": 9007199254740993},
		 "created_at": "2000-01-01T00:00:00Z", "updated_at": "2000-01-01T00:00:01.000000001Z"},
		{"key": "plain ü", "value": {"texts": ["tea"], "stars": 5}}
	]`, items)
	require.Len(t, items, 3)
	assert.InDeltaSlice(t, []float64{1, 0.6, 0}, []float64{items[0].Score, items[1].Score, items[2].Score}, 1e-6)
	assert.Equal(t, []string{"tea"}, w.sorted(), "only the query is embedded")

	file := backend.Download(ctx, storedFiles(t, db), "/photos/tower.png")[0]
	require.NoError(t, file.Err)
	assert.Equal(t, []byte{0x89, 0xff, 0}, file.Data)

	checkDefinition(t, f, db.store(store.Config{}))
}

func checkDefinition(t *testing.T, f format, s *store.Store) {
	want := string(f.read(t, definitionFile))
	parsed, err := definition.Parse([]byte(want))
	require.NoError(t, err)
	registered, err := definition.Lookup(t.Context(), s, parsed.Digest())
	require.NoError(t, err)
	assert.JSONEq(t, want, registered.String())

	agent := registered.Agent()
	assertHolds(t, want, agent)
	require.Len(t, agent.SubAgents, 1)
	sub, err := definition.Lookup(t.Context(), s, agent.SubAgents[0].Digest)
	require.NoError(t, err)
	assert.Equal(t, "general-purpose", sub.Agent().Name)
	require.Len(t, agent.Skills, 1)
	content, err := definition.LookupFile(t.Context(), s, agent.Skills[0].Files["/skills/survey/SKILL.md"])
	require.NoError(t, err)
	assert.Equal(t, skill, string(content))
}
