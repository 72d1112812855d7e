package mcp

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deepstep-go/deepstep/internal/jsonio"
	"github.com/deepstep-go/deepstep/internal/jsonvalue"
	"github.com/deepstep-go/deepstep/model"
)

// contentOf turns a result into what a model reads.
func contentOf(result *sdk.CallToolResult) (content model.Content) {
	var texts []string
	for _, part := range result.Content {
		switch part := part.(type) {
		case *sdk.TextContent:
			content, texts = append(content, model.Text(part.Text)...), append(texts, part.Text)
		case *sdk.ImageContent:
			content = append(content, blockOf(part.Data, part.MIMEType))
		case *sdk.AudioContent:
			content = append(content, blockOf(part.Data, part.MIMEType))
		case *sdk.ResourceLink:
			content = append(content, text("%s", strings.TrimSpace(fmt.Sprintf("Link to %s (%s). %s", part.URI, part.Name, part.Description))))
		case *sdk.EmbeddedResource:
			content = append(content, resourceOf(part.Resource)...)
		default:
			content = append(content, text("[Content of a kind that cannot be shown.]"))
		}
	}
	// It came from JSON. The SDK's versions differ in how they hold its numbers and null.
	if structured, _ := jsonvalue.Of(result.StructuredContent); structured != nil && !repeats(structured, texts) {
		data, _ := jsonio.Marshal(structured)
		content = append(content, text("%s", data))
	}
	switch {
	case len(content) > 0:
		return joinTexts(content)
	case result.IsError:
		return model.Text("the tool failed, and gave no reason")
	}
	return model.Text("The tool ran, and returned nothing.")
}

func text(format string, args ...any) model.Block {
	return model.Block{Type: model.BlockText, Text: fmt.Sprintf(format, args...)}
}

func resourceOf(resource *sdk.ResourceContents) model.Content {
	if resource == nil {
		return nil
	}
	content := append(model.Content{text("Resource %s:", resource.URI)}, model.Text(resource.Text)...)
	if len(resource.Blob) > 0 {
		content = append(content, blockOf(resource.Blob, resource.MIMEType))
	}
	return content
}

// blockOf keeps as media only the formats that some model takes. A provider would
// refuse any other, and with it every later request of the thread.
func blockOf(data []byte, mimeType string) model.Block {
	mimeType, _, _ = strings.Cut(strings.ToLower(mimeType), ";")
	block := model.Block{Data: data, MIMEType: mimeType}
	switch family, format, _ := strings.Cut(mimeType, "/"); {
	case len(data) == 0:
		return text("[An empty %s.]", mimeType)
	case family == "image" && slices.Contains([]string{"png", "jpeg", "gif", "webp", "heic", "heif"}, format):
		block.Type = model.BlockImage
	case family == "audio":
		block.Type = model.BlockAudio
	case family == "video":
		block.Type = model.BlockVideo
	case mimeType == "application/pdf":
		block.Type = model.BlockFile
	case utf8.Valid(data) && !slices.Contains(data, 0):
		return text("%s", data)
	default:
		return text("[%d bytes of type %q, which cannot be shown.]", len(data), mimeType)
	}
	return block
}

// repeats reports whether structured content says what the texts do, so that it would
// only fill the window. The protocol asks servers to send it as JSON text too. Their
// libraries wrap a plain result in an object of one key, and give each item of a list a text.
func repeats(structured any, texts []string) bool {
	said := func(value any) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return says(text, value) })
	}
	if object, ok := structured.(map[string]any); ok && len(object) == 1 {
		for _, value := range object {
			if items, _ := value.([]any); said(value) || len(items) > 0 && slices.EqualFunc(texts, items, says) {
				return true
			}
		}
	}
	return said(structured)
}

func says(text string, value any) bool {
	decoded, err := jsonvalue.Of(json.RawMessage(text))
	return value == text || err == nil && jsonvalue.Equal(decoded, value)
}

// joinTexts makes one block of each run of texts, with a line for each.
func joinTexts(content model.Content) (joined model.Content) {
	var run []string
	for _, block := range content {
		if block.Type == model.BlockText {
			run = append(run, block.Text)
			continue
		}
		joined, run = append(append(joined, model.Text(strings.Join(run, "\n"))...), block), nil
	}
	return append(joined, model.Text(strings.Join(run, "\n"))...)
}
