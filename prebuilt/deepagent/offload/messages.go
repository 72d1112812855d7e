package offload

import (
	"context"
	"slices"
	"sync"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/internal/compact"
	"github.com/deepstep-go/deepstep/prebuilt/internal/spill"
	"github.com/deepstep-go/deepstep/state"
)

var (
	// savedMessages holds the paths of the user messages that are in files.
	savedMessages = state.Value[[]string]("offloaded_messages", state.Private)
	mirrors       = state.Untracked[*mirror]("offload_mirror", state.Private)
)

// mirror is the conversation with previews for its large user messages. It lasts for a
// run and grows with the conversation, so that no turn copies or scans the history.
type mirror struct {
	mu     sync.Mutex
	cursor compact.Cursor
	// messages is nil while there is nothing to preview.
	messages []model.Message
	// originals are the texts that the previews point to.
	originals []original
}

type original struct{ path, text string }

// previewMessages returns messages as the model is to see them. The state keeps the
// user's own words.
func (m *middleware) previewMessages(ctx context.Context, messages []model.Message) ([]model.Message, error) {
	view, err := mirrors.Read(ctx)
	if err == nil && view == nil {
		view = &mirror{}
		err = graph.Write(ctx, mirrors.Write(view))
	}
	if err != nil {
		return nil, err
	}
	view.mu.Lock()
	defer view.mu.Unlock()
	m.extend(view, messages)
	if view.messages == nil {
		return messages, nil
	}
	if saved, err := m.save(ctx, view.originals); !saved {
		return messages, err
	}
	return slices.Clip(view.messages), nil
}

func (m *middleware) extend(view *mirror, messages []model.Message) {
	seen := view.cursor.Advance(messages)
	if seen == 0 {
		view.messages, view.originals = nil, nil
	}
	for i := seen; i < len(messages); i++ {
		message := messages[i]
		if message.Role == model.RoleUser && !compact.IsDigest(message) {
			if text := spill.Text(message.Content); exceeds(text, m.messageLimit) {
				path := m.files.HistoryPath(spill.Hash([]byte(text)) + ".md")
				message.Content = spill.WithText(message.Content, m.files.Preview(path, text, m.messageLimit))
				view.originals = append(view.originals, original{path: path, text: text})
			}
		}
		if len(view.originals) > 0 {
			view.messages = append(append(view.messages, messages[len(view.messages):i]...), message)
		}
	}
}

// save writes the originals that the thread has not yet saved, and reports whether all
// now are. That is recorded in the state, since a failed step takes its files back.
func (m *middleware) save(ctx context.Context, originals []original) (bool, error) {
	saved, err := savedMessages.Read(ctx)
	if err != nil {
		return false, err
	}
	for _, o := range originals {
		if slices.Contains(saved, o.path) {
			continue
		}
		moved := spill.Moved{Path: o.path, Tokens: tokens.Text(o.text), Err: m.files.Write(ctx, o.path, []byte(o.text))}
		if err := report(ctx, moved); moved.Err != nil {
			return false, err
		}
		saved = append(slices.Clip(saved), o.path)
		if err := graph.Write(ctx, savedMessages.Write(saved)); err != nil {
			return false, err
		}
	}
	return true, nil
}
