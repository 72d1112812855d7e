//go:build unix

package main

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/model"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// sample is a scenario, with what Deep Agents showed of it.
type sample struct {
	scenario
	theirs view
}

// recordedSequences gives each backend one random sequence.
const recordedSequences = 7

var recorded = sync.OnceValues(func() (all []recording, _ error) {
	file, err := os.Open("testdata/recorded.json.gz")
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	err = json.NewDecoder(unpacked).Decode(&all)
	return all, err
})

func samples(t *testing.T) (all []sample) {
	t.Helper()
	const remedy = "record the sample again, as compat/run.sh says"
	recordings, err := recorded()
	require.NoError(t, err)
	current, err := scenarios(1, recordedSequences)
	require.NoError(t, err)
	require.Equal(t, len(current), len(recordings), remedy)
	for i, s := range current {
		require.Equal(t, s.hash(), recordings[i].Hash, "%s has changed: %s", s.title(), remedy)
		all = append(all, sample{s, recordings[i].View})
	}
	return all
}

func TestAgreesWithRecordedTraces(t *testing.T) {
	seen := newTally()
	for _, s := range samples(t) {
		ours, err := play(t.Context(), s.scenario)
		require.NoError(t, err, s.title())
		if err := compare(s.scenario, ours, s.theirs, seen); err != nil {
			t.Error(err)
		}
	}
	assert.NoError(t, seen.gaps())
}

func TestTheDocumentListsExactlyTheDifferences(t *testing.T) {
	page, err := os.ReadFile("../../docs/from-deepagents.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(page), "## Deliberate differences")
	listed := without(matches(regexp.MustCompile(`(?m)^\| (.+?) \|`), section, "$1"), func(topic string) bool { return topic == "Topic" })
	var names []string
	for _, d := range differences {
		names = append(names, d.name)
	}
	assert.ElementsMatch(t, names, listed)
}

// Each part of a trace must count on its own, also beside a deliberate difference.
func TestCatchesAWrongTrace(t *testing.T) {
	type spoiler func(*trace)
	eachStep := func(change func(*outcome)) spoiler {
		return func(tr *trace) {
			for i := range tr.Steps {
				change(&tr.Steps[i])
			}
		}
	}
	eachRequest := func(change func(*request)) spoiler {
		return func(tr *trace) {
			for _, requests := range tr.Requests {
				for i := range requests {
					change(&requests[i])
				}
			}
		}
	}
	reword := func(tool, old, text string) spoiler {
		return eachStep(func(o *outcome) {
			for i, m := range o.Messages {
				if m.Name == tool {
					o.Messages[i].Content = model.Text(strings.ReplaceAll(m.Text(), old, text))
				}
			}
		})
	}
	const files, decisions, heirs = "every file tool on state", "all four decisions on state", "what each kind of sub-agent inherits on state"
	all := samples(t)
	for name, c := range map[string]struct {
		title string
		spoil spoiler
	}{
		"a missing tool":     {files, eachRequest(func(r *request) { r.Tools = r.Tools[1:] })},
		"the order of tools": {files, eachRequest(func(r *request) { slices.Reverse(r.Tools) })},
		"an argument's name": {files, eachRequest(func(r *request) {
			r.Tools[1].Parameters = []byte(strings.ReplaceAll(string(r.Tools[1].Parameters), "file_path", "path"))
		})},
		"a file's content":   {files, eachStep(func(o *outcome) { o.Files["state:/readme.md"] = []byte("one\ntwo\nthree") })},
		"a listed path":      {files, reword("ls", "/notes/", "/notes")},
		"a line's number":    {files, reword("read_file", "2  two", "1  two")},
		"the next offset":    {files, reword("read_file", "offset=2", "offset=3")},
		"a count of matches": {files, reword("grep", ": 2", ": 1")},
		"a count of edits":   {files, reword("edit_file", "2 ", "1 ")},
		"a status":           {files, eachStep(func(o *outcome) { o.Messages[2].Status = model.StatusError })},
		"a failed run":       {files, eachStep(func(o *outcome) { o.Error = "failed" })},
		"a pause":            {decisions, eachStep(func(o *outcome) { o.Pauses = nil })},
		"a rejection":        {decisions, reword("mail", "REASON-1", "")},
		"a call that ran":    {decisions, eachStep(func(o *outcome) { o.Ran = append(o.Ran, "mail: third") })},
		"a prompt":           {heirs, eachRequest(func(r *request) { r.System = strings.ReplaceAll(r.System, "MEMORY-1", "") })},
		"a model":            {heirs, eachRequest(func(r *request) { r.Model = "plain" })},
		"a to-do list":       {"to-do lists on state", eachStep(func(o *outcome) { o.Todos = nil })},
		"a response":         {"structured output by tool on state", eachStep(func(o *outcome) { o.Response = nil })},
		"a forced call":      {"structured output by tool on state", eachRequest(func(r *request) { r.Forced = false })},
		"a line ending":      {"Windows line endings on directory", eachStep(func(o *outcome) { o.Files["disk:/a.txt"] = []byte("x\ny\r\nc\r\n") })},
		"a denied name":      {"denied paths on state", reword("grep", "/secret/open.md", "/secret/key.md")},
	} {
		t.Run(name, func(t *testing.T) {
			s := all[slices.IndexFunc(all, func(s sample) bool { return s.title() == c.title })]
			ours, err := play(t.Context(), s.scenario)
			require.NoError(t, err)
			spoilt := clone(ours)
			spoilt.before = ours.before
			require.NoError(t, compare(s.scenario, spoilt, s.theirs, newTally()))
			c.spoil(&spoilt)
			assert.Error(t, compare(s.scenario, spoilt, s.theirs, newTally()))
		})
	}
}

func TestADifferenceThatNeverOccursFails(t *testing.T) {
	assert.ErrorContains(t, newTally().gaps(), differences[0].name)
}
