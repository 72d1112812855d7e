package definition_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/internal/outline"
	"github.com/deepstep-go/deepstep/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var skill = []byte("\x00not text\xff")

func sample() definition.Agent {
	return definition.Agent{
		Name: "desk", Prompt: "Be <brief>.", Model: definition.Model{Provider: "scripted", Name: "script", Window: 4096},
		Tools:      []definition.Tool{{Name: "a", Parameters: json.RawMessage(`{}`)}, {Name: "b", Parameters: json.RawMessage(`{}`)}, {Name: "c", Parameters: json.RawMessage(`{}`)}},
		Middleware: []definition.Middleware{{Name: "x"}, {Name: "y"}},
		Skills:     []definition.Source{{Path: "/skills", Files: map[string]string{"/skills/s": definition.Hash(skill)}}},
		SubAgents:  []definition.Agent{{Name: "writer", Prompt: "Write."}, {Name: "reader", Prompt: "Read."}},
	}
}

func document(t *testing.T, agent definition.Agent, exclude ...string) *definition.Document {
	t.Helper()
	d, err := definition.New(agent, [][]byte{skill}, exclude...)
	require.NoError(t, err)
	return d
}

func TestDigestIsOfTheCanonicalFormWithoutIt(t *testing.T) {
	d := document(t, definition.Agent{Name: "é<", Settings: map[string]any{"\U0001F600": 1e21, "\ufb33": 4.50}})

	// RFC 8785 sorts keys by UTF-16 code units, and escapes nothing that it need not.
	const rest = `"name":"é<","prompt":"","sealed":false,"settings":{"` + "\U0001F600" + `":1e+21,"` + "\ufb33" + `":4.5},"version":""}`
	const start = `{"deepstep_version":"","description":"",`
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(start+rest)))
	assert.Equal(t, digest, d.Digest())
	assert.Equal(t, start+`"digest":"`+digest+`",`+rest, d.String())
}

func TestParseTakesAnyLayoutAndNoChange(t *testing.T) {
	d := document(t, sample())
	var pretty bytes.Buffer
	require.NoError(t, json.Indent(&pretty, []byte(d.String()), "", "\t"))
	parsed, err := definition.Parse([]byte("\ufeff" + strings.ReplaceAll(pretty.String(), "\n", "\r\n") + "\r\n\r\n"))
	require.NoError(t, err)
	assert.Equal(t, d.String(), parsed.String())

	for text, cause := range map[string]string{
		strings.Replace(d.String(), "Read.", "Lie.", 1): "changed after it was made",
		`{"extra":1,` + d.String()[1:]:                  "changed after it was made",
		`{"prompt":"Lie.",` + d.String()[1:]:            "not JSON",
		d.String()[:50]:                                 "not JSON",
		`{"name":"desk"}`:                               "no digest",
		`[]`:                                            "not a JSON object",
		strings.Repeat(" ", 9<<20):                      "1 MiB",
		strings.Repeat("[", 1<<20):                      "not JSON",
	} {
		_, err := definition.Parse([]byte(text))
		assert.ErrorContains(t, err, cause)
	}
}

func TestExcludedFieldsDoNotCountAndAreListed(t *testing.T) {
	pointers := []string{"/prompt", "/tools/0", "/tools/1", "/model/window", "/subagents/writer/version"}
	other := sample()
	other.Prompt, other.Model.Window, other.Tools[1].Description, other.SubAgents[0].Version, other.SubAgents[1].Prompt = "Other.", 1, "Other.", "2", "Other."

	d := document(t, sample(), pointers...)

	assert.Equal(t, d.Digest(), document(t, other, pointers...).Digest())
	assert.NotContains(t, d.String(), "brief")
	agent := d.Agent()
	assert.Equal(t, []string{"/model/window", "/prompt", "/tools/0", "/tools/1"}, agent.Excluded)
	assert.Equal(t, sample().Tools[2:], agent.Tools)
	assert.Equal(t, []string{"/prompt"}, agent.SubAgents[0].Excluded)
	assert.Equal(t, []string{"/prompt", "/version"}, agent.SubAgents[1].Excluded)
	assert.Len(t, document(t, sample(), "/subagents/reader").Agent().SubAgents, 1)

	for pointer, cause := range map[string]string{
		"prompt": "JSON pointer", "": "JSON pointer", "/promt": "no such field", "/tools/3": "no such field", "/prompt/x": "no such field",
		"/subagents/nobody/prompt": "no such field", "/digest": "identifies", "/excluded": "identifies", "/subagents/0/name": "identifies",
	} {
		_, err := definition.New(sample(), nil, pointer)
		assert.ErrorContains(t, err, cause, pointer)
	}
}

func TestDiffNamesWhatChanged(t *testing.T) {
	for _, c := range []struct {
		change       func(*definition.Agent)
		deep, coarse string
	}{
		{func(*definition.Agent) {}, "", ""},
		{func(a *definition.Agent) { a.Prompt, a.Model.Name = "x", "x" }, "/model/name /prompt", "/model/name /prompt"},
		{func(a *definition.Agent) { a.Tools[1].Version = "2" }, "/tools/b/version", "/tools/b"},
		{func(a *definition.Agent) { a.Tools = a.Tools[1:] }, "/tools/a", "/tools/a"},
		{func(a *definition.Agent) { a.Tools = nil }, "/tools", "/tools"},
		{func(a *definition.Agent) { a.Middleware[0].Name, a.Middleware[1].Name = "y", "x" }, "/middleware", "/middleware"},
		{func(a *definition.Agent) { a.Skills[0].Files["/skills/s"] = "x" }, "/skills/~1skills/files/~1skills~1s", "/skills/~1skills"},
		{func(a *definition.Agent) { a.SubAgents[0].Prompt = "x" }, "/subagents/writer/prompt", "/subagents/writer/prompt"},
		{func(a *definition.Agent) { a.SubAgents = a.SubAgents[:1] }, "/subagents/reader", "/subagents/reader"},
	} {
		changed := sample()
		c.change(&changed)
		a, b := document(t, sample()), document(t, changed)
		assert.Equal(t, c.deep, strings.Join(definition.Diff(a, b), " "))
		assert.Equal(t, c.deep, strings.Join(definition.Diff(b, a), " "))
		assert.Equal(t, c.coarse, strings.Join(outline.Of(a.String(), outline.Brief).Diff(outline.Of(b.String(), outline.Brief)), " "))
	}
}

func TestRegistryKeepsDocumentsAndFilesAndNoticesDamage(t *testing.T) {
	ctx, now := t.Context(), time.Now()
	s := store.NewMemory(store.Config{TTL: time.Hour, Clock: func() time.Time { return now }})
	d := document(t, sample())
	parsed, err := definition.Parse([]byte(d.String()))
	require.NoError(t, err)
	require.ErrorContains(t, definition.Register(ctx, s, parsed), "has no files")
	_, err = definition.Lookup(ctx, s, d.Digest())
	require.ErrorIs(t, err, definition.ErrNotRegistered)

	require.NoError(t, definition.Register(ctx, s, d))
	require.NoError(t, definition.Register(ctx, s, parsed))
	now = now.Add(48 * time.Hour)

	found, err := definition.Lookup(ctx, s, d.Digest())
	require.NoError(t, err)
	assert.Equal(t, d.String(), found.String())
	reader, err := definition.Lookup(ctx, s, d.Agent().SubAgents[0].Digest)
	require.NoError(t, err)
	assert.Equal(t, "Read.", reader.Agent().Prompt)
	content, err := definition.LookupFile(ctx, s, definition.Hash(skill))
	require.NoError(t, err)
	assert.Equal(t, skill, content)

	require.NoError(t, s.Put(ctx, []string{"deepstep", "definitions"}, d.Digest(), json.RawMessage(reader.String())))
	require.NoError(t, s.Put(ctx, []string{"deepstep", "definition_files"}, definition.Hash(skill), json.RawMessage(`{"content":"AA=="}`)))
	_, err = definition.Lookup(ctx, s, d.Digest())
	require.ErrorContains(t, err, "damaged")
	_, err = definition.LookupFile(ctx, s, definition.Hash(skill))
	require.ErrorContains(t, err, "damaged")
}

func TestExcludedFilesAreNotRegistered(t *testing.T) {
	s := store.NewMemory(store.Config{})
	require.NoError(t, definition.Register(t.Context(), s, document(t, sample(), "/skills")))
	_, err := definition.LookupFile(t.Context(), s, definition.Hash(skill))
	assert.ErrorIs(t, err, definition.ErrNotRegistered)
}

func TestAGatewayLinksNoHarness(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.Contains(t, string(linked), "deepstep/store\n")
	assert.NotRegexp(t, `deepstep/(graph|prebuilt|model|tool)|sqlite`, string(linked))
}
