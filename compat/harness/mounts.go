package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/sandbox"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend/shell"
	"github.com/deepstep-go/deepstep/store"
)

var namespace = []string{"files"}

// places holds a scenario's files. It fills and reads them without the backends that
// are being compared.
type places struct {
	root    string
	store   *store.Store
	initial map[string]string
	closers []io.Closer
}

func (p *places) close() (err error) {
	for _, c := range p.closers {
		err = errors.Join(err, c.Close())
	}
	return errors.Join(err, os.RemoveAll(p.root))
}

func (p *places) mount(ctx context.Context, mounts []mount) (backend.Backend, error) {
	// The first files are all of one age, as they are on the other side.
	started, filling := time.Now(), true
	defer func() { filling = false }()
	p.store = store.NewMemory(store.Config{Clock: func() time.Time {
		if filling {
			return started
		}
		return time.Now()
	}})
	routes := map[string]backend.Backend{}
	for _, m := range mounts {
		b, err := p.open(m.Kind)
		if err = errors.Join(err, p.fill(ctx, m)); err != nil {
			return nil, err
		}
		routes[m.Prefix] = b
	}
	root := routes["/"]
	if delete(routes, "/"); len(routes) == 0 {
		return root, nil
	}
	return backend.Composite(backend.CompositeConfig{Default: root, Routes: routes})
}

func (p *places) open(kind string) (backend.Backend, error) {
	switch kind {
	case "state":
		return backend.State(), nil
	case "store":
		return backend.Store(backend.StoreConfig{Namespace: func(context.Context) ([]string, error) { return namespace, nil }})
	case "directory":
		dir, err := backend.Dir(p.root)
		if err == nil {
			p.closers = append(p.closers, dir)
		}
		return dir, err
	}
	local, err := shell.Local(p.root, shell.Config{Env: []string{"PATH=" + os.Getenv("PATH")}})
	if err != nil {
		return nil, err
	}
	if p.closers = append(p.closers, local); kind == "shell" {
		return local, nil
	}
	return sandbox.New(folder{local}, sandbox.Config{Root: p.root})
}

// folder is a sandbox on this machine.
type folder struct{ backend.Executor }

func (folder) Upload(_ context.Context, path string, data []byte) error {
	return os.WriteFile(path, data, 0o600)
}

func (folder) Download(_ context.Context, path string) (io.ReadCloser, error) { return os.Open(path) }

func (p *places) fill(ctx context.Context, m mount) (err error) {
	for _, path := range slices.Sorted(maps.Keys(m.Files)) {
		switch data := m.Files[path]; m.place() {
		case "state":
			p.initial[path] = string(data)
		case "store":
			file := backend.File{Content: base64.StdEncoding.EncodeToString(data), Encoding: "base64"}
			err = errors.Join(err, store.Put(ctx, p.store, namespace, path, file))
		default:
			path = filepath.Join(p.root, path)
			err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600))
		}
	}
	return err
}

// files returns every file by place and inner path, given those in the state.
func (p *places) files(ctx context.Context, inState map[string]string) (map[string][]byte, error) {
	found := map[string][]byte{}
	for path, content := range inState {
		found["state:"+path] = []byte(content)
	}
	items, err := p.store.Search(ctx, store.Query{Prefix: namespace, Limit: 1000})
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		var file backend.File
		if err := json.Unmarshal(item.Value, &file); err != nil {
			return nil, err
		}
		if found["store:"+item.Key], err = decode(file); err != nil {
			return nil, err
		}
	}
	disk := os.DirFS(p.root)
	return found, fs.WalkDir(disk, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found["disk:/"+path], err = fs.ReadFile(disk, path)
		}
		return err
	})
}

func decode(file backend.File) ([]byte, error) {
	if file.Encoding == "base64" {
		return base64.StdEncoding.DecodeString(file.Content)
	}
	return []byte(file.Content), nil
}
