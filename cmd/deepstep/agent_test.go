package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
)

func read(path string) object       { return call("read_file", object{"file_path": path}) }
func execute(command string) object { return call("execute", object{"command": command}) }

func task(agent, job string) object {
	return call("task", object{"subagent_type": agent, "description": job})
}

func plan(first, second string) object {
	return call("write_todos", object{"todos": []object{{"content": "Look", "status": first}, {"content": "Tell", "status": second}}})
}

func TestSkillsMemoryTodosAndContextAreRemembered(t *testing.T) {
	w := newWorld(t, script{
		"plan": {calls(plan("completed", "in_progress"), task("general-purpose", "help")), calls(write("/a", "a")), {text: "Done."}},
		"help": {{text: "Helped."}},
	})
	w.put("skills/haiku/SKILL.md", "---\nname: haiku\ndescription: Writes short poems\n---\nCount syllables.\n")
	w.put("skills/broken/SKILL.md", "No front matter.\n")
	w.put("AGENTS.md", "Prefer tabs.\n")
	out := w.run(3, "run", "--thread", "t", "--dir", w.project, "--approve", "write_file", "--todos", "--context", "8192",
		"--skills", "./skills", "--memory", "/AGENTS.md", "--memory", "/GONE.md", "plan")
	assert.Regexp(t, `\[x\] Look\n.*\[>\] Tell\n`, out)
	assert.Equal(t, 1, strings.Count(out, "/skills/broken/SKILL.md"), out)
	assert.Regexp(t, `! .*/GONE.md`, out)
	assert.NotContains(t, out, "budget")

	assert.Contains(t, w.run(0, "resume", "t", "--decision", "approve", "--json"), `"type":"context_budget"`)
	sent := w.sent("plan")
	assert.Regexp(t, `(?s)Writes short poems.*Prefer tabs`, sent.Messages[0].Content)
	assert.Contains(t, sent.tools(), "write_todos")
	assert.Equal(t, 8192, sent.Options.Window)
}

func TestCompactionIsShownAndStaysOutOfTheFolder(t *testing.T) {
	var turns []reply
	for _, name := range "abcdefghijkl" {
		turns = append(turns, calls(read("/"+string(name))))
	}
	w := newWorld(t, script{"read": turns, "*": {{text: "They were all alike."}}})
	for _, name := range "abcdefghijkl" {
		w.put(string(name), strings.Repeat("some words on a line of the file "+string(name)+"\n", 70))
	}
	out := w.run(0, "run", "--thread", "t", "--dir", w.project, "--context", "4096", "read")
	assert.Regexp(t, `· compacted from \d+ to \d+ tokens: summarized \d+ messages, kept in /.deepstep/conversation_history/`, out)
	entries, err := os.ReadDir(w.project)
	require.NoError(t, err)
	assert.Len(t, entries, 12)
	assert.Contains(t, w.run(0, "threads", "files", "t"), " /conversation_history/")
}

func TestRepairsAreShownAndTheirErrorsHaveRemedies(t *testing.T) {
	same := calls(call("ls", object{"path": "/"}))
	w := newWorld(t, script{
		"text": {{text: `<tool_call>{"name": "ls", "arguments": {"path": "/"}}</tool_call>`}, {text: "Empty."}},
		"loop": {same, same, same, same}, "*": {same},
	})
	assert.Regexp(t, `</tool_call>\n.*· repair: read text as a call of ls\n.*→ ls`, w.run(0, "run", "text"))
	stuck := w.command("run", "loop").exits(1)
	assert.Contains(t, stuck.out.String(), "· repair: warned the model")
	assert.Regexp(t, `^deepstep: the model is stuck, calling ls 5 times .* --model; continue with: .*\n$`, stuck.err.String())
}

func TestConfinedShellCannotReachTheCommandsFiles(t *testing.T) {
	w := newWorld(t, script{"work": {
		calls(execute("echo made > made.txt; cat t.db t.db-wal key agent.yaml | wc -c")),
		calls(execute("rm -f t.db key; echo 'prompt: Other' > agent.yaml; echo tried")),
		calls(read("/key"), read("/t.db"), write("/agent.yaml", "prompt: Other")),
		{text: "Done."},
	}})
	trial, err := shell.Confined(w.project, shell.Config{})
	if errors.Is(err, shell.ErrCannotConfine) {
		t.Skip(err)
	}
	require.NoError(t, errors.Join(err, trial.Close()))
	w.env = append(w.env, "PATH="+os.Getenv("PATH"))
	secret := strings.Repeat("ab", 32)
	own := []string{"--db", filepath.Join(w.project, "t.db"), "--key-file", w.put("key", secret)}
	out := w.run(0, append(own, "run", "--thread", "t", "--dir", w.project, "--shell", "--config", w.put("agent.yaml", "prompt: Mine"), "work")...)

	assert.Contains(t, out, "confined shell")
	assert.Regexp(t, `(?m)^0$`, w.sent("work").Messages[3].Content)
	assert.Equal(t, 3, strings.Count(out, "✗"), out)
	assert.Equal(t, []string{"made\n", secret, "prompt: Mine"}, []string{w.file("made.txt"), w.file("key"), w.file("agent.yaml")})
	assert.Equal(t, "idle", w.status(append(own, "t")...))
}

func TestShellRunsUnconfinedOnlyByChoice(t *testing.T) {
	w := newWorld(t, script{"work": {calls(execute(`echo "[$GATEWAY_API_KEY]" > made.txt`), read("/t.db")), {text: "Done."}}})
	w.env = append(w.env, "PATH="+w.home) // which has no bubblewrap
	w.refuses(1, "--shell=unconfined", "run", "--dir", w.project, "--shell", "work")
	w.refuses(2, "give --dir", "run", "--shell", "work")
	w.refuses(2, "--shell=off", "run", "--shell=loose", "work")

	w.env = append(w.env, "PATH="+os.Getenv("PATH"), "GATEWAY_API_KEY=secret")
	db := filepath.Join(w.project, "t.db")
	w.run(3, "run", "--db", db, "--thread", "t", "--dir", w.project, "--shell=unconfined", "--approve", "execute", "work")
	p := w.command("resume", "--db", db, "t", "--decision", "approve").exits(0)
	assert.Contains(t, p.err.String(), "the shell is unconfined")
	assert.Contains(t, p.out.String(), "✗ read_file")
	assert.Equal(t, "[]\n", w.file("made.txt"))
}

func TestRespondGivesTheResult(t *testing.T) {
	w := newWorld(t, report)
	w.run(3, "run", "--thread", "t", "--dir", w.project, "--approve", "write_file", "again")
	w.refuses(2, "needs the result", "resume", "t", "--decision", "respond")
	assert.Contains(t, w.run(0, "resume", "t", "--decision", "respond", "--message", "I did it"), "← write_file: I did it")
	assert.Equal(t, "(missing)", w.file("again.txt"))
}
