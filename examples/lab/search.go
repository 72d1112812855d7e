package main

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"io/fs"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/deepstep-go/deepstep/tool"
	"github.com/deepstep-go/deepstep/tool/tavily"
)

//go:embed documents
var bundled embed.FS

// The web knows nothing of the invented island, so each source has a question of its own.
var (
	islandParts = []string{
		"How long does the crossing take on the new ferry?",
		"How much of the electricity does the tide supply?",
		"What caused the water shortage?",
		"What are the lighthouse cottages used for today?",
		"How many breeding pairs of petrels were found in 2033, and why the recovery?",
		"How many pupils has the school this year, and why has it stayed open?",
	}
	webParts = []string{
		"How does Ollama choose a model's context window?",
		"How does llama.cpp quantize its KV cache?",
		"What does PagedAttention do in vLLM?",
		"How much memory does an 8B model need at 4 bits?",
		"What is speculative decoding?",
		"Which open models under 10B parameters can call tools?",
	}
)

const allParts = 6

// research returns the search tool, and a question with that many parts or the user's own.
func (l *lab) research(parts int) (search *tool.Tool, question string, err error) {
	all := webParts
	if search, err = tavily.New(l.tavily); err == nil {
		l.say("Searching the web, through Tavily.")
	} else if errors.Is(err, tavily.ErrNoKey) {
		l.say("TAVILY_API_KEY is not set, so this searches the bundled documents in examples/lab/documents, about an invented island.")
		all = islandParts
		search, err = documentSearch()
	}
	if err != nil {
		return nil, "", err
	}
	question = cmp.Or(strings.TrimSpace(l.question), "Answer each of these, and name your sources:\n- "+strings.Join(all[:parts], "\n- "))
	l.say("\n== Question ==\n%s", question)
	return search, question, nil
}

type document struct {
	name, text string
	words      map[string]bool
}

type library []document

type searchArgs struct {
	Query string `json:"query" jsonschema:"A few keywords, or one short question"`
}

func documentSearch() (*tool.Tool, error) {
	names, err := fs.Glob(bundled, "documents/*.md")
	var all library
	for _, name := range names {
		text, err := bundled.ReadFile(name)
		if err != nil {
			return nil, err
		}
		doc := document{name: strings.TrimPrefix(name, "documents/"), text: string(text), words: map[string]bool{}}
		for _, word := range words(doc.text) {
			doc.words[word] = true
		}
		all = append(all, doc)
	}
	return tool.New("search_documents", "Search the records of the island of Quillmarrow. Returns whole documents. Ask about one thing at a time.",
		all.search, tool.ReadOnly()), err
}

// search returns the three best documents. A word counts for more the fewer have it.
func (all library) search(_ context.Context, args searchArgs) (string, error) {
	scores := map[string]float64{}
	for _, word := range words(args.Query) {
		having := slices.DeleteFunc(slices.Clone(all), func(doc document) bool { return !doc.words[word] })
		for _, doc := range having {
			scores[doc.name] += math.Log(float64(len(all)) / float64(len(having)))
		}
	}
	ranked := slices.SortedStableFunc(slices.Values(all), func(a, b document) int { return cmp.Compare(scores[b.name], scores[a.name]) })
	var results []string
	for _, doc := range ranked[:3] {
		if scores[doc.name] > 0 {
			results = append(results, "Source: "+doc.name+"\n"+doc.text)
		}
	}
	return cmp.Or(strings.Join(results, "\n"), "No document matches. Try other words."), nil
}

// questionWords are rare in the documents, and so would count for much.
var questionWords = strings.Fields("how what when where which who why many much do does did")

// words drops a final s, so that "petrels" finds "petrel".
func words(text string) []string {
	all := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	all = slices.DeleteFunc(all, func(word string) bool { return slices.Contains(questionWords, word) })
	for i, word := range all {
		all[i] = strings.TrimSuffix(word, "s")
	}
	return all
}
