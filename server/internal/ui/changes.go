package ui

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/journal"
)

// delta is a value, an entry or an item that a step changed. A side is nil if it is absent.
type delta struct {
	channel, key  string
	before, after []byte
}

// change is a delta as the page shows it.
type change struct {
	Channel string `json:"channel"`
	Key     string `json:"key,omitempty"`
	// Kind is "added", "removed" or "changed".
	Kind string `json:"kind"`
	// Text is one line in the timeline, and otherwise the hunks of a unified diff.
	Text string `json:"text"`
}

// changes is the first few of a step's.
type changes struct {
	Changes []change `json:"changes"`
	More    int      `json:"more"`
}

// parentOf returns p's parent, or nil for none. A guess saves a read if it is right.
func (r *reading) parentOf(p, guess *journal.Position) (*journal.Position, error) {
	if p.Parent == 0 {
		return nil, nil
	} else if guess != nil && guess.Seq == p.Parent {
		return guess, nil
	}
	return r.reader.At(r.Context(), p.Namespace, p.Parent)
}

// describe words up to limit of the deltas between p and its parent.
func (r *reading) describe(p, parent *journal.Position, limit int, word func(kind, before, after string) string) (changes, error) {
	before := new(journal.State)
	if parent != nil {
		before = parent.State
	}
	deltas := slices.DeleteFunc(deltasOf(p, before), func(d delta) bool { return !r.graphs.shows(d.channel) })
	// What an agent said matters more than its bookkeeping.
	rank := func(d delta) int { return slices.Index([]string{"todos", filesChannel, messagesChannel}, d.channel) }
	slices.SortStableFunc(deltas, func(a, b delta) int { return cmp.Compare(rank(b), rank(a)) })
	shown := changes{Changes: []change{}, More: max(len(deltas)-limit, 0)}
	for _, d := range deltas[:len(deltas)-shown.More] {
		kind := "changed"
		if d.before == nil {
			kind = "added"
		} else if d.after == nil {
			kind = "removed"
		}
		was, wasErr := readable(d.before)
		is, err := readable(d.after)
		if err = cmp.Or(err, wasErr); err != nil {
			return shown, p.Damaged(err)
		}
		shown.Changes = append(shown.Changes, change{d.channel, d.key, kind, word(kind, was, is)})
	}
	return shown, nil
}

// deltasOf looks only at what p's record names, unless that holds whole values.
func deltasOf(p *journal.Position, before *journal.State) (deltas []delta) {
	whole, entries := map[string]bool{}, map[[2]string]bool{}
	if p.Base == 0 {
		for _, channel := range before.Channels() {
			whole[channel] = true
		}
	}
	for _, c := range p.Changes {
		if c.Op != journal.Inherit && c.Op != journal.Put && c.Op != journal.PatchKey && c.Op != journal.Delete {
			whole[c.Channel] = true
		}
	}
	for _, c := range p.Changes {
		if entry := [2]string{c.Channel, c.Key}; c.Op != journal.Inherit && !whole[c.Channel] && !entries[entry] {
			entries[entry] = true
			deltas = append(deltas, delta{c.Channel, c.Key, before.Entry(c.Channel, c.Key), p.State.Entry(c.Channel, c.Key)})
		}
	}
	for _, channel := range slices.Sorted(maps.Keys(whole)) {
		deltas = append(deltas, compare(channel, before, p.State)...)
	}
	return slices.DeleteFunc(deltas, func(d delta) bool { return bytes.Equal(d.before, d.after) })
}

func compare(channel string, before, after *journal.State) (deltas []delta) {
	old, wasList := itemsOf(before, channel)
	now, isList := itemsOf(after, channel)
	if wasList && isList {
		for len(old) > 0 && len(now) > 0 && bytes.Equal(old[0], now[0]) {
			old, now = old[1:], now[1:]
		}
		for len(old) > 0 && len(now) > 0 && bytes.Equal(old[len(old)-1], now[len(now)-1]) {
			old, now = old[:len(old)-1], now[:len(now)-1]
		}
		deltas = slices.Repeat([]delta{{channel: channel}}, max(len(old), len(now)))
		for i, item := range old {
			deltas[i].before = item
		}
		for i, item := range now {
			deltas[i].after = item
		}
		return deltas
	}
	was, wasMap := entriesOf(before.Value(channel))
	is, isMap := entriesOf(after.Value(channel))
	if !wasMap || !isMap {
		return []delta{{channel, "", before.Value(channel), after.Value(channel)}}
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		deltas = append(deltas, delta{channel, key, was[key], is[key]})
	}
	return deltas
}

// itemsOf and entriesOf take an absent value for an empty one.
func itemsOf(s *journal.State, channel string) (items [][]byte, ok bool) {
	if items = s.Items(channel); items != nil {
		return items, true
	}
	data := s.Value(channel)
	items, err := codec.SplitList(data)
	return items, err == nil || data == nil
}

func entriesOf(data []byte) (entries map[string][]byte, ok bool) {
	keys, values, err := codec.SplitMap(data)
	entries = make(map[string][]byte, len(keys))
	for i, key := range keys {
		entries[key] = values[i]
	}
	return entries, err == nil || data == nil
}

// maxChanges is the most that are shown of one step.
const maxChanges = 100

func showChanges(r *reading) (any, error) {
	p, err := r.position()
	if err != nil || p == nil {
		return changes{Changes: []change{}}, err
	}
	parent, err := r.parentOf(p, nil)
	if err != nil {
		return nil, err
	}
	return r.describe(p, parent, maxChanges, func(_, before, after string) string {
		_, hunks, _ := strings.Cut(udiff.Unified("a", "b", wholeLines(before), wholeLines(after)), "+++ b\n")
		return cut(hunks, maxValue)
	})
}

// wholeLines ends the last line, which spares the diff a remark about it.
func wholeLines(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
