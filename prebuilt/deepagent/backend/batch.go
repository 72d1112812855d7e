package backend

import (
	"context"
	"io"
)

// Transfer is one file of a batch. [Code] gives the wire name of its Err.
type Transfer struct {
	Path string
	Data []byte
	Err  error
}

// Upload writes files and returns one error or nil for each, in order. A
// failure does not stop the rest.
func Upload(ctx context.Context, b Backend, files ...Transfer) []error {
	errs := make([]error, len(files))
	for i, file := range files {
		errs[i] = b.Write(ctx, file.Path, file.Data)
	}
	return errs
}

// Download reads whole files and returns one Transfer for each path, in order.
// A failure does not stop the rest.
func Download(ctx context.Context, b Backend, paths ...string) []Transfer {
	files := make([]Transfer, len(paths))
	for i, path := range paths {
		data, err := readAll(ctx, b, path)
		files[i] = Transfer{Path: path, Data: data, Err: err}
	}
	return files
}

func readAll(ctx context.Context, b Backend, path string) ([]byte, error) {
	r, err := b.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	return io.ReadAll(r)
}
