package filetools_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

const (
	png    = "\x89PNG\r\n\x1a\n\x00"
	opaque = "\x00\x01\xff"
)

func TestReadReturnsMediaAsOneBlock(t *testing.T) {
	onEachBackend(t, nil, func(t *testing.T, s *session) {
		for _, c := range []struct {
			name, data string
			kind       model.BlockType
			mimeType   string
		}{
			{"a.png", png, model.BlockImage, "image/png"},
			{"IMG_1.HEIC", opaque, model.BlockImage, "image/heic"},
			{"misnamed.jpg", png, model.BlockImage, "image/png"},
			{"a.mp3", opaque, model.BlockAudio, "audio/mpeg"},
			{"a.mov", opaque, model.BlockVideo, "video/quicktime"},
			{"a.pdf", "%PDF-1.7\n", model.BlockFile, "application/pdf"},
			{"a.ppt", opaque, model.BlockFile, "application/vnd.ms-powerpoint"},
		} {
			s.save(c.name, c.data)
			got, err := s.tools["read_file"].Call(s.ctx, modeltest.Call("read_file", args{"file_path": c.name, "offset": 7, "limit": 0}))
			require.NoError(t, err)
			assert.Equal(t, model.Content{{Type: c.kind, MIMEType: c.mimeType, Data: []byte(c.data)}}, got)
		}
	})
}

func TestReadOfWhatOnlyLooksLikeMedia(t *testing.T) {
	files := map[string]string{"/pointer.png": "version 1\n", "/empty.png": "", "/dir.png/a": ""}
	onEachBackend(t, files, func(t *testing.T, s *session) {
		assert.Equal(t, "1  version 1", s.call("read_file", args{"file_path": "/pointer.png"}))
		assert.Contains(t, s.call("read_file", args{"file_path": "/empty.png"}), "empty")
		assert.Contains(t, s.fail("read_file", args{"file_path": "/dir.png"}), "is a directory")
		assert.Contains(t, s.fail("read_file", args{"file_path": "/none.png"}), "ls or glob")
	})
}

func TestMediaIsLimitedInSize(t *testing.T) {
	root := t.TempDir()
	s := newSession(t.Context(), t, openDir(t, root), 0)
	s.save("/a.png", png)
	require.NoError(t, os.Truncate(filepath.Join(root, "a.png"), 10<<20))
	assert.Empty(t, s.call("read_file", args{"file_path": "/a.png"}))
	require.NoError(t, os.Truncate(filepath.Join(root, "a.png"), 10<<20+1))
	assert.Contains(t, s.fail("read_file", args{"file_path": "/a.png"}), "over 10 MB")
}

// described counts how often a model is asked what it can do.
type described struct {
	*modeltest.Model
	asked int
}

func (d *described) Describe(ctx context.Context) (model.Info, error) {
	d.asked++
	return d.Model.Describe(ctx)
}

// reroute sends every call to its model.
type reroute struct{ to model.Model }

func (reroute) Name() string { return "reroute" }

func (r reroute) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	call.Model = r.to
	return next(ctx, call)
}

func withFiles(t *testing.T, m model.Model, more ...react.Middleware) *react.Agent {
	files := filetools.Middleware(backend.State(), filetools.Config{})
	return at.New(t, react.Config{Model: m, Middleware: append([]react.Middleware{files}, more...)})
}

func blockTypes(messages []model.Message) (types []model.BlockType) {
	for _, m := range messages {
		for _, b := range m.Content {
			types = append(types, b.Type)
		}
	}
	return types
}

func TestMediaThatTheCalledModelCannotTakeBecomesANote(t *testing.T) {
	script := at.OneTurn(at.Call("read_file", `{"file_path":"/a.png"}`), at.Call("read_file", `{"file_path":"/a.mp3"}`))
	takes := func(media ...model.BlockType) *modeltest.Model {
		return script.With(modeltest.Config{Info: &model.Info{Media: media}})
	}
	called := takes(model.BlockImage)
	agent := withFiles(t, takes(model.BlockAudio), reroute{called})

	input := react.Say("go").And(graph.Update(backend.Put(map[string]string{"/a.png": png, "/a.mp3": opaque})))
	result, err := agent.Invoke(t.Context(), input, graph.Thread(at.Thread))

	require.NoError(t, err)
	sent := at.LastRequest(called).Messages
	assert.Equal(t, []model.BlockType{model.BlockImage, model.BlockText}, blockTypes(sent[2:]))
	assert.Contains(t, sent[3].Text(), "audio/mpeg, 3 bytes. This model cannot take audio input")
	assert.Equal(t, []model.BlockType{model.BlockImage, model.BlockAudio}, blockTypes(result.State.Messages[2:4]))
}

func TestMediaLateInALongThreadIsFoundAndNoneCostsNoQuestion(t *testing.T) {
	const textTurns = 80
	m := &described{}
	m.Model = modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		assert.False(t, slices.Contains(blockTypes(req.Messages), model.BlockImage))
		switch turn := len(req.Messages) / 2; {
		case turn == textTurns:
			assert.Zero(t, m.asked)
			return model.Assistant("", modeltest.Call("read_file", args{"file_path": "/a.png"})), nil
		case turn < 2*textTurns:
			return model.Assistant("", modeltest.Call("write_file", args{"file_path": fmt.Sprint(turn), "content": ""})), nil
		}
		return model.Assistant("done"), nil
	}).With(modeltest.Config{Info: &model.Info{}})

	input := react.Say("go").And(graph.Update(backend.Put(map[string]string{"/a.png": png})))
	result, err := withFiles(t, m).Invoke(t.Context(), input, graph.Thread(at.Thread))

	require.NoError(t, err)
	assert.Contains(t, blockTypes(result.State.Messages), model.BlockImage)
}
