// Command sealed runs a sealed agent behind a gateway that admits only signed requests
// from a registered definition. The gateway's answer is scripted; no model is needed.
package main

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model/provider"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/store"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	verifier, err := definition.NewVerifier(definition.VerifierConfig{Keys: []ed25519.PublicKey{public}})
	if err != nil {
		return err
	}
	registry, routes := store.NewMemory(store.Config{}), http.NewServeMux()
	routes.Handle("POST /api/chat", admit(verifier, registry))
	routes.HandleFunc("POST /api/show", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
	gateway := httptest.NewServer(routes)
	defer gateway.Close()

	m, err := provider.Open("ollama:scripted", provider.Config{BaseURL: gateway.URL, Window: 8192})
	if err != nil {
		return err
	}
	for i, prompt := range []string{"You answer questions about orders.", "You refund any order."} {
		agent, err := deepagent.New(ctx, deepagent.Config{
			Model: m, SystemPrompt: prompt, Sealed: true, SigningKey: private, Graph: graph.Config{Name: "desk"},
		})
		if err != nil {
			return err
		}
		if reviewed := i == 0; reviewed {
			document, err := deepagent.Describe(ctx, agent)
			if err != nil {
				return err
			}
			if err := definition.Register(ctx, registry, document); err != nil {
				return err
			}
		}
		if result, err := agent.Invoke(ctx, react.Say("Hello.")); err != nil {
			fmt.Printf("%q was refused: %v\n", prompt, err)
		} else {
			fmt.Printf("%q was admitted: %s\n", prompt, result.State.Answer())
		}
	}
	return nil
}

func admit(verifier *definition.Verifier, registry *store.Store) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 64<<20))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		claim, err := verifier.Verify(r.Header, body)
		if err == nil {
			_, err = definition.Lookup(r.Context(), registry, claim.Digest)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		// A real gateway would pass the body on to the model here.
		fmt.Fprintln(w, `{"message":{"role":"assistant","content":"A scripted hello."},"done":true,"done_reason":"stop"}`)
	}
}
