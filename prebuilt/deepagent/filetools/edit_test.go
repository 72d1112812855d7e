package filetools_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/backendtest"
)

func edit(before, after string, all bool) args {
	return args{"file_path": "/f", "old_string": before, "new_string": after, "replace_all": all}
}

func TestEdit(t *testing.T) {
	onEachBackend(t, nil, func(t *testing.T, s *session) {
		for _, c := range []struct{ content, before, after, want string }{
			{"aaa", "aa", "b", "ba"},
			{"a\r\nb\r\nc\r\n", "a\nb", "x\ny", "x\r\ny\r\nc\r\n"},
			{"a\r\nb\r\n", "a\r\nb", "x\r\ny", "x\r\ny\r\n"},
			{"a\r\nb", "b", "x\ny", "a\r\nx\r\ny"},
			{"a\r\nb\r\n", "\nb", "", "a\r\n"},
			{"a\nb\r\nc\n", "b", "x\ny", "a\nx\r\ny\r\nc\n"},
			{"caf\xe9 a", " a", " b", "caf\xe9 b"},
		} {
			s.save("/f", c.content)
			assert.Equal(t, "Replaced 1 occurrence in /f.", s.call("edit_file", edit(c.before, c.after, false)))
			assert.Equal(t, c.want, s.load("/f"))
		}
		s.save("/f", "a a a")
		assert.Equal(t, "Replaced 3 occurrences in /f.", s.call("edit_file", edit("a", "aa", true)))
		assert.Contains(t, s.call("edit_file", edit("a", "a", true)), "Nothing changed")
	})
}

func TestRefusedEditsNameTheCause(t *testing.T) {
	onEachBackend(t, nil, func(t *testing.T, s *session) {
		for _, c := range []struct{ content, before, want string }{
			{"a", "", "old_string is empty"},
			{"", "a", "file is empty"},
			{"a\rb\r", "a\nb", "carriage return"},
			{"a a", "a", "occurs 2 times"},
			{"a", "b", "copy the text exactly"},
			{"a x", "b", "may be done already"},
			{"a\nb", "b\n", "final newline"},
			{"a\nb\n", "1  a\n2  b", "line numbers"},
			{"a\nb\n", `a\nb`, "real newlines"},
			{"{\n\ta\n}", "{\n    a", `line breaks differ from the file, which has "{\n\ta".`},
			{"café = 1\r\nport = 8080\r\n", "port=8080", `which has "port = 8080".`},
			{strings.Repeat("a ", 200), strings.Repeat("a", 200), "differ from the file. Read the lines again"},
			{"caf\xe9", "café", "not UTF-8"},
			{"a\x00b\x00", "a", "UTF-16 without a byte order mark"},
			{"\xff\xfea\x00\x00\xd8", "a", "damaged UTF-16"},
		} {
			s.save("/f", c.content)
			assert.Contains(t, s.fail("edit_file", edit(c.before, "x", false)), c.want)
			assert.Equal(t, c.content, s.load("/f"))
		}
	})
}

func TestEditOfCRLFMirrorsEditOfLF(t *testing.T) {
	b := backend.State()
	text := func(least int) *rapid.Generator[string] {
		return rapid.StringOfN(rapid.RuneFrom([]rune("aé\n")), least, 3, -1)
	}
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	backendtest.InTask(t, b, func(ctx context.Context) {
		rapid.Check(t, func(t *rapid.T) {
			before, after := text(1).Draw(t, "old"), text(0).Draw(t, "new")
			content := strings.Join(rapid.SliceOfN(text(0), 1, 4).Draw(t, "parts"), before) + "\n" + before
			s := newSession(ctx, t, b, 0)
			s.save("/f", crlf(content))
			s.call("edit_file", edit(before, after, true))
			require.Equal(t, crlf(strings.ReplaceAll(content, before, after)), s.load("/f"))
		})
	})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			saved, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
			require.NoError(t, err)
			return saved
		}
	}
	forms := map[string]func(string) string{
		"CRLF":             crlf,
		"byte order mark":  func(text string) string { return "\ufeff" + text },
		"no final newline": func(text string) string { return strings.TrimSuffix(text, "\n") },
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
	}
	onEachBackend(t, nil, func(t *testing.T, s *session) {
		for name, form := range forms {
			s.save("/f", form("café\n😀 é\n"))
			assert.Equal(t, "1  café\n2  😀 é", s.call("read_file", args{"file_path": "/f"}), name)
			assert.Equal(t, "/f:\n  1: café\n  2: 😀 é", s.call("grep", args{"pattern": "é", "output_mode": "content"}), name)
			s.call("edit_file", edit("café\n😀", "thé\n\n", false))
			assert.Equal(t, form("thé\n\n é\n"), s.load("/f"), name)
		}

		s.save("/f", "caf\xe9\n")
		assert.Contains(t, s.call("read_file", args{"file_path": "/f"}), "not UTF-8")
		assert.Contains(t, s.call("grep", args{"pattern": "café"}), "Not UTF-8")
		s.save("/f", "a\x00b\x00")
		assert.Contains(t, s.call("grep", args{"pattern": "ab"}), "UTF-16 without")
	})
}
