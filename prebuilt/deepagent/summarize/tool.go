package summarize

import (
	"context"
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/internal/spill"
	"github.com/deepstep-go/deepstep/tool"
)

const compactName = "compact_conversation"

// compactTool only agrees or refuses. The next model call finds its result and does the
// work, so that the results of the same turn's other calls are not cut off from it.
func (s *summarizer) compactTool() *tool.Tool {
	const description = "Replace the older messages with a summary, to free your context. Use it when a part of the job is finished."
	return tool.New(compactName, description, func(ctx context.Context, _ struct{}) (string, error) {
		view, err := View(ctx)
		if err != nil {
			return "", tool.Fatal(err)
		}
		sample, err := samples.Read(ctx)
		if err != nil {
			return "", tool.Fatal(err)
		}
		size := sample.Correct(sample.Estimated)
		if size < min(s.trigger.Tokens, s.Window-s.Reserve)/2 && len(view) < s.trigger.Messages/2 {
			return "", fmt.Errorf("nothing was compacted, because only %d%% of the context is in use; carry on", 100*size/s.Window)
		}
		return "The older messages are now summarized.", nil
	}, tool.InState())
}

func askedToCompact(messages []model.Message) bool {
	return slices.ContainsFunc(spill.LastResults(messages), func(m model.Message) bool {
		return m.Name == compactName && m.Status == model.StatusSuccess
	})
}
