// Package spill moves text out of a conversation and into a backend's files.
package spill

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/internal/statefiles"
	"github.com/deepstep-go/deepstep/state"
)

const (
	resultsDir = "large_tool_results"
	historyDir = "conversation_history"
	maxStem    = 64

	// LeastWindow is the smallest window that holds a preview, a summary and a reply.
	LeastWindow = 512
)

// Files saves text in a backend, for a model with the given window.
type Files struct {
	Backend backend.Backend
	Window  int
}

// Check returns what is wrong with the settings.
func (f Files) Check() error {
	if f.Backend == nil {
		return errors.New("the backend is nil: pass one, such as backend.State()")
	}
	if f.Window < LeastWindow {
		return fmt.Errorf("Config.Window is %d: set it to the model's window in tokens, at least %d", f.Window, LeastWindow)
	}
	return nil
}

// Channels returns those that the backend needs.
func (f Files) Channels() []state.Channel { return statefiles.Channels(f.Backend) }

// untouchable keeps a replay from changing a backend, which may be the user's. The
// thread's own files must be as they were, since the tools that change those do run.
func (f Files) untouchable(ctx context.Context) bool {
	return observe.Replaying(ctx) && !statefiles.Only(f.Backend)
}

// Write is the backend's, except that a replay writes nothing outside the thread.
func (f Files) Write(ctx context.Context, path string, data []byte) error {
	if f.untouchable(ctx) {
		return nil
	}
	return blocked(f.Backend.Write(ctx, path, data))
}

// Edit is the backend's, except that a replay changes nothing outside the thread.
func (f Files) Edit(ctx context.Context, path string, change func([]byte) ([]byte, error)) error {
	if f.untouchable(ctx) {
		return nil
	}
	return blocked(f.Backend.Edit(ctx, path, change))
}

func blocked(err error) error {
	if errors.Is(err, backend.ErrNotDir) {
		return fmt.Errorf("%w: a file has the name of that folder; move it, or give a composite backend an ArtifactsRoot", err)
	}
	return err
}

// Reserve returns an error if a file at the clean path would take the place of a folder
// that text is saved in.
func (f Files) Reserve(name string) error {
	root := backend.ArtifactsRoot(f.Backend)
	for _, dir := range []string{path.Join(root, resultsDir), path.Join(root, historyDir, "media")} {
		if name != "" && strings.HasPrefix(dir+"/", name+"/") {
			return fmt.Errorf("%s is a directory for saved results and messages; choose another path", name)
		}
	}
	return nil
}

// HistoryPath returns the path of a file among the conversation's originals.
func (f Files) HistoryPath(name string) string {
	return path.Join(backend.ArtifactsRoot(f.Backend), historyDir, name)
}

// Hash names content by the start of its SHA-256.
func Hash(content []byte) string {
	sum := sha256.Sum256(content)
	return fmt.Sprintf("%x", sum[:6])
}
