package textcall

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const (
	object = `{"name": "find", "arguments": {"q": "a b"}}`
	tag    = "<tool_call>" + object + "</tool_call>"
	want   = `find {"q":"a b"}`
)

var notations = map[string]string{
	"bare":              object,
	"parameters":        `{"name": "find", "parameters": {"q": "a b"}}`,
	"OpenAI":            `{"tool_calls": [{"id": "1", "type": "function", "function": {"name": "find", "arguments": "{\"q\":\"a b\"}"}}]}`,
	"Python dict":       `{'name': 'find', 'arguments': {'q': 'a b',}}`,
	"fenced":            "```json\n" + object + "\n```",
	"fenced tags":       "```xml\n" + tag + "\n```",
	"Qwen":              "<tool_call>\n" + object + "\n</tool_call>",
	"no end tag":        "<tool_call>\n" + object,
	"no start tag":      object + "\n</tool_call>",
	"Qwen3-Coder":       "<tool_call>\n<function=find>\n<parameter=q>\na b\n</parameter>\n</function>\n</tool_call>",
	"Qwen3-Coder, half": "<function=find>\n<parameter=q>\na b\n</parameter>\n</function>\n</tool_call>",
	"GLM":               "<tool_call>find\n<arg_key>q</arg_key>\n<arg_value>a b</arg_value>\n</tool_call>",
	"Llama 3.1":         `<function=find>{"q": "a b"}</function>`,
	"Llama 3":           "<|python_tag|>" + object + "<|eom_id|>",
	"Llama 3.2":         `[find(q='a b')]`,
	"Mistral":           `[TOOL_CALLS]find[ARGS]{"q": "a b"}`,
	"Mistral list":      "[TOOL_CALLS] [" + object + "]",
	"Granite":           "<|tool_call|>[" + object + "]",
	"Phi":               "functools[" + object + "]",
	"DeepSeek":          `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>find<｜tool▁sep｜>{"q":"a b"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
	"Cogito":            "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>find\n```json\n{\"q\":\"a b\"}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
	"Gemma 4":           `<|tool_call>call:find{q:<|"|>a b<|"|>}<tool_call|>`,
	"FunctionGemma":     `<start_function_call>call:find{q:<escape>a b<escape>}<end_function_call>`,
	"LFM2":              `<|tool_call_start|>[find(q="a b")]<|tool_call_end|>`,
	"OLMo 3":            `<function_calls>find(q="a b")</function_calls>`,
	"Command":           `<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "find", "parameters": {"q": "a b"}}]<|END_ACTION|>`,
	"gpt-oss":           `<|channel|>commentary to=find <|constrain|>json<|message|>{"q": "a b"}<|call|>`,
	"after thinking":    "<think>Perhaps <tool_call>{}</tool_call>.</think>\n" + object,
	"after a sentence":  "I'll look. " + tag,
	"announced":         "Let me look it up:\n" + tag,
}

func calls(t require.TestingT, text string) (lines []string) {
	found, ok := Find(text)
	require.True(t, ok, text)
	for _, call := range found.Calls {
		lines = append(lines, call.Name+" "+string(call.Args))
	}
	return lines
}

func TestEachNotationIsRead(t *testing.T) {
	for name, text := range notations {
		assert.Equal(t, []string{want}, calls(t, text), name)
		assert.Equal(t, []string{want}, calls(t, "\r\n"+strings.ReplaceAll(text, "\n", "\r\n")+" \r\n"), name+" with CRLF")
	}
}

func TestSeveralCallsKeepTheirOrder(t *testing.T) {
	other := `{"name": "ls", "arguments": {}}`
	for _, text := range []string{
		object + "\n" + other, object + "; " + other, "[" + object + "," + other + "]", tag + "\n<tool_call>" + other + "</tool_call>",
		"```json\n" + object + "\n```\n```json\n" + other + "\n```", `[TOOL_CALLS]find[ARGS]{"q":"a b"}[TOOL_CALLS]ls[ARGS]{}`,
		"<function_calls>find(q=\"a b\")\nls()</function_calls>", tag + "<tool_call>ls</tool_call>",
	} {
		assert.Equal(t, []string{want, "ls {}"}, calls(t, text), text)
	}
}

func TestValuesKeepTheirMeaning(t *testing.T) {
	assert.Equal(t, []string{`f {"a":[1,-2.5e3,true,null],"n":9007199254740993,"s":"\\d\n😀</tool_call>","t":"x\ny"}`},
		calls(t, `[f(a=[1, -2.5e3, True, None], n=9007199254740993, s="\d\n\ud83d\ude00</tool_call>", t='''x`+"\n"+`y''')]`))
	assert.Equal(t, []string{`f {"text":"  a < b\n"}`}, calls(t, "<function=f>\n<parameter=text>\n  a < b\n\n</parameter>\n</function>"))

	rapid.Check(t, func(t *rapid.T) {
		args, err := json.Marshal(rapid.MapOf(rapid.String(), rapid.String()).Draw(t, "args"))
		require.NoError(t, err)
		found, _ := Find(`<tool_call>{"name":"f","arguments":` + string(args) + "}</tool_call>")
		require.Len(t, found.Calls, 1)
		assert.JSONEq(t, string(args), string(found.Calls[0].Args))
	})
}

func TestAnswersAndQuotationsStayText(t *testing.T) {
	for _, text := range []string{
		"", "Done.", "```", "``````", `{"name": "find"}`, `{"name": "find", "age": 3}`, "[1, 2]", "[]", "[see(above)]", `find(q="a")`,
		`{"name": "find", "description": "Finds.", "parameters": {"type": "object"}}`,
		`{"name": "find", "arguments": {}, "result": 3}`, `{"name": "find", "arguments": ["a"]}`,
		`{"log": "Done. <tool_call>{}</tool_call>"}`,
		"You could send " + object, "Call it so:\n```json\n" + object + "\n```", "```python\n" + object + "\n```",
		"```json\n" + object + "\n```\nThat is the format.",
		"Write `" + tag + "`", "Write " + tag, "The file says:\n" + tag, "Here is an example.\n" + tag, "Let me show you:\n" + tag,
		"It is short.\n```\n" + tag + "\n```", "It is short.\n> " + tag, "It is short.\n\n    " + tag,
		tag + "\nis what a call looks like.", "<tool_call> opens a call.", "<think>" + tag + "</think>Done.", "<think>\n" + tag,
	} {
		found, ok := Find(text)
		assert.False(t, ok, "%q gave %+v", text, found)
	}
}

func TestBrokenAttemptsAreToldApart(t *testing.T) {
	for _, text := range []string{
		"<tool_call>", `<tool_call>{"name": "find", "arguments": {"q": "say "hi""}}</tool_call>`, tag + `<tool_call>{"name": "fi`,
		"<function=f>\n<parameter=a>\n1\n<parameter=b>\n2\n</parameter>\n</function>", "<tool_call>" + strings.Repeat(`{"a":`, 100_000),
	} {
		found, ok := Find(text)
		assert.True(t, ok)
		assert.Equal(t, Found{Tagged: true}, found)
	}
	found, ok := Find(`{"name": "find", "arguments": {"q": "a`)
	assert.True(t, ok)
	assert.Equal(t, Found{Name: "find"}, found)
}

func TestTextThatIsCutOffNeverGivesOtherArguments(t *testing.T) {
	for name, text := range notations {
		for end := range len(text) {
			if found, ok := Find(text[:end]); ok && found.Calls != nil {
				assert.Equal(t, []string{want}, calls(t, text[:end]), "%s: %q", name, text[:end])
			}
		}
	}
}
