package wire

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/model"
)

// LeftOut stands in for what a tool read and the model cannot take.
func LeftOut(block model.Block) string {
	return "[Content of type " + cmp.Or(block.MIMEType, string(block.Type)) + " was left out, because this model cannot take it.]"
}

// sendable lists the encodings that all the APIs take.
var sendable = map[model.BlockType][]string{
	model.BlockImage: {"image/png", "image/jpeg", "image/gif", "image/webp"},
	model.BlockFile:  {"application/pdf"},
}

func takes(t Traits, block model.Block) bool {
	return slices.Contains(t.Media, block.Type) && slices.Contains(sendable[block.Type], block.MIMEType)
}

// Paragraphs joins the text blocks of content.
func Paragraphs(content model.Content) string {
	var texts []string
	for _, block := range content {
		if block.Type == model.BlockText {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// Media returns the blocks that are neither text nor thinking.
func Media(content model.Content) (media model.Content) {
	for _, block := range content {
		if block.Type != model.BlockText && block.Type != model.BlockThinking {
			media = append(media, block)
		}
	}
	return media
}

// DataURL returns a media block as a data: URL.
func DataURL(block model.Block) string {
	return "data:" + block.MIMEType + ";base64," + base64.StdEncoding.EncodeToString(block.Data)
}
