package ui

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/internal/langchain"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/stream"
)

// The channels that the page shows in a way of their own.
const (
	messagesChannel = "messages"
	filesChannel    = "files"
)

// These are the most files, and tasks of a step, that are listed.
const (
	maxFiles = 300
	maxTasks = 100
)

type snapshot struct {
	Thread checkpoint.Thread `json:"thread"`
	// Checkpoint is empty if the namespace has none yet.
	Checkpoint string `json:"checkpoint"`
	Step       int    `json:"step"`
	Graph      string `json:"graph"`
	// Assistant is the one whose run saved the checkpoint, if a server ran it.
	Assistant  any                `json:"assistant"`
	Next       []string           `json:"next"`
	Tasks      []threads.Task     `json:"tasks"`
	Interrupts []stream.Interrupt `json:"interrupts"`

	// Conversation is nil unless the messages channel holds messages.
	Conversation *conversation `json:"conversation"`
	// Files are the first that match the request, of FileCount.
	Files     []listedFile `json:"files"`
	FileCount int          `json:"file_count"`
	// Values has the other channels, and then the writes that are not applied yet.
	Values []value `json:"values"`
}

type listedFile struct {
	Path string `json:"path"`
	Size int    `json:"size"`
}

type value struct {
	Channel string `json:"channel"`
	JSON    string `json:"json"`
	Cut     bool   `json:"cut"`
	// Waiting is the Kind of an unapplied write.
	Waiting string `json:"waiting,omitempty"`
}

// view returns the checkpoint without what the caller may not see.
func (r *reading) view() (threads.View, error) {
	view, err := threads.Inspect(r.Context(), r.reader.Saver, r.ref)
	if _, unsaved := errors.AsType[*checkpoint.NotFoundError](err); r.ref.Checkpoint == "" && (unsaved || errors.Is(err, checkpoint.ErrNoCheckpoint)) {
		err = nil
	}
	maps.DeleteFunc(view.Values, func(channel string, _ json.RawMessage) bool { return !r.graphs.shows(channel) })
	view.Unapplied = slices.DeleteFunc(view.Unapplied, func(u threads.Update) bool { return u.Kind == "owed" || !r.graphs.shows(u.Channel) })
	return view, err
}

func showState(r *reading) (any, error) {
	end, err := number(r.Request, "end", math.MaxInt32)
	if err != nil {
		return nil, err
	}
	view, err := r.view()
	if err != nil {
		return nil, err
	}
	s := snapshot{
		Thread: r.thread, Checkpoint: view.Ref.Checkpoint, Step: view.Metadata.Step, Graph: view.Graph, Interrupts: wire.List(view.Interrupts),
		Next: wire.List(slices.Compact(slices.Sorted(slices.Values(view.Next)))), Tasks: []threads.Task{}, Files: []listedFile{}, Values: []value{},
	}
	s.Assistant = view.Metadata.Caller["assistant_id"]
	for _, task := range view.Tasks[:min(len(view.Tasks), maxTasks)] {
		task.Input, task.Interrupts = nil, nil
		s.Tasks = append(s.Tasks, task)
	}
	if items, ok := messagesOf(view); ok {
		if s.Conversation, err = r.conversation(view, items, end); err != nil {
			return nil, err
		}
		delete(view.Values, messagesChannel)
	}
	if files, ok := filesOf(view); ok {
		s.listFiles(files, r.Param("file"))
		delete(view.Values, filesChannel)
	}
	for _, channel := range slices.Sorted(maps.Keys(view.Values)) {
		s.add(channel, view.Values[channel], "")
	}
	for _, u := range view.Unapplied {
		if (u.Channel != messagesChannel || s.Conversation == nil) && len(s.Values) < len(view.Values)+maxTasks {
			s.add(u.Channel, u.Value, u.Kind)
		}
	}
	return s, nil
}

func (s *snapshot) add(channel string, data json.RawMessage, waiting string) {
	text := indented(data)
	s.Values = append(s.Values, value{Channel: channel, JSON: cut(text, maxValue), Cut: len(text) > maxValue, Waiting: waiting})
}

func filesOf(view threads.View) (files map[string]file, ok bool) {
	if json.Unmarshal(view.Values[filesChannel], &files) != nil {
		return nil, false
	}
	for _, f := range files {
		if f.Encoding == "" {
			return nil, false
		}
	}
	return files, true
}

func (s *snapshot) listFiles(files map[string]file, part string) {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		// A key without the slash is an index of conflicts.
		if !strings.HasPrefix(path, "/") || !strings.Contains(strings.ToLower(path), strings.ToLower(part)) {
			continue
		}
		size := len(files[path].Content)
		if files[path].Encoding == "base64" {
			size = len(strings.TrimRight(files[path].Content, "=")) * 3 / 4
		}
		if s.FileCount++; s.FileCount <= maxFiles {
			s.Files = append(s.Files, listedFile{path, size})
		}
	}
}

// showValue returns all of a channel or, by its key, of a file or a message.
func showValue(r *reading) (any, error) {
	view, err := r.view()
	if err != nil {
		return nil, err
	}
	channel, key := r.Param("channel"), r.Param("key")
	found := view.Values[channel]
	if key != "" && channel == messagesChannel {
		items, _ := messagesOf(view)
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(items) {
			m, _ := parseMessage(items[i])
			return langchain.MessageOf(m), nil
		}
		found = nil
	} else if key != "" {
		var entries map[string]json.RawMessage
		_ = json.Unmarshal(found, &entries) // any other value has no keys
		found = entries[key]
	}
	if found == nil {
		return nil, web.NotFound("value", strings.TrimSpace(channel+" "+key))
	}
	return found, nil
}
