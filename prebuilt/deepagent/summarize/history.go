package summarize

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"slices"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/internal/compact"
	"github.com/deepstep-go/deepstep/prebuilt/internal/spill"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// partSize is the size at which a history goes on in a new file. A backend appends by
// rewriting, so without it each compaction would cost more than the last.
const partSize = 1 << 20

// history is the files that hold a conversation's originals.
type history struct {
	ID    string `json:"id"`
	Parts int    `json:"parts"`
}

func (h history) path(files spill.Files, part int) string {
	if part == 1 {
		return files.HistoryPath(h.ID + ".md")
	}
	return files.HistoryPath(fmt.Sprintf("%s.%d.md", h.ID, part))
}

func (h history) pointer(files spill.Files) string {
	if h.Parts == 1 {
		return fmt.Sprintf("The full text is in %s; grep it for details.", h.path(files, 1))
	}
	return fmt.Sprintf("The full text is in the files from %s to %s; grep them for details.", h.path(files, 1), h.path(files, h.Parts))
}

// GuardToolCall keeps the model from putting a file where the history must go. No request
// could then be compacted, so the model would never be asked again, and could not undo it.
func (s *summarizer) GuardToolCall(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	if call.Tool.Name() == "write_file" {
		path, _ := call.Tool.Touches(call.Args)
		if err := s.files.Reserve(path); err != nil {
			return model.Message{}, err
		}
	}
	return next(ctx, call)
}

var errPartFull, errSectionPresent = errors.New("the part is full"), errors.New("the section is there")

// add appends messages as a section. A step that runs again after a crash finds its
// section there already, and leaves it.
func (h history) add(ctx context.Context, files spill.Files, messages []model.Message) (history, error) {
	if h.ID == "" {
		// The same on a rerun, and different for each sub-agent, even for two forks.
		info, _ := graph.Info(ctx)
		id := spill.Hash(fmt.Appendf(nil, "%+q %+q %+q", info.Thread, info.Namespace, messages[0].ID))
		h = history{ID: observe.Pin(ctx, "history", id), Parts: 1}
	}
	body, err := transcribe(ctx, files, messages)
	if err != nil {
		return h, err
	}
	mark := fmt.Appendf(nil, " (%s)\n", spill.Hash([]byte(messages[len(messages)-1].ID+body)))
	section := fmt.Appendf(nil, "## Summarized at %s%s\n%s", time.Now().UTC().Format(time.RFC3339), mark, body)
	for ; ; h.Parts++ {
		path := h.path(files, h.Parts)
		err := files.Edit(ctx, path, func(old []byte) ([]byte, error) {
			if bytes.Contains(old, mark) {
				return nil, errSectionPresent
			} else if len(old) >= partSize {
				return nil, errPartFull
			}
			return slices.Concat(old, section), nil
		})
		switch {
		case errors.Is(err, errSectionPresent):
			return h, nil
		case errors.Is(err, fs.ErrNotExist):
			return h, files.Write(ctx, path, section)
		case !errors.Is(err, errPartFull):
			return h, err
		}
	}
}

// transcribe writes messages out, and saves their media beside the history.
func transcribe(ctx context.Context, files spill.Files, messages []model.Message) (_ string, err error) {
	body := compact.Transcript(messages, func(block model.Block) string {
		if block.Type == model.BlockThinking {
			return "[thinking] " + block.Text
		}
		path := files.HistoryPath("media/" + spill.Hash(block.Data) + extension(block.MIMEType))
		err = cmp.Or(err, files.Write(ctx, path, block.Data))
		return fmt.Sprintf("[%s] %s", block.Type, path)
	})
	return body, err
}

// extension prefers the one that is named like the type, such as .jpeg to .jfif.
func extension(mimeType string) string {
	known, _ := mime.ExtensionsByType(mimeType)
	if _, subtype, _ := strings.Cut(mimeType, "/"); slices.Contains(known, "."+subtype) {
		return "." + subtype
	}
	return append(known, ".bin")[0]
}
