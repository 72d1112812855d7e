package progress

import "strings"

// speaker is the main agent, or one job of a sub-agent.
type speaker struct {
	// name is empty for the main agent.
	name  string
	depth int
	// streamed is the id of the last reply that came as tokens.
	streamed string
	// thinking says that its last tokens were no part of the answer.
	thinking bool
}

// remark is some tokens of a reply, a line, or with no text the end of a reply.
type remark struct {
	by     *speaker
	style  style
	text   string
	tokens bool
}

// floor lets one speaker write at a time, so that parallel replies do not mix. What
// the others say meanwhile is held until that reply ends.
type floor struct {
	*screen
	// holder is in mid-reply, and last is the speaker of the latest line.
	holder, last *speaker
	held         []remark
}

func (f *floor) say(r remark) {
	if f.holder != nil && f.holder != r.by {
		f.held = append(f.held, r)
		return
	}
	indent := 4 * r.by.depth
	if r.tokens && f.holder == nil {
		r.text = strings.TrimLeft(r.text, " \n")
	}
	if r.text != "" && f.last != r.by {
		if f.last = r.by; r.by.name != "" {
			f.summary(max(indent-2, 0), bold, r.by.name)
		}
	}
	if !r.tokens {
		if r.text != "" {
			f.summary(indent, r.style, r.text)
		}
		f.release()
	} else if r.text != "" {
		f.flow(indent, r.style, r.text, f.holder != nil)
		f.holder = r.by
	}
}

// release takes the floor from its holder, and passes it to those who wait.
func (f *floor) release() {
	f.endLine()
	held := f.held
	f.holder, f.held = nil, nil
	for _, r := range held {
		f.say(r)
	}
}

// clear writes all that is held.
func (f *floor) clear() {
	for f.release(); f.holder != nil; {
		f.release()
	}
	f.last = nil
}
