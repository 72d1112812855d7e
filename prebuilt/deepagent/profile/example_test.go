package profile_test

import (
	"fmt"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/profile"
)

// A model's own profile lies on top of its provider's.
func ExampleFor() {
	profiles := []profile.Profile{
		{Key: "gateway", PromptSuffix: new("Be brief."), ExcludedTools: []string{"delete"}},
		{Key: "gateway:tiny", PromptSuffix: new("Make one call at a time."), ExcludedTools: []string{"task"}},
	}

	for _, name := range []string{"large", "tiny"} {
		applied := profile.For(model.Info{Provider: "gateway", Name: name}, profiles...)
		fmt.Println(name, *applied.PromptSuffix, applied.ExcludedTools)
	}
	// Output:
	// large Be brief. [delete]
	// tiny Make one call at a time. [delete task]
}
