package main

import (
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

// difference is a deliberate one, under its topic in docs/from-deepagents.md.
// reconcile recognises its exact shape, rewrites only that, and reports whether it did.
type difference struct {
	name      string
	reconcile func(pair) bool
}

// Those that end one side's run early come first, so that the rest find lists of one length.
var differences = []difference{
	{"Names that match nothing", refuseUnknownName},
	{"A tool's own error", reportToolError},
	{"Two dots in a name", acceptTwoDots},
	{"A corrected decision", acceptCorrection},
	{"A rejected call, again", refuseUnasked},
	{"Gated tools in a program", pauseProgram},
	{"An answer that misfits its schema", checkAnswer},
	{"Sub-agents that write one file", keepBothVersions},

	{"An edited call", showEditedCall},
	{"Calls that did nothing", eachResult(failIdleCall)},
	{"Names of messages", nameMessages},
	{"Sub-agents' files", returnOnlyChanges},
	{"A profile's base prompt", joinBasePrompt},
	{"Skills with a byte order mark", loadMarkedSkill},
	{"Changed skills and memory", reloadEachRun},

	{"Size limits", offloadSooner},
	{"The user's request", quoteRequest},
	{"A refused request", keepSmallResult},
	{"Asking for a summary", compactAtNextRequest},

	{"The path of `ls`", defaultToRoot},
	{"The offset of `read_file`", allowFraction},
	{"Missing paths", eachResult(failOnMissingPath)},
	{"The path `.`", eachResult(takeDotForRoot)},
	{"A file and a directory of one name", refuseClash},
	{"Two changes to a file in one turn", applyBothEdits},
	{"CRLF", keepLineEndings},
	{"`grep` of one file", eachResult(searchOnlyThatFile)},
	{"`max_count`", eachResult(countWholeFiles)},
	{"A sandbox's results", eachResult(answerLikeOtherBackends)},
	{"Routes below the path", eachResult(reachRoutes)},
	{"Globs across routes", eachResult(globAcrossRoutes)},
	{"What a rule covers", eachResult(denyDotNames)},
	{"Editing what may not be read", needReadToEdit},
}

// eachRequest visits the requests that both sides made.
func (p pair) eachRequest(visit func(conversation string, ours, theirs *requestView) bool) (changed bool) {
	for conversation, ours := range p.ours.Requests {
		theirs := p.theirs.Requests[conversation]
		for i := range min(len(ours), len(theirs)) {
			changed = visit(conversation, &ours[i], &theirs[i]) || changed
		}
	}
	return changed
}

// eachMessage visits the messages that stand in the same place, in requests and states.
func (p pair) eachMessage(visit func(ours, theirs *message) bool) (changed bool) {
	each := func(ours, theirs []message) (changed bool) {
		for i := range min(len(ours), len(theirs)) {
			if ours[i].Role == theirs[i].Role && ours[i].CallID == theirs[i].CallID {
				changed = visit(&ours[i], &theirs[i]) || changed
			}
		}
		return changed
	}
	for i := range min(len(p.ours.Steps), len(p.theirs.Steps)) {
		changed = each(p.ours.Steps[i].Messages, p.theirs.Steps[i].Messages) || changed
	}
	return p.eachRequest(func(_ string, ours, theirs *requestView) bool { return each(ours.Messages, theirs.Messages) }) || changed
}

// result is a call on whose result the two sides disagree.
type result struct {
	pair
	callView
	ours, theirs message
	// path is the call's, cleaned.
	path string
}

// eachResult gives Deep Agents our status and facts wherever a result has the shape.
func eachResult(shape func(result) bool) func(pair) bool {
	return func(p pair) bool {
		return p.eachMessage(func(ours, theirs *message) bool {
			if ours.Role != model.RoleTool || ours.Status == theirs.Status && slices.Equal(ours.Facts, theirs.Facts) {
				return false
			}
			call := p.call(ours.CallID)
			if !shape(result{p, call, *ours, *theirs, call.path()}) {
				return false
			}
			theirs.Status, theirs.Facts = ours.Status, slices.Clone(ours.Facts)
			return true
		})
	}
}

func (c callView) text(arg string) string {
	text, _ := c.Args[arg].(string)
	return text
}

func (c callView) path() string {
	clean, _ := backend.Clean(c.text("path") + c.text("file_path"))
	return clean
}

func (m message) worked() bool { return m.Status == model.StatusSuccess }
func (m message) failed() bool { return m.Status == model.StatusError }

func (r result) onlyWeFail() bool   { return r.ours.failed() && r.theirs.worked() }
func (r result) onlyTheyFail() bool { return r.ours.worked() && r.theirs.failed() }
func (r result) bothWork() bool     { return r.ours.worked() && r.theirs.worked() }

// key returns the name of a path among a view's files.
func (s scenario) key(path string) string {
	m := s.mountOf(path)
	return m.place() + ":/" + strings.TrimSuffix(strings.TrimPrefix(path+"/", m.Prefix), "/")
}

// content returns a file as it was when the call's turn began.
func (r result) content(path string) (string, bool) {
	data, ok := r.trace.before[r.ID][r.key(path)]
	return string(data), ok
}

// holdsFiles reports whether path was then a directory with something in it.
func (r result) holdsFiles(path string) bool {
	for key := range r.trace.before[r.ID] {
		if strings.HasPrefix(key, strings.TrimSuffix(r.key(path), "/")+"/") {
			return true
		}
	}
	return path == "/" || r.mountOf(path).Prefix == path+"/"
}

// lastSteps returns how both sides ended, or blanks if either never ran.
func (p pair) lastSteps() (ours, theirs *stepView) {
	n := len(p.ours.Steps)
	if n == 0 || n != len(p.theirs.Steps) {
		return &stepView{}, &stepView{}
	}
	return &p.ours.Steps[n-1], &p.theirs.Steps[n-1]
}

// settle gives Deep Agents our last version of a file, if each side has the one that
// is expected of it. "" stands for no file.
func (p pair) settle(key, ourVersion, theirVersion string) bool {
	ours, theirs := p.lastSteps()
	if ourVersion == theirVersion || ours.Files[key] != short(ourVersion) || theirs.Files[key] != short(theirVersion) {
		return false
	}
	if theirs.Files == nil {
		theirs.Files = map[string]string{}
	}
	if theirs.Files[key] = ours.Files[key]; ourVersion == "" {
		delete(theirs.Files, key)
	}
	return true
}

// firstVersion returns a file as the scenario supplies it.
func (s scenario) firstVersion(path string) string {
	_, inner, _ := strings.Cut(s.key(path), ":")
	return string(s.mountOf(path).Files[inner])
}

func without(facts []string, drop func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(facts), drop)
}

func sorted(facts []string) []string { return slices.Sorted(slices.Values(facts)) }
