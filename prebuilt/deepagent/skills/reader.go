package skills

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/filetools"
	"github.com/deepstep-go/deepstep/tool"
)

const readFile = "read_file"

// newReader returns the usual read_file, confined to the skills' folders.
func newReader(b backend.Backend) (*tool.Tool, error) {
	tools, err := filetools.Tools(skillFolders{b}, filetools.Config{})
	if err != nil {
		return nil, err
	}
	return tools[slices.IndexFunc(tools, func(t *tool.Tool) bool { return t.Name() == readFile })], nil
}

// skillFolders opens only what belongs to a loaded skill.
type skillFolders struct{ backend.Backend }

func (f skillFolders) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	name, err := backend.Clean(name)
	if err != nil {
		return nil, err
	}
	skills, err := Metadata.Read(ctx)
	if err != nil {
		return nil, err
	}
	for _, skill := range skills {
		if folder, _ := path.Split(skill.Path); strings.HasPrefix(name, folder) {
			return f.Backend.Open(ctx, name)
		}
	}
	return nil, fmt.Errorf("%w: %s is not in a skill's folder", fs.ErrPermission, name)
}
