package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// one accepts exactly one argument, and names it when it is missing.
func one(name string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) > 1:
			return fmt.Errorf("expected one %s but got %s: put quotes round one that has spaces, and commas between the items of a list",
				name, clip(fmt.Sprintf("%q", args), 60))
		case len(args) == 0 || strings.TrimSpace(args[0]) == "":
			return fmt.Errorf("%s is missing", name)
		}
		return nil
	}
}

// dashHint explains the error that a prompt causes by starting with a dash.
func dashHint(_ *cobra.Command, err error) error {
	_, unknown := errors.AsType[*pflag.NotExistError](err)
	_, malformed := errors.AsType[*pflag.InvalidSyntaxError](err)
	if unknown || malformed {
		return fmt.Errorf("%s; a PROMPT that starts with a dash goes last, after --", clip(err.Error(), 80))
	}
	return err
}

// pathFlag is a flag that names a file. It refuses an empty name, which is what an unset
// shell variable gives: the default would then be the wrong database, or no encryption.
type pathFlag struct{ path *string }

func (f pathFlag) String() string { return *f.path }
func (pathFlag) Type() string     { return "string" }

func (f pathFlag) Set(path string) error {
	if path == "" || os.IsPathSeparator(path[len(path)-1]) {
		return errors.New("it must name a file")
	}
	*f.path = path
	return nil
}
