package filetools

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

// advise adds the next thing to try to a backend's error.
func advise(err error) error {
	var advice string
	switch {
	case errors.Is(err, fs.ErrNotExist):
		advice = `Paths start at "/", the top of your files. Find the right one with ls or glob`
	case errors.Is(err, backend.ErrIsDir):
		advice = "Name a file; ls shows what a directory holds"
	case errors.Is(err, backend.ErrNotDir):
		advice = "This path, or a parent of it, is a file. Use read_file on a file, or choose another path"
	case errors.Is(err, backend.ErrChanged):
		advice = "Nothing was written. Read the file again, then repeat the edit"
	default:
		return err
	}
	return fmt.Errorf("%w. %s", err, advice)
}

// adviseSearch is advise for glob and grep, where "find it with glob" would send a model
// round in a circle.
func adviseSearch(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, backend.ErrNotDir) {
		return fmt.Errorf("%w. Leave out path to search all files", err)
	}
	return advise(err)
}
