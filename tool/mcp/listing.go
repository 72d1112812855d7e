package mcp

import (
	"context"
	"fmt"
	"log/slog"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxTools bounds both the tools of a server and the pages that list them.
const maxTools = 1000

// listing is what a server says of its tools.
type listing struct {
	tools []*sdk.Tool
	// dropped are those that the SDK refused.
	dropped []Problem
}

func (l *listing) fill(ctx context.Context, session *sdk.ClientSession) error {
	if can := session.InitializeResult().Capabilities; can != nil && can.Tools == nil {
		return nil
	}
	cursor := ""
	for pages := 1; ; pages++ {
		page, err := session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return err
		}
		if l.tools = append(l.tools, page.Tools...); len(l.tools) > maxTools || pages > maxTools {
			return fmt.Errorf("its list of tools does not end within %d tools or pages", maxTools)
		}
		if cursor = page.NextCursor; cursor == "" {
			return nil
		}
	}
}

// dropLog notes the tools that the SDK leaves out of a list, which it tells only its log.
type dropLog struct {
	slog.Handler
	listing *listing
}

func (dropLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }

func (d dropLog) Handle(_ context.Context, record slog.Record) error {
	attrs := map[string]string{}
	for attr := range record.Attrs {
		attrs[attr.Key] = attr.Value.String()
	}
	if attrs["tool"] != "" {
		d.listing.dropped = append(d.listing.dropped, Problem{Tool: attrs["tool"], Reason: attrs["error"]})
	}
	return nil
}
