//go:build cgo

package sqlite_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/store"
	sqlitestore "github.com/deepstep-go/deepstep/store/sqlite"
)

func ExampleNew() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	db, err := sqlite.Open(filepath.Join(dir, "agent.db"), sqlite.Config{})
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()
	s := sqlitestore.New(db, store.Config{})

	type Preference struct {
		Drink string `json:"drink"`
	}
	users := []string{"users"}
	if err := store.Put(ctx, s, users, "ada", Preference{Drink: "tea"}); err != nil {
		log.Panic(err)
	}
	preference, found, err := store.Get[Preference](ctx, s, users, "ada")
	fmt.Println(preference.Drink, found, err)
	// Output: tea true <nil>
}
