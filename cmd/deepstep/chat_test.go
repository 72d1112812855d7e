//go:build unix

package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// prompt follows the sequence that turns on bracketed paste.
const prompt = "\x1b[?2004h> "

func TestChatHoldsAConversation(t *testing.T) {
	w := newWorld(t, script{
		"plan it":            {calls(plan("in_progress", "pending")), {text: "Planned."}},
		"/a is: one\ntwo\n3": {{text: "Pasted."}},
	})
	w.refuses(2, "needs a terminal", "chat")
	term := w.terminal("chat", "--thread", "t", "--todos")
	term.reply(prompt, "never sent\x03")
	term.reply(prompt, "lan itt\x7f\x01p\r") // Backspace, Ctrl-A
	term.await("[>] Look")
	term.await("Planned.")
	term.reply(prompt, "/a is: \x1b[200~one\rtwo\r\n3\x1b[201~\r")
	term.await("Pasted.")
	term.reply(prompt, "/todos\r")
	term.await("[ ] Tell")
	term.reply(prompt, "/tods\r")
	term.await("no command /tods")
	term.reply(prompt, "\x1b[A\x1b[A\r") // Up, twice
	term.await("[ ] Tell")
	term.reply(prompt, "unscripted\r")
	term.await("continue with: /resume")
	term.reply(prompt, "\x04")
	term.await("deepstep chat --thread t")
	term.exits(0)
	assert.Equal(t, "plan it", w.sent("unscripted").Messages[1].Content)

	term = w.terminal("chat", "--thread", "t")
	assert.Regexp(t, `(?s)human +unscripted.*\[>\] Look`, term.await("did not finish"))
	term.await(prompt)
	require.NoError(t, term.Process.Signal(syscall.SIGTERM))
	term.exits(1)
}

func TestCtrlCStopsTheTurnAndNotTheChat(t *testing.T) {
	w := newWorld(t, script{"slow": report["slow"], "slower": {{hangs: true}}, "hi": {{text: "Hello."}}})
	term := w.terminal("chat", "--thread", "t")
	for _, step := range [][3]string{{"slow", "/resume", "Woke"}, {"slower", "hi", "Hello."}} {
		term.reply(prompt, step[0]+"\r")
		<-w.hanging
		term.reply("partial", "\x03") // so the reply is streamed before it ends
		term.await("stopped; continue with: /resume")
		term.reply(prompt, step[1]+"\r")
		term.await(step[2])
	}
	term.reply(prompt, "/exit\r")
	term.exits(0)
	assert.Equal(t, 1, w.requests()["slow/0"])
	assert.Equal(t, "idle", w.status("t"))
}

func TestChatAsksAgainOnlyUnderTheSameRules(t *testing.T) {
	w := newWorld(t, report)
	term := w.terminal("chat", "--thread", "t", "--dir", w.project, "--approve", "write_file")
	term.reply(prompt, "again\r")
	term.reply(question, "\x03")
	term.await("still wait")

	other := w.terminal("chat", "--thread", "t", "--approve", "")
	other.await("no longer asks before write_file")
	other.reply(prompt, "/resume\r")
	other.await("earlier rules")
	other.reply(prompt, "\x04")
	other.exits(0)
	assert.Equal(t, "(missing)", w.file("again.txt"))

	term.reply(prompt, "/resume now\r")
	term.await("no command /resume now")
	term.reply(prompt, "/Resume\r")
	term.reply(question, "y\r")
	term.reply(prompt, "\x04")
	term.exits(0)
	assert.Equal(t, "again", w.file("again.txt"))
}

func edit(path, before, after string) object {
	return call("edit_file", object{"file_path": path, "old_string": before, "new_string": after})
}

func TestReviewShowsDiffsAndOffersFourDecisions(t *testing.T) {
	w := newWorld(t, script{"change": {
		calls(edit("/a", "two", "2"), write("/b", "same\nnew\x1b\n"), write("/c", "c"), edit("/d", "x", "y")), {text: "Done."},
	}})
	w.put("a", "one\r\ntwo\r\nthree\r\n")
	w.put("b", "same\nold\n")
	editor := w.put("editor", "#!/bin/sh\necho mine >> \"$1\"\n")
	require.NoError(t, os.Chmod(editor, 0o700))
	w.env = append(w.env, "NO_COLOR=1", "EDITOR="+editor)
	term := w.terminal("run", "--dir", w.project, "--approve", "write_file,edit_file", "change")
	shown := func() string { return strings.NewReplacer("\r", "", "    │ ", "").Replace(term.await(question)) }

	assert.Contains(t, shown(), "@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n")
	term.reply("later", "e\r")
	term.reply("[2] new_string", "2\r")
	term.reply("new_string: 2", "2\r")
	assert.Contains(t, shown(), "-two\n+22\n")
	term.reply("later", "y\r")

	assert.Contains(t, shown(), " same\n-old\n+new\\x1b\n")
	term.reply("later", "e\r")
	term.reply("Edit which?", "content\r")
	assert.Contains(t, shown(), "+mine\n")
	term.reply("later", "y\r")

	assert.Contains(t, shown(), "a new file")
	term.reply("later", "r\r")
	term.reply("will not run", "I wrote it\r")

	assert.Contains(t, shown(), "the text alone")
	term.reply("later", "n\r")
	term.reply("why", "\r")
	outcome := term.await("Done.")
	assert.Regexp(t, `(?s)new_string="22".*← write_file: I wrote it.*✗ edit_file`, outcome)
	assert.Equal(t, 4, strings.Count(outcome, "→"), outcome)
	term.exits(0)
	assert.Equal(t, []string{"one\r\n22\r\nthree\r\n", "same\nnew\x1b\nmine\n", "(missing)"}, []string{w.file("a"), w.file("b"), w.file("c")})
}

func TestReviewSeesFilesInTheThreadAndSurvivesABadEdit(t *testing.T) {
	w := newWorld(t, script{
		"start": {calls(write("/a", "one\ntwo\n")), calls(task("general-purpose", "mend")), calls(plan("pending", "pending")), {text: "Done."}},
		"mend":  {calls(edit("/a", "two", "2")), {text: "Mended."}},
	})
	term := w.terminal("run", "--todos", "--approve", "edit_file,write_todos", "start")
	term.await("@@ -1,2 +1,2 @@")
	term.reply(question, "y\r")
	term.reply(question, "e\r")
	term.reply("\x1b[?2004htodos: ", "\x15[1]\r") // Ctrl-U
	term.reply(question, "y\r")
	term.await("no decision was used")
	term.reply(question, "y\r")
	term.await("Done.")
	term.exits(0)
}
