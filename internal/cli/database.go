package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"al.essio.dev/pkg/shellescape"
	"github.com/adrg/xdg"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
)

// database is the file that the flags name. It is opened only when needed, and
// created only when there is something to put in it.
type database struct {
	givenPath, keyFile string
	options            []sqlite.Option

	file *sqlite.DB
	// saver is file, through the key if there is one.
	saver checkpoint.Saver
}

func (d *database) addFlags(flags *pflag.FlagSet) {
	flags.Var(pathFlag{&d.givenPath}, "db", "keep threads in `FILE` (default "+d.path()+")")
	flags.Var(pathFlag{&d.keyFile}, "key-file", "encrypt threads with the key in `FILE` (default: the key in $"+keyVariable+", if set)")
}

func (d *database) path() string {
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
	info, err := os.Stat(d.path())
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist) // opening will explain
	}
	return info.IsDir() || info.Size() > 0
}

// open opens a database that must exist.
func (d *database) open() error {
	if !d.exists() {
		return fmt.Errorf("there is no database at %s: check --db, or start a thread with `deepstep run`", d.path())
	}
	return d.create()
}

// create opens the database, and makes it if need be.
func (d *database) create() error {
	if d.file != nil {
		return nil
	}
	key, err := readKey(d.keyFile)
	if err != nil {
		return err
	}
	if d.givenPath == "" {
		if err := os.MkdirAll(filepath.Dir(d.path()), 0o700); err != nil {
			return fmt.Errorf("cannot make the data folder (%w): name a file with --db", err)
		}
	}
	if d.file, err = sqlite.Open(d.path(), d.options...); err != nil {
		return err
	}
	if d.saver = d.file; key != nil {
		d.saver, err = checkpoint.Encrypt(d.file, key)
	}
	return err
}

// action is the function of that name, for a body that may open the database.
func (d *database) action(body func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return action(func(cmd *cobra.Command, args []string) error {
		err := body(cmd, args)
		if d.file != nil {
			if closed := d.file.Close(); closed != nil && (err == nil || errors.Is(err, errPaused)) {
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
	if err := d.open(); err != nil {
		return checkpoint.Thread{}, err
	}
	return d.saver.Thread(ctx, id)
}

func (d *database) threadIDs(ctx context.Context) (ids []string, _ error) {
	if err := d.open(); err != nil {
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
	own := setup.OwnFiles{Database: d.path()}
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
