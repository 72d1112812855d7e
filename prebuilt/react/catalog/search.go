package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/tool"
)

const (
	searchName = "search_tools"
	pageSize   = 25
	// maxQuery, maxGroupNames and maxSummary are in characters.
	maxQuery      = 500
	maxGroupNames = 600
	maxSummary    = 100

	wayOut = "If none fits, search with other words, or leave out the query to browse the groups."
)

type searchArgs struct {
	Query string `json:"query,omitempty" jsonschema:"A few keywords for what the tool does, or its exact name. Leave out to browse."`
	Group string `json:"group,omitempty" jsonschema:"Look in this group only."`
	Page  int    `json:"page,omitempty" jsonschema:"The page of a long list, from 1."`
}

func (c *catalog) searchTool() *tool.Tool {
	return tool.New(searchName, "Find more tools. Those it finds can be called in your next turn. "+
		"Search before you say that you cannot do something. Groups: "+c.groupNames(nil)+".", c.answer, tool.InState())
}

// groupNames lists as many of the groups in scope as a description has room for.
func (c *catalog) groupNames(in scope) string {
	var names []string
	room := maxGroupNames
	for _, group := range c.Groups {
		if !in.has(group.Name) {
			continue
		}
		if room -= len(group.Name) + len(", "); room < 0 {
			names = append(names, "and more")
			break
		}
		names = append(names, group.Name)
	}
	return strings.Join(names, ", ")
}

func (c *catalog) answer(ctx context.Context, args searchArgs) (string, error) {
	groups, err := Scope.Read(ctx)
	if err != nil {
		return "", err
	}
	in, query := scope(groups), strings.TrimSpace(args.Query)
	if name := strings.TrimSpace(args.Group); name != "" {
		i := slices.IndexFunc(c.Groups, func(g Group) bool { return in.has(g.Name) && strings.EqualFold(g.Name, name) })
		if i < 0 {
			return "", fmt.Errorf("this run has no group %.64q; leave it out, or use one of: %s", name, c.groupNames(in))
		}
		if in = (scope{c.Groups[i].Name}); query == "" {
			return page("Search for a tool's exact name to load it.", c.toolLines(in), args.Page)
		}
	}
	if query == "" {
		return page("Give a group and no query to list its tools.", c.groupLines(in), args.Page)
	}
	found, err := c.find(ctx, fmt.Sprintf("%.*s", maxQuery, query), in)
	if err != nil {
		return "", err
	}
	return c.present(ctx, found, in)
}

// ranking is the outcome of a search.
type ranking struct {
	Names []string `json:"names"`
	// Degraded is true if the embedder failed.
	Degraded bool `json:"degraded"`
}

func (c *catalog) find(ctx context.Context, query string, in scope) (found ranking, _ error) {
	allowed := func(i int) bool { return in.has(c.entries[i].group) }
	if i, ok := c.byName[query]; ok && allowed(i) {
		return ranking{Names: []string{query}}, nil
	}
	var scores []float64
	if c.meaning != nil && !observe.Replaying(ctx) {
		var err error
		if scores, err = c.meaning.scores(ctx, query); ctx.Err() != nil {
			return found, ctx.Err()
		} else if found.Degraded = err != nil; found.Degraded {
			observe.Note(ctx, observe.Decision{Policy: policy, Verdict: "rank_by_words", Cause: err})
		}
	}
	if scores == nil {
		scores = c.words().scores(query)
	}
	for _, i := range best(scores, c.MaxResults, allowed) {
		found.Names = append(found.Names, c.entries[i].Name())
	}
	if c.meaning != nil {
		found = observe.Pin(ctx, "tool ranking", found)
	}
	return found, nil
}

func (c *catalog) present(ctx context.Context, found ranking, in scope) (string, error) {
	var lines []string
	if found.Degraded {
		lines = append(lines, "Search by meaning is failing, so only words were matched.")
	}
	var entries []entry
	for _, name := range found.Names {
		if i, ok := c.byName[name]; ok { // a replay may name a tool that has gone
			entries = append(entries, c.entries[i])
		}
	}
	if len(entries) == 0 {
		lines = append(lines, "No tool matches. Search with other words, or give no query and one of these groups to list its tools: "+c.groupNames(in)+".")
		return strings.Join(lines, "\n"), nil
	}
	fitting, err := c.load(ctx, entries...)
	lines = append(lines, "You can now call:")
	for _, e := range entries {
		line := e.line()
		if !holds(fitting, e.Name()) {
			line += " (search for its name first)"
		}
		lines = append(lines, line)
	}
	return strings.Join(append(lines, wayOut), "\n"), err
}

func (e entry) line() string { return "- " + e.Name() + ": " + summary(e.Spec().Description) }

func summary(text string) string {
	return fmt.Sprintf("%.*s", maxSummary, strings.Join(strings.Fields(text), " "))
}

func (c *catalog) toolLines(in scope) (lines []string) {
	for _, e := range c.entries {
		if in.has(e.group) {
			lines = append(lines, e.line())
		}
	}
	return lines
}

func (c *catalog) groupLines(in scope) (lines []string) {
	for _, group := range c.Groups {
		if in.has(group.Name) {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("- %s (%d tools) %s", group.Name, len(group.Tools), summary(group.Description))))
		}
	}
	return lines
}

func page(advice string, lines []string, number int) (string, error) {
	if len(lines) == 0 {
		return "There are no tools to list.", nil
	}
	number = max(number, 1)
	pages := (len(lines) + pageSize - 1) / pageSize
	if number > pages {
		return "", fmt.Errorf("the last page is %d", pages)
	} else if pages > 1 {
		advice = fmt.Sprintf("Page %d of %d. %s", number, pages, advice)
	}
	return strings.Join(lines[(number-1)*pageSize:min(number*pageSize, len(lines))], "\n") + "\n" + advice, nil
}
