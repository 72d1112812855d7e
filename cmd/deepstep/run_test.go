package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var report = script{
	"report": {calls(call("read_file", object{"file_path": "/in.txt"})), calls(write("/out.txt", "one\n\x1b[2Jtwo\u202e\n")), {text: "All done."}},
	"again":  {calls(write("/again.txt", "again")), {text: "Done again."}},
	"slow":   {calls(write("/out.txt", "first")), {text: "Woke up.", hangs: true}},
}

func TestPauseAndResumeAcrossProcesses(t *testing.T) {
	w := newWorld(t, report)
	w.put("in.txt", "hello")
	first := w.command("run", "--dir", ".", "--approve", "write_file", "report")
	first.Dir = w.project
	out := first.exits(3).out.String()
	id := regexp.MustCompile(`^Thread (\w{8}):`).FindStringSubmatch(out)[1]
	assert.Contains(t, out, "← read_file: 1 hello")
	assert.Contains(t, out, `│ \x1b[2Jtwo\u202e`)
	assert.Contains(t, out, "deepstep resume "+id+" --decision approve")
	assert.NotContains(t, out+w.run(0, "threads", "show", id), "\x1b")
	assert.Equal(t, "(missing)", w.file("out.txt"))

	offline := w.command("resume", id)
	offline.Env = append(offline.Env, "OLLAMA_HOST=ftp://unusable")
	assert.Contains(t, offline.exits(3).out.String(), "Agent main wants to call write_file")

	assert.Contains(t, w.run(0, "resume", id, "--decision", "approve"), "All done.")
	assert.Equal(t, "one\n\x1b[2Jtwo\u202e\n", w.file("out.txt"))
	assert.Equal(t, map[string]int{"report/0": 1, "report/1": 1, "report/2": 1}, w.requests())
	w.refuses(1, "leave out --decision", "resume", id, "--decision", "approve")
	assert.Contains(t, w.run(0, "resume", id), "nothing to resume")
}

func TestLaterRunsRememberSettings(t *testing.T) {
	w := newWorld(t, report)
	w.run(3, "run", "--thread", "t", "--approve", "write_file", "again")
	w.run(0, "resume", "t", "--decision", "approve")
	moved := w.command("run", "--thread", "t", "--dir", w.project, "again").exits(3)
	assert.Contains(t, moved.err.String(), "the earlier ones stay in the thread")
	assert.Contains(t, w.run(0, "resume", "t", "--decision", "reject", "--message", "Not now"), "Not now")
	assert.Equal(t, "(missing)", w.file("again.txt"))
	ungated := w.command("run", "--thread", "t", "--approve", "delete", "again").exits(0)
	assert.Contains(t, ungated.err.String(), "no longer asks before write_file")
	assert.Equal(t, "again", w.file("again.txt"))
}

func TestResumeThatRunsNothingKeepsSettings(t *testing.T) {
	w := newWorld(t, report)
	w.run(3, "run", "--thread", "t", "--approve", "write_file", "again")
	p := w.command("resume", "t", "--model", "ollama:other").exits(3)
	assert.Contains(t, p.err.String(), "keeps its model")
	assert.NotContains(t, p.out.String(), "ollama:other")
	w.run(0, "resume", "t", "--model", "ollama:other", "--decision", "approve")
	assert.Contains(t, w.run(0, "threads", "list"), "ollama:other")
}

func TestParallelSubAgentsEachPause(t *testing.T) {
	task := func(job string) object {
		return call("task", object{"subagent_type": "general-purpose", "description": job})
	}
	job := func(name string) []reply {
		edit := call("edit_file", object{"file_path": "/" + name + ".log", "old_string": "x", "new_string": "x+"})
		return []reply{calls(edit), calls(write("/"+name, name), write("/"+name+"2", name)), {text: "Wrote it."}}
	}
	w := newWorld(t, script{"both": {calls(task("a"), task("b")), {text: "Both done."}}, "a": job("a"), "b": job("b")})
	w.put("a.log", "x")
	w.put("b.log", "x")

	events := lines(t, w.run(3, "run", "--json", "--thread", "t", "--dir", w.project, "--approve", "write_file", "both"))
	jobs := map[any]bool{}
	for _, event := range events {
		require.IsType(t, []any{}, event["ns"])
		require.Contains(t, event, "data")
		if event["agent"] == "general-purpose" {
			jobs[event["tool_call_id"]] = true
		}
	}
	assert.Len(t, jobs, 2)
	last := events[len(events)-1]["data"].(object)
	assert.Subset(t, last, object{"thread_id": "t", "status": "interrupted"})
	assert.Len(t, last["interrupts"], 2)
	assert.Contains(t, w.run(3, "resume", "t"), `Sub-agent general-purpose, working on "b", wants to call write_file`)

	assert.Contains(t, w.run(0, "resume", "t", "--decision", "approve"), "Both done.")
	assert.Equal(t, []string{"a", "b", "x+", "x+"}, []string{w.file("a"), w.file("b2"), w.file("a.log"), w.file("b.log")})
	assert.Equal(t, map[string]int{"both/0": 1, "both/1": 1, "a/0": 1, "a/1": 1, "a/2": 1, "b/0": 1, "b/1": 1, "b/2": 1}, w.requests())
}

func TestSignalsLeaveAResumableThread(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 1, syscall.SIGTERM: 1, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t, report)
			db := filepath.Join(w.home, "my threads.db")
			p := w.hang("run", "--db", db, "--thread", "t 1", "--dir", w.project, "slow")
			require.NoError(t, p.Process.Signal(signal))
			if p.exits(code); signal != syscall.SIGKILL {
				assert.Equal(t, "deepstep: stopped; continue with: deepstep resume 't 1' --db '"+db+"'\n", p.err.String())
				assert.Equal(t, "stopped", w.status("t 1", "--db", db))
			}
			w.put("out.txt", "changed since")
			assert.Contains(t, w.run(0, "resume", "t 1", "--db", db), "Woke up.")
			assert.Equal(t, "changed since", w.file("out.txt"))
			assert.Equal(t, map[string]int{"slow/0": 1, "slow/1": 2}, w.requests())
		})
	}
}

func TestBusyThread(t *testing.T) {
	w := newWorld(t, report)
	holder := w.hang("run", "--thread", "t", "slow")
	w.refuses(1, "is busy", "run", "--thread", "t", "again")
	w.refuses(1, "is busy", "threads", "delete", "t")
	w.refuses(1, "is busy", "resume", "t")
	require.NoError(t, holder.Process.Signal(os.Interrupt))
	holder.exits(1)
}

func TestClosedOutputFreesTheThread(t *testing.T) {
	w := newWorld(t, report)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, reader.Close())
	p := w.command("run", "--thread", "t", "--json", "again")
	p.Stdout = writer
	assert.Contains(t, p.exits(1).err.String(), "output was closed; continue with: deepstep resume t")
	assert.Equal(t, "stopped", w.status("t"))
	w.run(0, "resume", "t")
}

func TestRecursionLimit(t *testing.T) {
	w := newWorld(t, report)
	p := w.command("run", "--thread", "t", "--recursion-limit", "2", "report").exits(1)
	assert.Equal(t, "deepstep: the run used all 2 steps that --recursion-limit allows; continue with: deepstep resume t\n", p.err.String())
	w.run(1, "resume", "t")
	assert.Contains(t, w.run(0, "resume", "t"), "All done.")
	assert.Equal(t, map[string]int{"report/0": 1, "report/1": 1, "report/2": 1}, w.requests())
}

func TestRefusalsChangeNothing(t *testing.T) {
	w := newWorld(t, report)
	notes := w.put("notes.txt", strings.Repeat("not a database\n", 20))
	w.refuses(1, "ollama pull absent", "run", "--model", "ollama:absent", "hi")
	w.refuses(1, "deepstep threads list", "resume", "nobody")
	w.refuses(1, "deepstep threads list", "threads", "show", "nobody")
	w.refuses(1, "--db", "run", "--db", notes, "hi")
	w.refuses(1, "--db", "threads", "list", "--db", notes)
	w.refuses(1, "nowhere (no such file or directory): name one", "run", "--dir", "nowhere", "hi")
	w.refuses(1, "not the header of a Deepstep export", "threads", "import", notes)
	w.refuses(1, "openssl rand", "run", "--key-file", notes, "hi")
	w.refuses(2, "PROMPT is missing", "run")
	w.refuses(2, "PROMPT is missing", "run", " \n")
	w.refuses(2, `got ["delete" "hi"]`, "run", "--approve", "write_file", "delete", "hi")
	w.refuses(2, "after --", "run", "- fix this")
	w.refuses(2, "after --", "run", "--- a/patch")
	w.refuses(2, "must name a file", "run", "--key-file", "", "hi")
	w.refuses(2, "must name a file", "run", "--db", "", "hi")
	w.refuses(2, "must name a file", "run", "--db", w.home+"/folder/", "hi")
	w.refuses(2, "choose from ls", "run", "--approve", "write", "hi")
	w.refuses(2, "ollama:NAME", "run", "--model", "qwen3", "hi")
	w.refuses(2, "goes with --decision reject", "resume", "t", "--decision", "approve", "--message", "why")
	w.refuses(2, "unknown command", "threads", "lsit")
	assert.Equal(t, "No threads.\n", w.run(0, "threads", "list"))
	w.server.Close()
	w.refuses(1, "ollama serve", "run", "hi")

	created, err := os.ReadDir(w.home)
	require.NoError(t, err)
	assert.Empty(t, created)
	assert.Equal(t, strings.Repeat("not a database\n", 20), w.file("notes.txt"))
	assert.NoFileExists(t, notes+"-wal")
}

func TestAgentCannotTouchItsDatabase(t *testing.T) {
	w := newWorld(t, script{"tidy": {
		calls(call("ls", object{"path": "/data"}), call("read_file", object{"file_path": "/data/t.db"}), write("/data/t.db-wal", "x")),
		calls(call("delete", object{"file_path": "/data"})),
		{text: "Done."},
	}})
	require.NoError(t, os.Mkdir(filepath.Join(w.project, "data"), 0o700))
	w.put("data/notes", "x")
	out := w.run(0, "run", "--dir", w.project, "--db", filepath.Join(w.project, "data", "t.db"), "tidy")
	assert.Regexp(t, `← ls: /data/notes[^/]*\n`, out)
	assert.Equal(t, 3, strings.Count(out, "✗"), out)
}
