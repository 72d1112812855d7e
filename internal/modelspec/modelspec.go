// Package modelspec reads PROVIDER:NAME, without linking any provider.
package modelspec

import "strings"

// Providers lists those that package provider opens, the default first.
var Providers = []string{"ollama", "openai", "anthropic", "openrouter", "ollabridge", "gateway"}

// Split cuts spec at its first colon, since a name may have more.
func Split(spec string) (provider, name string) {
	provider, name, _ = strings.Cut(spec, ":")
	return strings.ToLower(strings.TrimSpace(provider)), strings.TrimSpace(name)
}
