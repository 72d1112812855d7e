package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
)

func newImport(db *database) *cobra.Command {
	return &cobra.Command{
		Use:   "import [flags] FILE",
		Short: "Add the threads of an export; - reads standard input",
		Args:  one("FILE"),
		RunE: db.action(func(cmd *cobra.Command, args []string) error {
			ctx, in := cmd.Context(), cmd.InOrStdin()
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return fmt.Errorf("cannot read the export (%w): check its path", err)
				}
				defer file.Close()
				in = file
			}
			var saver checkpoint.Saver = &lazySaver{checkpoint.NewMemory(), db}
			if db.exists() {
				if err := db.create(ctx); err != nil {
					return err
				}
				saver = db.saver
			}
			ids, err := threads.Import(ctx, saver, cancellable(ctx, in))
			if err == nil && len(ids) == 0 {
				return say(cmd, "The export holds no threads.")
			}
			for _, id := range ids {
				err = errors.Join(err, say(cmd, "Imported %s.", id))
			}
			return err
		}),
	}
}

// lazySaver stands in for a database that does not exist, and creates it for the first
// writer. So an import that is refused leaves no file behind.
type lazySaver struct {
	checkpoint.Saver
	db *database
}

func (s *lazySaver) Acquire(ctx context.Context, thread string) (checkpoint.Lease, error) {
	if err := s.db.create(ctx); err != nil {
		return nil, err
	}
	s.Saver = s.db.saver
	return s.Saver.Acquire(ctx, thread)
}

// cancellable lets Ctrl-C end a wait for input. The abandoned read ends with the process.
func cancellable(ctx context.Context, in io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, in)
		w.CloseWithError(err)
	}()
	return r
}
