package deepagent

import (
	"fmt"
	"maps"
	"slices"
)

// reach holds the names in the agents that one profile applies to. A name in the
// profile need only fit one of them: a sub-agent has no memory to exclude.
type reach struct {
	matched           bool
	middleware, tools []string
}

func (r *resolver) noteReach(p *plan) {
	r.models[p.profile.Key] = true
	for i, given := range r.Profiles {
		if !given.Matches(p.info) {
			continue
		}
		reach := &r.reach[i]
		reach.matched = true
		for _, m := range p.middleware {
			if m != nil && m.Name() != tuningMiddleware {
				reach.middleware = append(reach.middleware, m.Name())
			}
		}
		for _, t := range p.allTools() {
			reach.tools = append(reach.tools, t.Name())
		}
	}
}

// checkProfiles reports whatever in a profile would do nothing.
func (r *resolver) checkProfiles() {
	for i, p := range r.Profiles {
		where, reach := fmt.Sprintf("profile %q", p.Key), r.reach[i]
		if err := p.Validate(); err != nil {
			r.found.add(where, err)
			continue
		}
		if !reach.matched {
			// A model that could not be described has no name to compare.
			if !p.Optional && !r.models[":"] {
				r.found.addf(where, "it matches none of the models %q: mend its Key (a gateway changes the provider's name), or set Optional", slices.Sorted(maps.Keys(r.models)))
			}
			continue
		}
		for _, name := range p.ExcludedMiddleware {
			if !slices.Contains(reach.middleware, name) {
				r.found.addf(where, "there is no middleware %q to exclude: choose from %q", name, distinct(reach.middleware))
			}
		}
		for _, name := range distinct(slices.AppendSeq(slices.Clone(p.ExcludedTools), maps.Keys(p.ToolDescriptions))) {
			if !p.Optional && !slices.Contains(reach.tools, name) {
				r.found.addf(where, "there is no tool %q: choose from %q, or set Optional", name, distinct(reach.tools))
			}
		}
	}
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
