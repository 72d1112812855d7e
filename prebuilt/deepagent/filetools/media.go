package filetools

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

// maxMedia is the largest file that read_file returns as a block.
const maxMedia = 10 << 20

// mediaTypes is not package mime's table, which differs from host to host.
var mediaTypes = map[string]string{
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".webp": "image/webp",
	".gif": "image/gif", ".heic": "image/heic", ".heif": "image/heif",

	".wav": "audio/wav", ".mp3": "audio/mpeg", ".aiff": "audio/aiff",
	".aac": "audio/aac", ".ogg": "audio/ogg", ".flac": "audio/flac",

	".mp4": "video/mp4", ".mov": "video/quicktime", ".webm": "video/webm", ".avi": "video/x-msvideo",
	".mpeg": "video/mpeg", ".mpg": "video/mpeg", ".flv": "video/x-flv", ".wmv": "video/x-ms-wmv", ".3gpp": "video/3gpp",

	".pdf": "application/pdf", ".ppt": "application/vnd.ms-powerpoint",
	".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
}

// readMedia returns a media file as one block, and nothing for a file that is to be
// read as text.
func (f *files) readMedia(ctx context.Context, name string) (model.Content, error) {
	name = touched(name)
	mimeType, ok := mediaTypes[strings.ToLower(path.Ext(name))]
	if !ok {
		return nil, nil
	}
	file, err := f.backend.Open(ctx, name)
	if err != nil {
		return nil, advise(err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxMedia+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}

	// A provider refuses a block that is not what it claims to be, and would go on
	// refusing the thread. Git LFS pointers and saved error pages have such names.
	switch found := http.DetectContentType(data); {
	case strings.HasPrefix(found, "text/"):
		return nil, nil
	case strings.HasPrefix(found, "image/"):
		mimeType = found
	}
	if len(data) > maxMedia {
		return nil, fmt.Errorf("read %s: it is over %d MB, the limit for images, audio, video and documents. Use a smaller version", name, maxMedia>>20)
	}
	return model.Content{{Type: blockType(mimeType), MIMEType: mimeType, Data: data}}, nil
}

func blockType(mimeType string) model.BlockType {
	kind, _, _ := strings.Cut(mimeType, "/")
	if kind == "application" {
		return model.BlockFile
	}
	return model.BlockType(kind)
}
