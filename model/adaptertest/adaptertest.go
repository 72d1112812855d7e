// Package adaptertest checks that a model.Model which talks to a server over HTTP
// behaves like the others. It knows no wire format: the adapter's own test supplies
// a server, fake or real, that plays each scene.
package adaptertest

import (
	"net/http"
	"testing"

	"github.com/deepstep-go/deepstep/model"
)

// Window is how many tokens a scene's server takes. It may refuse or cut a longer
// prompt.
const Window = 2048

// Scene says how a server answers every request.
type Scene struct {
	// Thinking and Text are the reply's pieces, each one token.
	Thinking, Text []string
	// Calls follow them. The server gives them ids.
	Calls []model.ToolCall
	// Vision means that the model takes images.
	Vision bool
	// Refuse makes the model decline to answer.
	Refuse bool
	// Missing means that the server does not have the model.
	Missing bool
}

// Adapter is what Run tests.
type Adapter struct {
	// Open returns a model whose server plays scene, and which sends its requests
	// through client. It calls t.Skip if the server cannot play that scene.
	Open func(t *testing.T, scene Scene, client *http.Client) model.Model

	// Bare is for a server that sends the reply in one piece, with no usage and no
	// stop reason.
	Bare bool
}

// Run runs the suite as subtests of t.
func Run(t *testing.T, a Adapter) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, Adapter)
	}{
		{"Describe", testDescribe},
		{"Text", testText},
		{"Thinking", testThinking},
		{"ToolRoundTrip", testToolRoundTrip},
		{"ForeignHistory", testForeignHistory},
		{"Images", testImages},
		{"Length", testLength},
		{"Headers", testHeaders},
		{"StablePrompt", testStablePrompt},
		{"Concurrent", testConcurrent},
		{"Abilities", testAbilities},
		{"BadRequests", testBadRequests},
		{"TooLong", testTooLong},
		{"Refusal", testRefusal},
		{"MissingModel", testMissingModel},
		{"Statuses", testStatuses},
		{"Unreachable", testUnreachable},
		{"BrokenStream", testBrokenStream},
		{"Cancel", testCancel},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, a) })
	}
}
