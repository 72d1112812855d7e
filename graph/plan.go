package graph

import (
	"cmp"
	"maps"
	"slices"
)

// plan is what is scheduled.
type plan struct {
	// tasks are those of the next step, in write order.
	tasks []task
	// waiting holds the deferred nodes that have been triggered.
	waiting map[trigger]bool
	// reached says, for each join under way, which of its sources have run.
	reached map[*joinEdge]*joinProgress
	// triggers is scratch space, and spare the tasks of the step before.
	triggers []trigger
	spare    []task
}

type trigger struct {
	node *node
	by   string
}

type joinProgress struct {
	sources []bool
	missing int
}

// schedule replaces the tasks with those that follow from the finished ones.
func (r *run) schedule(finished []task) {
	r.triggers = r.triggers[:0]
	sends := 0
	for i := range finished {
		t := &finished[i]
		for _, next := range t.routes {
			if next.isSend() {
				sends++
			} else {
				r.trigger(next.node, t.node.name)
			}
		}
		if t.handled {
			continue
		}
		for _, next := range t.node.edges {
			r.trigger(next, t.node.name)
		}
		for _, source := range t.node.joins {
			r.reach(source)
		}
	}
	if len(r.reached) > 0 {
		r.fireJoins(finished)
	}
	if len(r.triggers) == 0 && len(r.waiting) > 0 {
		r.releaseDeferred()
	}

	slices.SortStableFunc(r.triggers, func(a, b trigger) int { return cmp.Compare(a.node.rank, b.node.rank) })
	count := sends
	for i, next := range r.triggers {
		if i == 0 || next.node != r.triggers[i-1].node {
			count++
		}
	}
	r.tasks, r.spare = slices.Grow(r.spare[:0], count), finished
	for i, next := range r.triggers {
		if i == 0 || next.node != r.triggers[i-1].node {
			r.addTask(route{node: next.node})
		}
		r.credit(next.by)
	}
	for i := 0; sends > 0 && i < len(finished); i++ {
		for _, next := range finished[i].routes {
			if next.isSend() {
				r.addTask(next)
				r.credit(finished[i].node.name)
			}
		}
	}
}

func (r *run) addTask(to route) *task {
	place := len(r.tasks)
	r.tasks = append(r.tasks, task{})
	t := &r.tasks[place]
	t.route, t.place = to, place
	return t
}

// credit names a node that triggered the task added last, if anyone wants to know.
func (r *run) credit(by string) {
	if t := &r.tasks[len(r.tasks)-1]; r.modes&taskModes != 0 && by != "" {
		t.triggers = append(t.triggers, by)
	}
}

func (p *plan) trigger(n *node, by string) {
	next := trigger{node: n, by: by}
	if !n.deferred {
		p.triggers = append(p.triggers, next)
	} else {
		p.wait(next)
	}
}

func (p *plan) wait(deferred trigger) {
	if p.waiting == nil {
		p.waiting = map[trigger]bool{}
	}
	p.waiting[deferred] = true
}

func (p *plan) reach(source joinSource) {
	progress := p.reached[source.edge]
	if progress == nil {
		if p.reached == nil {
			p.reached = map[*joinEdge]*joinProgress{}
		}
		progress = &joinProgress{sources: make([]bool, len(source.edge.sources)), missing: len(source.edge.sources)}
		p.reached[source.edge] = progress
	}
	if !progress.sources[source.place] {
		progress.sources[source.place] = true
		progress.missing--
	}
}

// fireJoins triggers the joins that the finished tasks completed. One into a
// deferred node stays complete until that node starts.
func (p *plan) fireJoins(finished []task) {
	for i := range finished {
		for _, source := range finished[i].node.joins {
			if progress := p.reached[source.edge]; progress != nil && progress.missing == 0 {
				p.trigger(source.edge.target, finished[i].node.name)
				if !source.edge.target.deferred {
					delete(p.reached, source.edge)
				}
			}
		}
	}
}

func (p *plan) releaseDeferred() {
	p.triggers, p.waiting = slices.AppendSeq(p.triggers, maps.Keys(p.waiting)), nil
	for edge, progress := range p.reached {
		if progress.missing == 0 {
			delete(p.reached, edge)
		}
	}
}

// join adds the routes of a resume to the step under way.
func (r *run) join(routes []route) {
	if len(routes) == 0 {
		return
	}
	scheduled := map[*node]bool{}
	for i := range r.tasks {
		if t := &r.tasks[i]; !t.isSend() {
			scheduled[t.node] = true
		}
	}
	busy := len(scheduled) > 0 || slices.ContainsFunc(routes, func(to route) bool { return !to.isSend() && !to.node.deferred })
	for _, to := range routes {
		switch {
		case to.isSend():
		case scheduled[to.node]:
			continue
		case to.node.deferred && busy:
			r.wait(trigger{node: to.node})
			continue
		default:
			scheduled[to.node] = true
		}
		t := r.addTask(to)
		t.origin, t.step = r.origin, r.step+1
	}
}

// sortTasks puts tasks that have not started into write order.
func (p *plan) sortTasks() {
	order := make([]int, len(p.tasks))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := &p.tasks[i], &p.tasks[j]
		switch {
		case a.isSend() && b.isSend():
			return 0
		case a.isSend():
			return 1
		case b.isSend():
			return -1
		}
		return cmp.Compare(a.node.name, b.node.name)
	})
	sorted := make([]task, len(p.tasks))
	for to, from := range order {
		sorted[to].record = p.tasks[from].record
	}
	p.tasks = sorted
}

// holds reports whether a static pause stands between finished and the next step.
func (r *run) holds(finished []task) bool {
	return anyOf(r.pauses.after, finished) || anyOf(r.pauses.before, r.tasks)
}

func anyOf(nodes map[*node]bool, tasks []task) bool {
	for i := 0; len(nodes) > 0 && i < len(tasks); i++ {
		if nodes[tasks[i].node] {
			return true
		}
	}
	return false
}
