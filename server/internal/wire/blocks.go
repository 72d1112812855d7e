package wire

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

// givenBlock has the fields of LangChain's blocks, old and new, and of the two
// providers' whose blocks it passes on.
type givenBlock struct {
	Type, Text, Reasoning, Thinking string
	Base64, Data, URL               string
	MIMEType                        string          `json:"mime_type"`
	MIMETypeJS                      string          `json:"mimeType"`
	ImageURL                        json.RawMessage `json:"image_url"`
	Source                          struct {
		Type, Data, URL string
		MediaType       string `json:"media_type"`
	}
	CacheControl json.RawMessage `json:"cache_control"`
	// These only label the block.
	ID, Index, Metadata json.RawMessage
	SourceType          string `json:"source_type"`
}

func parseContent(data json.RawMessage) (content model.Content, err error) {
	if !web.Given(data) {
		return nil, nil
	}
	items := []json.RawMessage{data}
	if data[0] != '"' && json.Unmarshal(data, &items) != nil {
		return nil, errors.New("its content is neither a string nor a list of blocks: give one of them")
	}
	for _, item := range items {
		var text string
		if json.Unmarshal(item, &text) == nil {
			content = append(content, model.Text(text)...)
			continue
		}
		var given givenBlock
		if err := web.Unmarshal(item, &given); err != nil {
			return nil, err
		}
		block, err := given.parse()
		if err != nil {
			return nil, err
		}
		content = append(content, block)
	}
	return content, nil
}

func (g givenBlock) parse() (block model.Block, err error) {
	block = model.Block{Type: model.BlockType(g.Type), MIMEType: cmp.Or(g.MIMEType, g.MIMETypeJS, g.Source.MediaType), Cache: web.Given(g.CacheControl)}
	switch g.Type {
	case "text":
		block.Text = g.Text
		return block, nil
	case "reasoning", "thinking":
		block.Type, block.Text = model.BlockThinking, cmp.Or(g.Reasoning, g.Thinking, g.Text)
	case "image_url":
		var image struct{ URL string }
		if json.Unmarshal(g.ImageURL, &image.URL) != nil && json.Unmarshal(g.ImageURL, &image) != nil {
			return block, errors.New("an image_url block has no url: give a data: URL")
		}
		block.Type, g.URL = model.BlockImage, image.URL
	case "image", "audio", "video", "file":
	default:
		return block, fmt.Errorf("a block of type %.100q is not supported: use text, reasoning, image, image_url, audio, video or file", g.Type)
	}
	encoded := cmp.Or(g.Base64, g.Data, g.Source.Data)
	if address := cmp.Or(g.URL, g.Source.URL); address != "" {
		rest, isData := strings.CutPrefix(address, "data:")
		var isBase64 bool
		if block.MIMEType, encoded, isBase64 = strings.Cut(rest, ";base64,"); !isData || !isBase64 {
			return block, errors.New("the server fetches no URL: send the data itself, as base64 or in a base64 data: URL")
		}
	}
	if encoded != "" {
		if block.Data, err = base64.StdEncoding.DecodeString(encoded); err != nil {
			return block, fmt.Errorf("the data of a block of type %s is not base64: encode it so", block.Type)
		}
	}
	if block.Type != model.BlockThinking && (encoded == "" || block.MIMEType == "") {
		return block, fmt.Errorf("a block of type %s lacks its data or its type: give base64 and mime_type", block.Type)
	}
	return block, nil
}
