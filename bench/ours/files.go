package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/deepstep-go/deepstep/bench/internal/work"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// files times a deep agent that is given so many files in state, and edits and
// then reads every tenth. Were a turn to cost as much as the state is large, the
// time for each file would rise with their number.
func (how setting) files(ctx context.Context, t *work.Trial) (work.Result, error) {
	contents := make(map[string]string, t.Size)
	for i := range t.Size {
		contents[filePath(i)] = "draft\n" + work.Record(i)
	}
	input := react.Say(work.Prompt).And(graph.Update(backend.Put(contents)))
	final, err := how.converse(ctx, t, "files", newDeepAgent(ctx, edits(t.Size), new(records)), input)

	var result work.Result
	for i, text := range transcript(final) {
		if file := editedFile(t.Size, i/2); i%2 == 1 && strings.Contains(text, "final") && strings.Contains(text, work.Record(file)) {
			result.Numbers = append(result.Numbers, file)
		}
	}
	return result, err
}

func filePath(i int) string { return fmt.Sprintf("/notes/%d/%d.md", i/100, i) }

// editedFile returns the number of the nth file to edit, or a negative one past the last.
func editedFile(files, n int) int { return files - 1 - 10*n }

func edits(files int) work.Script {
	return func(messages int, _ string) ([]work.Call, string) {
		turn := messages / 2
		file := editedFile(files, turn/2)
		if file < 0 {
			return nil, work.Done
		}
		name, args := "edit_file", `{"file_path":%q,"old_string":"draft","new_string":"final"}`
		if turn%2 == 1 {
			name, args = "read_file", `{"file_path":%q}`
		}
		return []work.Call{{ID: fmt.Sprint("call-", turn), Name: name, Args: fmt.Sprintf(args, filePath(file))}}, ""
	}
}

// edited lists the files that must have been read back with their edit.
func edited(files int) (result work.Result) {
	for n := 0; editedFile(files, n) >= 0; n++ {
		result.Numbers = append(result.Numbers, editedFile(files, n))
	}
	return result
}
