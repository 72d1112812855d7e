package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
)

// The scripted model does no inference. It knows what to search for, but nothing of the
// project: each finding is a line that grep returned.

type args = map[string]string

var checks = []struct{ pattern, flaw string }{
	{`execute(f"`, "SQL built from a format string"},
	{"eval(", "Text run as code"},
	{"verify=False", "TLS certificate not checked"},
	{"DEBUG = True", "Debug mode left on"},
}

func scripted() model.Model {
	return modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		if (model.Message{Content: req.System}).Text() == auditorPrompt {
			return auditor(req.Messages), nil
		}
		return lead(req.Messages[len(req.Messages)-1]), nil
	}).With(modeltest.Config{Delay: 10 * time.Millisecond})
}

func lead(last model.Message) model.Message {
	switch {
	case last.Role == model.RoleUser:
		return model.Assistant("I will hand the search to the auditor.",
			modeltest.Call("task", args{"subagent_type": "auditor", "description": "Find the security flaws under /."}))
	case last.Status == model.StatusError:
		return model.Assistant("I could not finish: " + last.Text())
	case last.Name == "task":
		return model.Assistant("", modeltest.Call("write_file", args{"file_path": reportPath, "content": "# Audit\n\n" + last.Text() + "\n"}))
	}
	return model.Assistant("The report is in " + reportPath + ".")
}

func auditor(messages []model.Message) model.Message {
	if len(messages) == 1 {
		var calls []model.ToolCall
		for _, check := range checks {
			calls = append(calls, modeltest.Call("grep", args{"pattern": check.pattern, "output_mode": "content"}))
		}
		return model.Assistant("Searching for risky patterns.", calls...)
	}
	var findings []string
	for i, result := range messages[2:] { // results come in the order of the calls
		findings = append(findings, matches(checks[i].flaw, result.Text())...)
	}
	if len(findings) == 0 {
		return model.Assistant("No flaws found.")
	}
	return model.Assistant(strings.Join(findings, "\n"))
}

// grep gives a line for each path, and under it a numbered line for each match.
var numbered = regexp.MustCompile(`^\s+(\d+): \s*(.*)`)

func matches(flaw, result string) (findings []string) {
	var path string
	for line := range strings.Lines(result) {
		if match := numbered.FindStringSubmatch(line); match != nil {
			findings = append(findings, fmt.Sprintf("- %s, at %s:%s: `%s`", flaw, path, match[1], match[2]))
		} else {
			path = strings.TrimSuffix(line, ":\n")
		}
	}
	return findings
}
