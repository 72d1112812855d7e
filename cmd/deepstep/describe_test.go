package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/definition"
)

const greetSkill = "---\nname: greet\ndescription: Use it to greet.\n---\nSay hello.\n"

func TestDescribeGivesOneDigestInEveryFolder(t *testing.T) {
	w := newWorld(t, nil)
	w.put("skills/greet/SKILL.md", greetSkill)
	elsewhere := t.TempDir()
	require.NoError(t, os.CopyFS(elsewhere, os.DirFS(w.project)))
	describe := func(dir string, more ...string) string {
		return w.run(0, append([]string{"describe", "--dir", dir, "--skills", "/skills", "--memory", "/AGENTS.md", "--approve", "delete"}, more...)...)
	}

	printed := describe(w.project, "--json")

	assert.Equal(t, printed, describe(elsewhere, "--json"))
	assert.NotContains(t, printed, filepath.Dir(w.project))
	assert.NotContains(t, printed, w.server.URL)
	document, err := definition.Parse([]byte(printed))
	require.NoError(t, err)
	assert.Equal(t, document.Digest(), lines(t, printed)[0]["digest"])
	assert.Regexp(t, `(?s)`+document.Digest()+`.*ollama:qwen3:8b.*disk, /.deepstep in state.*Asks before delete.*/skills, hashed files: 1`+
		`.*/AGENTS.md, writable, in disk, shared with everyone.*general-purpose.*only by its name and declared version`, describe(w.project))
	saved, err := os.ReadDir(w.home)
	require.NoError(t, err)
	assert.Empty(t, saved)
	assert.Empty(t, w.requests())
}

func TestResumeAfterASkillHasChanged(t *testing.T) {
	w := newWorld(t, script{"go": {calls(write("/out.txt", "x")), {text: "Done."}}})
	w.put("skills/greet/SKILL.md", greetSkill)
	w.run(3, "run", "--thread", "sealed", "--sealed", "--dir", w.project, "--skills", "/skills", "--approve", "write_file", "go")
	w.run(3, "run", "--thread", "open", "--dir", w.project, "--skills", "/skills", "--approve", "write_file", "go")
	digest := lines(t, w.run(0, "describe", "--thread", "sealed", "--json"))[0]["digest"].(string)
	w.put("skills/greet/SKILL.md", greetSkill+"Then wave.\n")

	refusal := w.command("resume", "sealed", "--decision", "approve").exits(1).err.String()
	assert.Regexp(t, "changed from "+digest[:19]+" .* in /skills/~1skills, .*new prompt", refusal)
	assert.Equal(t, "(missing)", w.file("out.txt"))
	assert.Regexp(t, `(?s)definition has changed.*/skills/~1skills.*Done\.`, w.run(0, "resume", "open", "--decision", "reject"))

	w.put("skills/greet/SKILL.md", greetSkill)
	assert.Contains(t, w.run(0, "resume", "sealed", "--decision", "approve"), "Done.")
	assert.Equal(t, "x", w.file("out.txt"))
}

func TestSealedRefusesWhatItCannotConfine(t *testing.T) {
	w := newWorld(t, nil)
	w.refuses(1, "at or above the home folder", "describe", "--sealed", "--dir", w.home)
	w.refuses(1, "leave out --shell or --sealed", "describe", "--sealed", "--dir", w.project, "--shell=unconfined")
	w.refuses(1, "give --dir", "run", "--sealed", "--skills", "/skills", "go")
}
