package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"al.essio.dev/pkg/shellescape"
	"github.com/adrg/xdg"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/postgres"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
	"github.com/deepstep-go/deepstep/server"
	pgtables "github.com/deepstep-go/deepstep/server/postgres"
	sqlitetables "github.com/deepstep-go/deepstep/server/sqlite"
	"github.com/deepstep-go/deepstep/store"
	pgstore "github.com/deepstep-go/deepstep/store/postgres"
	sqlitestore "github.com/deepstep-go/deepstep/store/sqlite"
)

// database is the file or the PostgreSQL database that the flags name. It is opened only
// when needed, and created only when there is something to put in it.
type database struct {
	givenPath, keyFile string
	readOnly           bool

	// opened is a *sqlite.DB or a *postgres.DB.
	opened interface {
		checkpoint.Saver
		io.Closer
	}
	// saver is opened, through the key if there is one.
	saver checkpoint.Saver
}

func (d *database) addFlags(flags *pflag.FlagSet) {
	flags.Var(databaseFlag{pathFlag{&d.givenPath}}, "db", "keep threads in `FILE`, or at a postgres:// address (default "+d.path()+")")
	flags.Var(pathFlag{&d.keyFile}, "key-file", "encrypt threads with the key in `FILE` (default: the key in $"+keyVariable+", if set)")
}

// path says where the database is, without a password.
func (d *database) path() string {
	if isPostgres(d.givenPath) {
		return withoutPassword(d.givenPath)
	}
	return absolute(cmp.Or(d.givenPath, filepath.Join(xdg.DataHome, "deepstep", "threads.db")))
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// exists reports false for an empty file too, which opening would write to.
func (d *database) exists() bool {
	if isPostgres(d.givenPath) {
		return true // opening will tell
	}
	info, err := os.Stat(d.path())
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist) // opening will explain
	}
	return info.IsDir() || info.Size() > 0
}

// open opens a database that must exist.
func (d *database) open(ctx context.Context) error {
	if !d.exists() {
		return fmt.Errorf("there is no database at %s: check --db, or start a thread with `deepstep run`", d.path())
	}
	return d.connect(ctx, true)
}

// create opens the database, and makes it if need be.
func (d *database) create(ctx context.Context) error { return d.connect(ctx, false) }

func (d *database) connect(ctx context.Context, mustExist bool) error {
	if d.opened != nil {
		return nil
	}
	key, err := readKey(d.keyFile)
	if err != nil {
		return err
	}
	if isPostgres(d.givenPath) {
		err = d.openPostgres(ctx, mustExist)
	} else {
		err = d.openFile()
	}
	if d.saver = d.opened; err == nil && key != nil {
		d.saver, err = checkpoint.Encrypt(d.opened, key)
	}
	return err
}

func (d *database) openFile() error {
	if d.givenPath == "" {
		if err := os.MkdirAll(filepath.Dir(d.path()), 0o700); err != nil {
			return fmt.Errorf("cannot make the data folder (%w): name a file with --db", err)
		}
	}
	file, err := sqlite.Open(d.path(), sqlite.Config{ReadOnly: d.readOnly})
	if err == nil {
		d.opened = file
	}
	return err
}

// forServer returns what else a server keeps in the open database.
func (d *database) forServer() (server.Tables, *store.Store) {
	if db, ok := d.opened.(*postgres.DB); ok {
		return pgtables.New(db), pgstore.New(db, store.Config{})
	}
	file := d.opened.(*sqlite.DB)
	return sqlitetables.New(file), sqlitestore.New(file, store.Config{})
}

// action is the function of that name, for a body that may open the database.
func (d *database) action(body func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return action(func(cmd *cobra.Command, args []string) error {
		err := body(cmd, args)
		if d.opened != nil {
			if closed := d.opened.Close(); closed != nil && (err == nil || errors.Is(err, errPaused)) {
				return closed
			}
		}
		return err
	})
}

// thread opens the database, if there is one, and describes a thread.
func (d *database) thread(ctx context.Context, id string) (checkpoint.Thread, error) {
	if !d.exists() {
		return checkpoint.Thread{}, &checkpoint.NotFoundError{Thread: id}
	}
	if err := d.open(ctx); err != nil {
		return checkpoint.Thread{}, err
	}
	return d.saver.Thread(ctx, id)
}

func (d *database) threadIDs(ctx context.Context) (ids []string, _ error) {
	if err := d.open(ctx); err != nil {
		return nil, err
	}
	all, err := d.saver.Threads(ctx, checkpoint.Query{})
	for _, thread := range all {
		ids = append(ids, thread.ID)
	}
	return ids, err
}

// ownFiles names the files that an agent must not touch.
func (d *database) ownFiles() setup.OwnFiles {
	var own setup.OwnFiles
	if !isPostgres(d.givenPath) {
		own.Database = d.path()
	}
	if d.keyFile != "" {
		own.Key = absolute(d.keyFile)
	}
	return own
}

// commandLine returns a command that reaches this database from any folder.
func (d *database) commandLine(words ...string) string {
	words = append([]string{"deepstep"}, words...)
	if d.givenPath != "" {
		words = append(words, "--db", d.path())
	}
	if d.keyFile != "" {
		words = append(words, "--key-file", absolute(d.keyFile))
	}
	return shellescape.QuoteCommand(words)
}
