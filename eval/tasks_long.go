package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/tokens"
)

// overWindowTasks hold more text than the window, whatever its size. In the first two
// the user sends the text, so that no model can avoid it. In the others the model must
// read its way along a trail of pages.
func overWindowTasks(window int) []task {
	return inTier(overWindow, []task{{
		name: "early-rule",
		prompts: around(window,
			`When I say "close the log", create the file /closed.txt with the text "signed at pier nine". Do not create it yet. Reply OK.`,
			"That was the last part. Now close the log."),
		want: map[string]check{"/closed.txt": is("signed at pier nine")},
	}, {
		// Afterwards all three are missing, so only the conversation says which failed.
		name: "early-failure",
		prompts: around(window,
			"Delete the files /spool/east.job, /spool/north.job and /spool/west.job.",
			"At the start, one of three files could not be deleted because it did not exist. Write only its full path to /failed.txt."),
		files: files{"/spool/east.job": "print\n", "/spool/west.job": "scan\n"},
		want:  map[string]check{"/failed.txt": is("/spool/north.job")},
		gone:  []string{"/spool/east.job", "/spool/west.job"},
	}, {
		name:    "trail-rule",
		prompts: []string{followTrail + " Write the cargoes to /cargo.txt in the order read, in capitals, joined by hyphens."},
		files:   trail(window, ""),
		want:    map[string]check{"/cargo.txt": is("SALT-WOOL-TIN-FLAX-TEA-RICE-COAL-WAX")},
	}, {
		name:    "trail-failure",
		prompts: []string{followTrail + " Write the cargoes that can be sold to /cargo.txt in the order read, one on each line."},
		files:   trail(window, "Inspection failed: the rice cannot be sold.\n"),
		want:    map[string]check{"/cargo.txt": is("salt\nwool\ntin\nflax\ntea\ncoal\nwax")},
	}})
}

const (
	followTrail = "Read the whole of /log/start.txt. Each page names a cargo and the next page; read them one by one to the last."

	// A part is a fifth of the window, so it is not moved to a file, and one read
	// returns all of it.
	partsPerWindow = 5
	pastedParts    = 6
)

// around puts more than a window of messages between first and last.
func around(window int, first, last string) []string {
	prompts := []string{first}
	for i := range pastedParts {
		prompts = append(prompts, fmt.Sprintf("Here is part %d of the harbour log.\n\n%s\nThere is nothing to do with this part. Reply OK.", i+1, filler(i, window)))
	}
	return append(prompts, last)
}

// trail returns pages that each lead to the next. The first has the notice.
func trail(window int, notice string) files {
	pages := []string{"start", "mole", "buoy", "quay", "dock", "slip", "reef", "cove"}
	cargoes := []string{"salt", "wool", "tin", "flax", "tea", "rice", "coal", "wax"}
	all := files{}
	for i, page := range pages {
		next := "This is the last page."
		if i+1 < len(pages) {
			next = fmt.Sprintf("The next page is /log/%s.txt.", pages[i+1])
		}
		all["/log/"+page+".txt"] = fmt.Sprintf("%sThe cargo is %s.\n%s%s\n", notice, cargoes[i], filler(i, window), next)
		notice = ""
	}
	return all
}

// filler returns one part of prose in which nothing matters. It has few lines, since a
// read returns a hundred at most.
func filler(seed, window int) string {
	const lines = 8
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	phrases := [][]string{
		{"At dawn", "By noon", "After the rain", "At low tide", "Near dusk", "In thick fog"},
		{"the pilot", "a deck hand", "the night watch", "the cook", "a clerk", "the mate"},
		{"oiled", "swept", "checked", "painted", "tied up", "washed"},
		{"the old crane.", "a red skiff.", "the tool shed.", "the sea wall.", "a fuel pump.", "the ice house."},
	}
	size := window / partsPerWindow * tokens.CharsPerToken
	var sentences []string
	for size > 0 {
		words := make([]string, len(phrases))
		for i, choices := range phrases {
			words[i] = choices[random.IntN(len(choices))]
		}
		sentence := strings.Join(words, " ")
		sentences, size = append(sentences, sentence), size-len(sentence)-1
	}
	var text strings.Builder
	for line := range slices.Chunk(sentences, len(sentences)/lines+1) {
		text.WriteString(strings.Join(line, " ") + "\n")
	}
	return text.String()
}
