package ollamatest

import (
	"fmt"
	"math/rand/v2"
)

// meanPooling is what makes the server take a model for an embedder.
var meanPooling = setting{"llama.pooling_type", uint32(1)}

// tinyLlama returns the GGUF file of a one-layer Llama, the same on every call.
func tinyLlama(extra ...setting) []byte {
	tokens, kinds := vocabulary()
	random := rand.New(rand.NewPCG(1, 2))
	return llama(tokens, kinds, extra, func(_ string, values []float32) {
		for i := range values {
			values[i] = float32(random.NormFloat64() / 4)
		}
	})
}

// llama has fill set each tensor's values, which start at zero.
func llama(tokens []string, kinds []int32, extra []setting, fill func(name string, values []float32)) []byte {
	const hidden = 2 * Dimensions

	settings := append([]setting{
		{"general.architecture", "llama"},
		{"general.file_type", uint32(0)},
		{"llama.block_count", uint32(1)},
		{"llama.context_length", uint32(TrainedLength)},
		{"llama.embedding_length", uint32(Dimensions)},
		{"llama.feed_forward_length", uint32(hidden)},
		{"llama.attention.head_count", uint32(1)},
		{"llama.attention.head_count_kv", uint32(1)},
		{"llama.attention.layer_norm_rms_epsilon", float32(1e-5)},
		{"tokenizer.ggml.model", "llama"},
		{"tokenizer.ggml.tokens", tokens},
		{"tokenizer.ggml.token_type", kinds},
		{"tokenizer.ggml.scores", make([]float32, len(tokens))},
		{"tokenizer.ggml.unknown_token_id", uint32(0)},
		{"tokenizer.ggml.bos_token_id", uint32(1)},
		{"tokenizer.ggml.eos_token_id", uint32(2)},
	}, extra...)

	weights := func(name string, shape ...int) tensor {
		size := 1
		for _, n := range shape {
			size *= n
		}
		values := make([]float32, size)
		fill(name, values)
		return tensor{name + ".weight", shape, values}
	}
	return encodeGGUF(settings, []tensor{
		weights("token_embd", Dimensions, len(tokens)),
		weights("blk.0.attn_norm", Dimensions),
		weights("blk.0.attn_q", Dimensions, Dimensions),
		weights("blk.0.attn_k", Dimensions, Dimensions),
		weights("blk.0.attn_v", Dimensions, Dimensions),
		weights("blk.0.attn_output", Dimensions, Dimensions),
		weights("blk.0.ffn_norm", Dimensions),
		weights("blk.0.ffn_gate", Dimensions, hidden),
		weights("blk.0.ffn_up", Dimensions, hidden),
		weights("blk.0.ffn_down", hidden, Dimensions),
		weights("output_norm", Dimensions),
		weights("output", Dimensions, len(tokens)),
	})
}

// vocabulary is the least that SentencePiece needs: its marks, its spelling of a
// space, and a token for each byte.
func vocabulary() (tokens []string, kinds []int32) {
	const normal, unknown, control, rawByte = 1, 2, 3, 6
	tokens = []string{"<unk>", "<s>", "</s>", "▁"}
	kinds = []int32{unknown, control, control, normal}
	for b := range 256 {
		tokens = append(tokens, fmt.Sprintf("<0x%02X>", b))
		kinds = append(kinds, rawByte)
	}
	return tokens, kinds
}
