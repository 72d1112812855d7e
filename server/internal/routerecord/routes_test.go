// Package routerecord holds the server to api/routes.txt.
package routerecord

import (
	"strings"
	"testing"

	"github.com/deepstep-go/deepstep/internal/apirecord"
	"github.com/deepstep-go/deepstep/server/internal/api"
)

func TestRecordOfTheRoutes(t *testing.T) {
	var lines []string
	for _, route := range new(api.Service).Routes() {
		method, path, _ := strings.Cut(route.Pattern, " ")
		// A refusal is no promise, and what lies below /ui is for the inspector's page alone.
		if route.Unsupported != "" || strings.HasPrefix(path, "/ui/") {
			continue
		}
		name := path + " " + method
		if route.Resource == "" {
			lines = append(lines, name+", public")
		} else {
			lines = append(lines, name+", needs "+route.Action+" "+route.Resource)
		}
		for _, param := range route.Params {
			lines = append(lines, name+", query "+param)
		}
		if route.Body {
			lines = append(lines, name+", takes a body")
		}
	}
	apirecord.Check(t, "../../../api/routes.txt", lines)
}
