package sandbox

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

// maxEdit bounds the one operation that holds a whole file in memory.
const maxEdit = 64 << 20

func (a *adapter) Write(ctx context.Context, name string, data []byte) error {
	if observe.Replaying(ctx) {
		return nil
	}
	return at(ctx, "write", name, func(name string) error {
		a.editing.RLock()
		defer a.editing.RUnlock()
		return a.replace(ctx, name, data, "")
	})
}

func (a *adapter) Edit(ctx context.Context, name string, change func([]byte) ([]byte, error)) error {
	if observe.Replaying(ctx) {
		return nil
	}
	return at(ctx, "edit", name, func(name string) error {
		a.editing.Lock()
		defer a.editing.Unlock()
		out, err := a.call(ctx, checksumScript, name)
		if err != nil {
			return err
		}
		checksum, source, _ := strings.Cut(out, "\n")
		data, err := a.fetch(ctx, source, maxEdit)
		if err != nil {
			return err
		}
		if data, err = change(data); err != nil {
			return err
		}
		return a.replace(ctx, name, data, checksum)
	})
}

func (a *adapter) Delete(ctx context.Context, name string) error {
	if observe.Replaying(ctx) {
		return nil
	}
	return at(ctx, "delete", name, func(name string) error {
		if name == "/" {
			return fmt.Errorf("%w: the root cannot be deleted", backend.ErrInvalidPath)
		}
		a.editing.RLock()
		defer a.editing.RUnlock()
		_, err := a.call(ctx, deleteScript, path.Dir(name), path.Base(name))
		return err
	})
}

// replace stores data, if the file still has the checksum or none is given.
func (a *adapter) replace(ctx context.Context, name string, data []byte, checksum string) error {
	temp := a.tempName()
	if err := a.sandbox.Upload(ctx, temp, data); err != nil {
		a.discard(ctx, temp)
		return fmt.Errorf("upload to the sandbox: %w", err)
	}
	_, err := a.call(ctx, replaceScript, name, temp, checksum)
	if err != nil {
		a.discard(ctx, temp)
	}
	return err
}

// fetch downloads a whole file of at most limit bytes.
func (a *adapter) fetch(ctx context.Context, source string, limit int64) ([]byte, error) {
	r, err := a.sandbox.Download(ctx, source)
	if err != nil {
		return nil, fmt.Errorf("download from the sandbox: %w", err)
	}
	defer func() { _ = r.Close() }()
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is over %d MiB, too large to fetch whole", limit>>20)
	}
	return data, err
}
