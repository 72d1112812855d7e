package doctor

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/deepstep-go/deepstep/internal/ollamahost"
)

const (
	// headroom is what each card keeps for computing and for the display.
	headroom = gib
	// leastUseful is the smallest window worth suggesting, and windowStep rounds one.
	leastUseful = 4096
	windowStep  = 256
)

// cacheBytes is the size of one number in each of Ollama's kinds of KV cache. The
// small ones store a 2-byte scale for every 32.
var cacheBytes = map[string]float64{"f16": 2, "q8_0": 34.0 / 32, "q4_0": 18.0 / 32}

// shape is a model's model_info.
type shape map[string]any

func (s shape) get(key string) any {
	architecture, _ := s["general.architecture"].(string)
	return s[architecture+"."+key]
}

func (s shape) number(key string) float64 {
	n, _ := s.get(key).(float64)
	return max(n, 0)
}

// kvHeads sums the heads of all layers. Some models list them layer by layer.
func (s shape) kvHeads() (sum float64) {
	for _, key := range []string{"attention.head_count_kv", "attention.head_count"} {
		perLayer, listed := s.get(key).([]any)
		if !listed && s.number(key) > 0 {
			return s.number(key) * s.number("block_count")
		}
		for _, heads := range perLayer {
			n, _ := heads.(float64)
			sum += n
		}
		if sum > 0 {
			break
		}
	}
	return sum
}

// cachePerToken counts the numbers that a token adds: a key and a value for each head.
func (s shape) cachePerToken() float64 {
	key := s.number("attention.key_length")
	if heads := s.number("attention.head_count"); key == 0 && heads > 0 {
		key = s.number("embedding_length") / heads
	}
	return s.kvHeads() * (key + cmp.Or(s.number("attention.value_length"), key))
}

// frugal reports whether some layers keep less than the whole window.
func (s shape) frugal() bool {
	return s.number("attention.sliding_window")+s.number("full_attention_interval")+s.number("attention.kv_lora_rank") > 0
}

// demand is what a model asks of the GPUs.
type demand struct {
	shape
	weights int64
	window  int
	// held is the VRAM that Ollama has already, and would give up for this model.
	held   int64
	remote bool
}

func (d demand) check(gpus vram) Check {
	// The server's own settings cannot be asked for.
	parallel, _ := strconv.Atoi(env("OLLAMA_NUM_PARALLEL"))
	parallel = max(parallel, 1)
	kind := strings.ToLower(env("OLLAMA_KV_CACHE_TYPE"))
	if cacheBytes[kind] == 0 {
		kind = "f16"
	}
	perToken := d.cachePerToken() * cacheBytes[kind] * float64(parallel)
	if perToken == 0 || d.weights == 0 {
		return warned("the server does not tell the model's size and shape").so("go by the offload check, which shows where the model lands")
	}
	cache := int64(perToken * float64(d.window))
	need := d.weights + cache
	sum := fmt.Sprintf("%s of weights + %s of KV cache (%s, %d tokens, %d parallel) = %s", size(d.weights), size(cache), kind, d.window, parallel, size(need))
	switch {
	case d.remote:
		return warned("%s, on another machine", sum).so("run doctor there, or go by the offload check")
	case gpus.cards == 0:
		return warned("%s, and there is no VRAM to compare that with", sum).so("make sure that this much memory is free")
	}

	reserved := int64(gpus.cards) * headroom
	room := max(gpus.total-reserved, 0)
	largest := int(max(float64(room-d.weights), 0)/perToken) / windowStep * windowStep
	if trained := int(d.number("context_length")); trained > 0 {
		largest = min(largest, trained)
	}
	verdict := fmt.Sprintf("%s, of %s usable; the largest window that fits is %d", sum, size(room), largest)
	remedy := fmt.Sprintf("use --context %d", largest)
	if largest < leastUseful {
		remedy = "choose a smaller model, or one with fewer bits"
	} else if kind == "f16" {
		remedy += ", or halve the cache by starting Ollama with OLLAMA_FLASH_ATTENTION=1 and OLLAMA_KV_CACHE_TYPE=q8_0"
	}
	switch available := gpus.free + d.held; {
	case need > room && d.frugal() && d.weights < room:
		return warned("%s; but this model's cache is smaller than the formula says", verdict).so("if the offload check warns too, %s", remedy)
	case need > room:
		return failed("%s", verdict).so("%s", remedy)
	case need > available:
		return warned("%s; but other programs leave only %s", verdict, size(available)).so("close them; nvidia-smi lists them")
	}
	return passed("%s", verdict)
}

func env(name string) string { return strings.Trim(os.Getenv(name), ollamahost.Padding) }
