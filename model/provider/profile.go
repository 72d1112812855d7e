package provider

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/internal/modelspec"
)

// Profile holds settings for the models of one provider, or for one model.
//
// Of the profiles that match, a provider's come before a model's, and otherwise
// they keep their order. Open runs every Check, and then layers every Defaults,
// the result of every Load, and its own Config. A later layer's fields win where
// they are set, and headers merge.
type Profile struct {
	// Key is a provider, such as "openai", or a model, such as "ollama:qwen3:8b".
	Key string
	// Check, unless nil, can stop the model of that spec from being opened.
	Check func(spec string) error
	// Defaults are fixed settings.
	Defaults Config
	// Load, unless nil, returns settings that are known only when the model is
	// opened, such as a key from a vault.
	Load func() (Config, error)
}

var errNested = errors.New("a profile's settings have Profiles of their own; list them all in Config.Profiles")

// resolve returns c with its profiles applied.
func (c Config) resolve(provider, spec string) (Config, error) {
	for i, profile := range c.Profiles {
		if err := profile.validate(); err != nil {
			return Config{}, fmt.Errorf("Config.Profiles[%d]: %w", i, err)
		}
	}
	matching := slices.Concat(c.profilesFor(provider), c.profilesFor(spec))

	var layered Config
	for _, profile := range matching {
		if profile.Check != nil {
			if err := profile.Check(spec); err != nil {
				return Config{}, profile.failed(err)
			}
		}
		layered = profile.Defaults.over(layered)
	}
	for _, profile := range matching {
		if profile.Load == nil {
			continue
		}
		loaded, err := profile.Load()
		if err == nil && len(loaded.Profiles) > 0 {
			err = errNested
		}
		if err != nil {
			return Config{}, profile.failed(err)
		}
		layered = loaded.over(layered)
	}
	return c.over(layered), nil
}

func (c Config) profilesFor(key string) []Profile {
	return slices.DeleteFunc(slices.Clone(c.Profiles), func(p Profile) bool { return !p.matches(key) })
}

func (p Profile) matches(key string) bool {
	provider, name := modelspec.Split(p.Key)
	return key == provider && name == "" || key == provider+":"+name
}

// validate refuses a profile that could never match, and so would be ignored.
func (p Profile) validate() error {
	provider, name := modelspec.Split(p.Key)
	switch {
	case openers[provider] == nil:
		return fmt.Errorf("its Key is %q; it must start with one of %s", p.Key, known())
	case name == "" && strings.Contains(p.Key, ":"):
		return fmt.Errorf("its Key is %q; write the model after the colon, or leave the colon out", p.Key)
	case len(p.Defaults.Profiles) > 0:
		return errNested
	}
	return nil
}

func (p Profile) failed(err error) error { return fmt.Errorf("the profile for %s: %w", p.Key, err) }
