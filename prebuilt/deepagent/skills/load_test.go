package skills_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/skills"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// disk returns a directory that holds files, and its place on disk.
func disk(t *testing.T, files map[string]string) (backend.Backend, string) {
	t.Helper()
	root := t.TempDir()
	dir, err := backend.Dir(root)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, dir.Close()) })
	for path, text := range files {
		require.NoError(t, dir.Write(t.Context(), path, []byte(text)))
	}
	return dir, root
}

func skillText(name, description string, tools ...string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: %s\nmetadata:\n  include_tools: %s\n---\nBody of %[1]s.\n", name, description, strings.Join(tools, " "))
}

const pdf = "/s/pdf/SKILL.md"

func loadOne(t *testing.T, text string) ([]skills.Skill, []skills.Problem) {
	t.Helper()
	b, _ := disk(t, map[string]string{pdf: text, "/s/zip/SKILL.md": skillText("zip", "Packs.")})
	loaded, problems, err := skills.Load(t.Context(), b, "/s")
	require.NoError(t, err)
	require.Equal(t, "zip", loaded[len(loaded)-1].Name, "the other skill still loads")
	return loaded[:len(loaded)-1], problems
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "---\nname: pdf\ndescription: Fills forms, café too.\nlicense: MIT\ncompatibility: Linux, macOS\n" +
		"allowed-tools: Bash(git status:*) Read\nmetadata:\n  version: 1.10\n  include_tools: fill sign\n---\nBody.\n"
	want := skills.Skill{
		Path: pdf, Name: "pdf", Description: "Fills forms, café too.", License: "MIT", Compatibility: "Linux, macOS",
		AllowedTools: []string{"Bash(git status:*)", "Read"}, Metadata: map[string]string{"version": "1.10", "include_tools": "fill sign"},
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":                 clean,
		"mark and CRLF":         "\ufeff" + with("\n", "\r\n"),
		"CR":                    with("\n", "\r"),
		"UTF-16":                utf16,
		"blank lines first":     "\n \n" + clean,
		"blank lines between":   with("\n", "\n\n"),
		"spaces at line ends":   with("\n", " \t\n"),
		"all indented":          "  " + with("\n", "\n  "),
		"no newline at the end": with("---\nBody.\n", "---"),
		"closed by dots":        with("---\nBody", "...\nBody"),
		"long rules":            with("---", "-----"),
		"keys in other case":    with("name", "Name", "description", "DESCRIPTION", "metadata", "Metadata", "include_tools", "Include-Tools"),
		"underscore":            with("allowed-tools", "allowed_tools"),
		"camel case":            with("allowed-tools", "allowedTools"),
		"licence":               with("license", "licence"),
		"commas":                with(") Read", "), Read", "fill sign", "fill,sign"),
		"lists":                 with(" Bash(git status:*) Read", "\n- Bash(git status:*)\n- Read", "fill sign", "[fill, sign]", "Linux, macOS", "[Linux, macOS]"),
		"tools at the top":      with("  include_tools", "include_tools"),
		"tabs":                  with("\n  ", "\n\t"),
		"no space after a key":  with("name: ", "name:"),
		"no-break space":        with("name: ", "name:\u00a0"),
		"folded":                with("Fills forms, ", ">\n  Fills forms,\n  "),
		"wrapped at the margin": with("forms, ", "forms,\n"),
		"comments":              with("name: pdf", "# Mine\nname: pdf", "too.", "too. # for now"),
	} {
		t.Run(name, func(t *testing.T) {
			loaded, problems := loadOne(t, text)
			assert.Equal(t, []skills.Skill{want}, loaded)
			assert.Empty(t, problems)
		})
	}
}

func TestProseNeedsNoQuotes(t *testing.T) {
	for _, prose := range []string{
		"Use when: a form is due", "Use for:", "Fixes #12 and: more", "Fixes #12 too", `"Smart" forms`, "`pdf` forms", "*Only* forms",
		"[beta] Forms", "@team forms", "- forms", "404", "yes", `C:\forms: "all"`, "> 5 pages", "!important forms",
	} {
		loaded, problems := loadOne(t, skillText("pdf", prose))
		require.Empty(t, problems, prose)
		assert.Equal(t, prose, loaded[0].Description)
	}
	loaded, _ := loadOne(t, skillText("pdf", "|\n  One\n  ---\n  Two"))
	assert.Equal(t, "One\n---\nTwo", loaded[0].Description)
}

func TestBadFileIsSkippedWithItsReason(t *testing.T) {
	for text, reason := range map[string]string{
		"":                        "no front matter",
		"# PDF\n---\n":            "no front matter",
		"---\nname: pdf\n":        "never ends",
		"---\n---\n":              `add the line "name: pdf"`,
		"---\nname: pdf\n---\n":   "no description",
		"---\nJust words.\n---\n": "line 2: write one key: value",
		skillText("pdf", "null"):  "no description",
		skillText("pdf", ""):      "no description",
		skillText("pdf", "[a]"):   "line 3: the description is not text",
		"\x00\x01":                "not text",

		"\n" + skillText("pdf", "A\nName: other"):     "lines 3 and 5 both set Name",
		"---\nname: pdf\nmetadata:\n  a: b: c\n---\n": "not valid YAML: line 4",
		"---\n" + strings.Repeat("a: b\n", 14000):     "within 64 KiB",

		skillText("pdf", "A") + strings.Repeat("x", 10<<20): "larger than 10 MiB",
	} {
		loaded, problems := loadOne(t, text)
		assert.Empty(t, loaded, reason)
		require.Len(t, problems, 1, reason)
		assert.Equal(t, skills.Problem{Type: "skill_problem", Path: pdf, Reason: problems[0].Reason, Skipped: true}, problems[0])
		assert.Contains(t, problems[0].Reason, reason)
	}
}

func TestWarningKeepsTheSkill(t *testing.T) {
	for text, reason := range map[string]string{
		skillText("PDF Forms", "A"):                        "lowercase",
		skillText("p--df", "A"):                            "single hyphens",
		skillText(strings.Repeat("a", 65), "A"):            "up to 64",
		skillText("forms", "A"):                            `its folder, "pdf"`,
		skillText("pdf", "Caf\xe9"):                        "line 3 has a character that is not UTF-8",
		skillText("pdf", "A\nallowed-tool: Read"):          "unknown keys are ignored: allowed-tool",
		skillText("pdf", "A\nlicense: {a: b}"):             "line 4: license has the wrong form",
		skillText("pdf", "A", "\n  deep: {a: b}"):          "metadata.deep is not text",
		"---\nname: pdf\ndescription: A\nmetadata: x\n---": "metadata has the wrong form",
	} {
		loaded, problems := loadOne(t, text)
		assert.Len(t, loaded, 1, reason)
		require.Len(t, problems, 1, reason)
		assert.False(t, problems[0].Skipped)
		assert.Contains(t, problems[0].Reason, reason)
	}
}

func TestLongTextsAreCutByCharacter(t *testing.T) {
	loaded, problems := loadOne(t, skillText("pdf", strings.Repeat("é", 1025)+"\ncompatibility: "+strings.Repeat("é", 501)))
	assert.Equal(t, strings.Repeat("é", 1024), loaded[0].Description)
	assert.Equal(t, strings.Repeat("é", 500), loaded[0].Compatibility)
	assert.Len(t, problems, 2)
}

func TestSources(t *testing.T) {
	b, root := disk(t, map[string]string{
		"/user/a/SKILL.md": skillText("a", "User's."), "/user/b/skill.md": skillText("b", "User's."),
		"/user/README.md": "", "/user/.git/HEAD": "", "/user/loose.md": "", "/user/pack.zip": "",
		"/user/group/c/SKILL.md": skillText("c", "Too deep."), "/user/typo/SKILL.md.txt": "",
		"/project/a/SKILL.md": skillText("a", "Project's."),
		"/one/SKILL.md":       skillText("one", "Alone."), "/one/scripts/run.sh": "", "/one/notes.md": "",
		"/two/SKILL.md": skillText("two", "By its file."),
	})
	require.NoError(t, os.Symlink("nowhere", filepath.Join(root, "user/link")))
	loaded, problems, err := skills.Load(t.Context(), b, "/user/", "project", "/project/a", "/one", "/two/SKILL.md", "/absent")
	require.NoError(t, err)
	var paths []string
	for _, skill := range loaded {
		paths = append(paths, skill.Path)
	}
	assert.Equal(t, []string{"/project/a/SKILL.md", "/user/b/skill.md", "/one/SKILL.md", "/two/SKILL.md"}, paths)
	want := []string{
		"/user/group: it has no SKILL.md", "/user/link: it is a link", "/user/loose.md: a skill needs a folder: move it to /user/loose/SKILL.md",
		"/user/pack.zip: it is an archive", "/user/typo: it has no SKILL.md: rename SKILL.md.txt",
		"/user/a/SKILL.md: /project/a/SKILL.md is also named", "/absent: it does not exist",
	}
	require.Len(t, problems, len(want))
	for i := range want {
		assert.Contains(t, problems[i].String(), "skipped "+want[i])
	}
}

func TestLoadRefuses(t *testing.T) {
	b, root := disk(t, nil)
	_, _, err := skills.Load(t.Context(), b, "~/skills")
	require.ErrorIs(t, err, backend.ErrInvalidPath)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, err = skills.Load(cancelled, b, "/")
	require.ErrorIs(t, err, context.Canceled)

	for i := range 1001 {
		require.NoError(t, os.WriteFile(filepath.Join(root, fmt.Sprint(i)), nil, 0o600))
	}
	_, problems, err := skills.Load(t.Context(), b, "/")
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(problems), "more than 1000 entries")
}
