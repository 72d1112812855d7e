package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/cli/progress"
	"github.com/deepstep-go/deepstep/internal/cli/safe"
	"github.com/deepstep-go/deepstep/internal/cli/tty"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// maxInline is the longest value that is edited on the prompt's own line.
const maxInline = 500

// reviewer is the person at the terminal.
type reviewer struct {
	editor *tty.Editor
	text   *progress.Text
	// read returns a file as the agent that asks sees it.
	read func(ctx context.Context, asking request, path string) (string, error)
}

// review asks about each call. It reports false, and no answer counts, if the person
// leaves before the last.
func (r *reviewer) review(ctx context.Context, pending []request) ([]graph.Option, bool) {
	defer r.text.Print("")
	return answer(pending, func(req request, action react.Action) (react.Decision, bool) {
		decision, err := r.decide(ctx, req, action)
		if err != nil && !errors.Is(err, tty.ErrInterrupted) && !errors.Is(err, io.EOF) && ctx.Err() == nil {
			r.text.Print("Cannot ask at this terminal: %v.", err)
		}
		return decision, err == nil
	})
}

func (r *reviewer) decide(ctx context.Context, req request, action react.Action) (react.Decision, error) {
	show := func() {
		r.text.Request(req.asker(), action, changeOf(action, func(path string) (string, error) { return r.read(ctx, req, path) }))
	}
	show()
	for consent := react.Approve(); ; {
		// There is no default, so a stray Enter decides nothing.
		reply, err := r.ask(ctx, "Allow it? [y]es, [e]dit, [n]o, [r]espond, or Ctrl-C to decide later: ")
		switch strings.ToLower(reply) {
		case "y", "yes":
			return consent, nil
		case "n", "no":
			reason, err := r.ask(ctx, "Tell the agent why (optional): ")
			return react.Reject(reason), err
		case "r", "respond":
			var result string
			if result, err = r.ask(ctx, "Give the result yourself; the call will not run: "); result != "" {
				return react.Respond(result), nil
			}
		case "e", "edit":
			var args json.RawMessage
			if args, err = r.edit(ctx, action.Args); args != nil {
				action.Args, consent = args, react.Edit(action.Name, args)
				show()
			}
		}
		if err != nil {
			return react.Decision{}, err
		}
	}
}

func (r *reviewer) ask(ctx context.Context, question string) (string, error) {
	reply, err := r.editor.Answer(ctx, question, "")
	return strings.TrimSpace(reply), err
}

// edit lets the person change one argument. It returns nil if they change none.
func (r *reviewer) edit(ctx context.Context, object json.RawMessage) (json.RawMessage, error) {
	var args map[string]json.RawMessage
	if json.Unmarshal(object, &args) != nil || len(args) == 0 {
		r.text.Print("This call has no argument to edit.")
		return nil, nil
	}
	name, err := r.choose(ctx, slices.Sorted(maps.Keys(args)))
	if name == "" {
		return nil, err
	}
	before, isText := textOf(args[name])
	if !isText {
		before = string(args[name])
	}
	var after string
	if len(before) <= maxInline && safe.Text(before) == before && !strings.ContainsAny(before, "\n\t\ufffd") {
		if after, err = r.editor.Answer(ctx, safe.Line(name)+": ", before); err != nil {
			return nil, err
		}
	} else if after, err = r.editor.Compose(before, extensionOf(args)); err != nil {
		r.text.Print("Nothing was changed: %v.", err)
		return nil, nil
	}
	switch {
	case after == before:
		r.text.Print("Nothing was changed.")
		return nil, nil
	case isText:
		args[name], _ = json.Marshal(after) // text always encodes
	case !json.Valid([]byte(after)):
		r.text.Print("Nothing was changed: %s must be JSON.", name)
		return nil, nil
	default:
		args[name] = json.RawMessage(after)
	}
	return json.Marshal(args)
}

// choose returns "" if the person picks none of the names.
func (r *reviewer) choose(ctx context.Context, names []string) (string, error) {
	if len(names) == 1 {
		return names[0], nil
	}
	choices := make([]string, len(names))
	for i, name := range names {
		choices[i] = fmt.Sprintf("[%d] %s", i+1, safe.Line(name))
	}
	reply, err := r.ask(ctx, "Edit which? "+strings.Join(choices, ", ")+": ")
	for i, name := range names {
		if reply == name || reply == strconv.Itoa(i+1) {
			return name, nil
		}
	}
	return "", err
}

var plainExtension = regexp.MustCompile(`^\.\w{1,10}$`)

// extensionOf lets an editor know the language of the file that a call is about.
func extensionOf(args map[string]json.RawMessage) string {
	if file, _ := textOf(args["file_path"]); plainExtension.MatchString(path.Ext(file)) {
		return path.Ext(file)
	}
	return ".txt"
}
