package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// No file's path is also a directory's. The written scenarios have such clashes, and
// the other calls after which the two sides' files part for good.
var (
	drawnFiles = []string{
		"/a.md", "/b.txt", "/.env", "/src.md", "/notes/a.md", "/notes/old plan.md", "/notes/deep/c.txt", "/notes/.hidden/d.md",
		"/src/main.go", "/src/lib/util.go", "/src/lib/é.md", "/docs/b.md",
	}
	drawnDirs     = []string{"/", "/notes", "/notes/", "/notes/deep", "/src", "/src/lib", "/docs", "/missing"}
	drawnWords    = []string{"apple", "Apple", "pear", "a.b", "aaa", "naïve", "世界", "x = 1", "[y]", "\tplum"}
	drawnPatterns = []string{"*", "*.md", "**/*.md", "*.{go,txt}", "?.md", "[ab].*", "src/*.go", "src/**", "lib/*", "**/deep/*", ".*", "*.none"}
)

type dice struct{ *rand.Rand }

func (d dice) pick(from ...string) string { return from[d.IntN(len(from))] }

// draw makes a random sequence of file calls. The seeds take the backends in turn.
func draw(seed uint64) draft {
	d, names := dice{rand.New(rand.NewPCG(seed, 0))}, slices.Sorted(maps.Keys(backends))
	names = slices.DeleteFunc(names, func(name string) bool { return name == "nested" })
	out := draft{Backends: []string{names[seed%uint64(len(names))]}, Files: map[string]string{}}
	out.Name = fmt.Sprint("seed ", seed)
	for _, path := range drawnFiles {
		if d.IntN(4) > 0 {
			out.Files[path] = d.text()
		}
	}
	var turns []json.RawMessage
	for range 3 {
		out.Steps = append(out.Steps, step{Say: "Go on."})
		for range 3 {
			turns = append(turns, encode([]any{d.change()}), encode([]any{d.look(), d.look(), d.look()}))
		}
		turns = append(turns, encode("Done."))
	}
	out.Script = map[string][]json.RawMessage{mainConversation: turns}
	return out
}

func (d dice) text() string {
	lines := make([]string, d.IntN(7))
	for i := range lines {
		if d.IntN(6) > 0 {
			lines[i] = d.pick(drawnWords...) + " " + d.pick(drawnWords...)
		}
	}
	return strings.Join(lines, "\n") + d.pick("\n", "\n", "")
}

// spell returns a path as a model may write it, at times one that is not allowed.
func (d dice) spell(path string) string {
	switch d.IntN(20) {
	case 0:
		return "." + path
	case 1:
		return strings.ReplaceAll(path, "/", `\`)
	case 2:
		return "/." + strings.ReplaceAll(path, "/", "//")
	case 3:
		return d.pick("/docs/..", "~", "C:") + path
	}
	return path
}

type object = map[string]any

// sometimes adds each of optional to args with an even chance.
func (d dice) sometimes(args, optional object) object {
	for _, name := range slices.Sorted(maps.Keys(optional)) {
		if d.IntN(2) == 0 {
			args[name] = optional[name]
		}
	}
	return args
}

func (d dice) change() object {
	file := d.spell(d.pick(drawnFiles...))
	switch d.IntN(8) {
	case 0:
		return object{"delete": object{"file_path": d.pick(file, file, "/notes/deep", "/src/lib/", "/docs", "/missing")}}
	case 1, 2, 3:
		return object{"write_file": object{"file_path": file, "content": d.text()}}
	}
	old := d.pick(d.pick(drawnWords...), d.pick("a", "aa", "e\n", " ", "\n", ""))
	edit := object{"file_path": file, "old_string": old, "new_string": d.pick("", "fig", "two\nlines", `$1 \n`)}
	return object{"edit_file": d.sometimes(edit, object{"replace_all": true})}
}

func (d dice) look() object {
	file, dir := d.spell(d.pick(drawnFiles...)), d.spell(d.pick(drawnDirs...))
	switch d.IntN(7) {
	case 0:
		return object{"ls": object{"path": d.pick(dir, dir, dir, file)}}
	case 1, 2:
		return object{"read_file": d.sometimes(object{"file_path": file}, object{"offset": d.IntN(6) - 1, "limit": d.IntN(5)})}
	case 3, 4:
		return object{"glob": d.sometimes(object{"pattern": d.pick(drawnPatterns...)}, object{"path": dir})}
	}
	return object{"grep": d.sometimes(object{"pattern": d.pick(drawnWords...)}, object{
		"path": d.pick(dir, dir, file), "glob": d.pick(drawnPatterns...), "output_mode": d.pick("content", "count", "files_with_matches"),
	})}
}
