package main

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
)

// retype changes the type of a tool's argument in what Deep Agents offers.
func (p pair) retype(tool, arg, from, to string) bool {
	return p.eachRequest(func(_ string, _, theirs *requestView) bool {
		i := slices.IndexFunc(theirs.Tools, func(t toolView) bool { return t.Name == tool && t.Args[arg] == from })
		if i >= 0 {
			theirs.Tools[i].Args[arg] = to
		}
		return i >= 0
	})
}

func defaultToRoot(p pair) bool {
	eachResult(func(r result) bool { return r.Name == "ls" && len(r.Args) == 0 && r.onlyTheyFail() })(p)
	return p.retype("ls", "path", "string", "?string")
}

func allowFraction(p pair) bool { return p.retype("read_file", "offset", "?integer", "?number") }

func (r result) searches() bool { return r.Name == "ls" || r.Name == "glob" || r.Name == "grep" }

func failOnMissingPath(r result) bool {
	_, isFile := r.content(r.path)
	nothingElse := len(r.theirs.Facts) == 0 || r.Name == "glob" && slices.Equal(r.theirs.Facts, []string{r.path})
	return r.searches() && r.onlyWeFail() && nothingElse && !r.holdsFiles(r.path) && (!isFile || r.Name != "grep")
}

// takeDotForRoot expects Deep Agents to find nothing there but what is on disk.
func takeDotForRoot(r result) bool {
	onDisk := only(r.ours.Facts, func(name string) bool { return r.mountOf("/").place() == "disk" && r.mountOf(name).Prefix == "/" })
	return r.searches() && (r.text("path") == "." || r.text("path") == "./") && r.bothWork() && slices.Equal(r.theirs.Facts, onDisk)
}

// changes returns the calls that shape accepts, once their results are reconciled.
func (p pair) changes(shape func(result) bool) map[string]result {
	found := map[string]result{}
	eachResult(func(r result) bool {
		ok := shape(r)
		if ok {
			found[r.ID] = r
		}
		return ok
	})(p)
	return found
}

func refuseClash(p pair) (changed bool) {
	for _, r := range p.changes(func(r result) bool {
		_, inFile := r.content(path.Dir(r.path))
		return r.Name == "write_file" && r.onlyWeFail() && (inFile || r.holdsFiles(r.path))
	}) {
		changed = p.settle(p.key(r.path), "", r.text("content")) || changed
	}
	return changed
}

// applied returns text as a call of edit_file leaves it.
func (c callView) applied(text string) string {
	return strings.Replace(text, c.text("old_string"), c.text("new_string"), 1)
}

func applyBothEdits(p pair) (changed bool) {
	for _, r := range p.changes(func(r result) bool {
		first := r.turnOf(r.ID)[0]
		return r.Name == "edit_file" && r.onlyTheyFail() && first.ID != r.ID && first.Name == r.Name && first.path() == r.path
	}) {
		old, _ := r.content(r.path)
		once := r.turnOf(r.ID)[0].applied(old)
		changed = p.settle(p.key(r.path), r.applied(once), once) || changed
	}
	return changed
}

// keepLineEndings expects Deep Agents to show the CR in grep, and to miss an edit's
// match or to leave the file with LF.
func keepLineEndings(p pair) (changed bool) {
	changed = eachResult(func(r result) bool {
		if r.Name == "grep" {
			return r.bothWork() && strings.Join(r.ours.Facts, "\n") == strings.ReplaceAll(strings.Join(r.theirs.Facts, "\n"), "\r", "")
		}
		old, _ := r.content(r.path)
		return r.Name == "edit_file" && r.onlyTheyFail() && strings.Contains(old, "\r\n") && strings.Contains(r.text("old_string"), "\n")
	})(p)
	ours, _ := p.lastSteps()
	for _, m := range ours.Messages {
		call := p.call(m.CallID)
		if old := p.firstVersion(call.path()); call.Name == "edit_file" && strings.Contains(old, "\r\n") {
			plain := call.applied(strings.ReplaceAll(old, "\r\n", "\n"))
			key, kept := p.key(call.path()), strings.ReplaceAll(plain, "\n", "\r\n")
			changed = p.settle(key, kept, old) || p.settle(key, kept, plain) || changed
		}
	}
	return changed
}

// only returns the facts of a listing or a search that concern the paths to keep.
func only(facts []string, keep func(path string) bool) []string {
	kept := false
	return without(facts, func(fact string) bool {
		if name, _, _ := strings.Cut(fact, ":"); strings.HasPrefix(name, "/") {
			kept = keep(name)
		}
		return !kept
	})
}

// searchOnlyThatFile expects Deep Agents to have searched the file's directory on disk,
// or to have skipped the file for its glob.
func searchOnlyThatFile(r result) bool {
	content, isFile := r.content(r.path)
	if r.Name != "grep" || !isFile || !r.bothWork() {
		return false
	}
	itself := func(name string) bool { return name == r.path }
	there := only(r.theirs.Facts, itself)
	if len(there) < len(r.theirs.Facts) && r.mountOf(r.path).place() != "disk" {
		return false
	}
	skipped := len(there) == 0 && r.text("glob") != "" && strings.Contains(content, r.text("pattern"))
	return slices.Equal(r.ours.Facts, there) || skipped && len(r.ours.Facts) > 0 && slices.Equal(r.ours.Facts, only(r.ours.Facts, itself))
}

func countWholeFiles(r result) bool {
	if r.text("output_mode") != "count" || len(r.ours.Facts) != 1 {
		return false
	}
	name, _, _ := strings.Cut(r.ours.Facts[0], ":")
	content, _ := r.content(name)
	lines := without(strings.Split(content, "\n"), func(line string) bool { return !strings.Contains(line, r.text("pattern")) })
	return r.ours.Facts[0] == fmt.Sprint(name, ": ", len(lines)) && slices.Equal(r.theirs.Facts, []string{fmt.Sprint(name, ": ", r.Args["max_count"]), cut})
}

func answerLikeOtherBackends(r result) bool {
	if r.Backend != "sandbox" {
		return false
	}
	switch r.Name {
	case "ls":
		bare := slices.Clone(r.ours.Facts)
		for i, name := range bare {
			bare[i] = strings.TrimSuffix(name, "/")
		}
		return r.bothWork() && slices.IsSorted(r.ours.Facts) && slices.Equal(sorted(bare), sorted(r.theirs.Facts))
	case "grep":
		// There a glob without a slash is that of GNU grep.
		glob := r.text("glob")
		if glob == "" || strings.Contains(glob, "/") || !r.bothWork() {
			return false
		}
		if strings.Contains(glob, "{") {
			return len(r.theirs.Facts) == 0
		}
		return slices.Equal(r.ours.Facts, only(r.theirs.Facts, func(name string) bool { return glob[0] == '.' || path.Base(name)[0] != '.' }))
	case "read_file":
		content, isFile := r.content(r.path)
		return isFile && strings.TrimSpace(content) == "" && r.ours.worked() && len(r.ours.Facts) == 0
	}
	return false
}

// reachRoutes expects Deep Agents to miss a route two levels down, or to list it at the top.
func reachRoutes(r result) bool {
	const route = "/src/lib/"
	switch {
	case r.Backend != "nested" || !r.searches() || !r.bothWork():
		return false
	case r.path == "/" && r.Name == "ls":
		return strings.Join(r.ours.Facts, " ") == strings.Replace(strings.Join(r.theirs.Facts, " "), route, "/src/", 1)
	}
	return r.path == "/src" && slices.Equal(r.theirs.Facts, only(r.ours.Facts, func(name string) bool { return !strings.HasPrefix(name, route) }))
}

// globAcrossRoutes expects Deep Agents to sort all by path, and to match a glob with a
// slash from each route's top: in glob as well, and in grep instead.
func globAcrossRoutes(r result) bool {
	glob := r.text("glob")
	if r.Name == "glob" {
		glob = r.text("pattern")
	}
	if len(r.Mounts) == 1 || r.path != "/" || glob == "" || !r.bothWork() {
		return false
	}
	fromTop := func(name string) bool { return doublestar.MatchUnvalidated(glob, name[1:]) }
	fromRoute := func(name string) bool {
		return doublestar.MatchUnvalidated(glob, strings.TrimPrefix(name, r.mountOf(name).Prefix))
	}
	anywhere := !strings.Contains(glob, "/")
	theirs := only(r.theirs.Facts, func(name string) bool { return anywhere || fromTop(name) || !fromRoute(name) })
	if r.Name == "grep" {
		return slices.Equal(theirs, only(r.ours.Facts, func(name string) bool { return anywhere || fromRoute(name) || !fromTop(name) }))
	}
	var groups []string
	for _, name := range r.ours.Facts {
		groups = append(groups, r.mountOf(name).place())
	}
	groups = slices.Compact(groups)
	return slices.Equal(sorted(r.ours.Facts), theirs) && len(groups) == len(slices.Compact(sorted(groups)))
}

// denies reports whether the first rule that matches forbids reading a path.
func (s scenario) denies(name string) bool {
	for _, rule := range s.Agent.Permissions {
		matches := slices.ContainsFunc(rule.Paths, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
		if matches && slices.Contains(rule.Operations, permission.Read) {
			return rule.Mode == permission.Deny
		}
	}
	return false
}

// denyDotNames expects "/dir/**" in Deep Agents to miss dot names, and /dir itself.
func denyDotNames(r result) bool {
	missed := func(name string) bool { return r.denies(name) && (strings.Contains(name, "/.") || r.holdsFiles(name)) }
	if r.onlyWeFail() {
		return missed(r.path)
	}
	return r.searches() && r.bothWork() && slices.Equal(r.ours.Facts, only(r.theirs.Facts, func(name string) bool { return !missed(strings.TrimSuffix(name, "/")) }))
}

func needReadToEdit(p pair) (changed bool) {
	for _, r := range p.changes(func(r result) bool { return r.Name == "edit_file" && r.onlyWeFail() && r.denies(r.path) }) {
		old, _ := r.content(r.path)
		changed = p.settle(p.key(r.path), old, r.applied(old)) || changed
	}
	return changed
}
