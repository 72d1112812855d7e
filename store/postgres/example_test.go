package postgres_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/deepstep-go/deepstep/checkpoint/postgres"
	"github.com/deepstep-go/deepstep/store"
	pgstore "github.com/deepstep-go/deepstep/store/postgres"
)

// It needs a PostgreSQL server.
func ExampleNew() {
	ctx := context.Background()
	db, err := postgres.Open(ctx, os.Getenv("DATABASE_URL"), postgres.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	s := pgstore.New(db, store.Config{})

	type Preference struct {
		Drink string `json:"drink"`
	}
	users := []string{"users"}
	if err := store.Put(ctx, s, users, "ada", Preference{Drink: "tea"}); err != nil {
		log.Panic(err)
	}
	preference, found, err := store.Get[Preference](ctx, s, users, "ada")
	fmt.Println(preference.Drink, found, err)
}
