package cli

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/internal/cli/safe"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/state"
)

type filesCommand struct {
	db     *database
	ref    state.Ref
	folder string
	json   bool
}

func newFiles(db *database) *cobra.Command {
	f := &filesCommand{db: db}
	cmd := &cobra.Command{
		Use:   "files [flags] ID [PATH...]",
		Short: "List or save the files that live in a thread",
		Long: `Files lists the files in a thread, or those at and below each PATH. With --save it
copies them into a folder. If any of them is there already, it copies none.`,
		Example: "  deepstep threads files ID /report.md --save .",
		Args:    func(cmd *cobra.Command, args []string) error { return one("ID")(cmd, args[:min(len(args), 1)]) },
		RunE:    db.action(f.run),
	}
	cmd.Flags().StringVar(&f.folder, "save", "", "copy the files into `DIR`, which is made if need be")
	cmd.Flags().StringVar(&f.ref.Checkpoint, "checkpoint", "", "take them from the checkpoint `ID` (default: the newest)")
	cmd.Flags().StringVar(&f.ref.Namespace, "ns", "", "take those of the sub-agent in `NAMESPACE`")
	cmd.Flags().BoolVar(&f.json, "json", false, "list one file per line")
	cmd.MarkFlagsMutuallyExclusive("save", "json")
	return cmd
}

func (f *filesCommand) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("save") && f.folder == "" {
		return usagef("--save must name a folder")
	}
	thread, err := f.db.thread(cmd.Context(), args[0])
	if err != nil {
		return err
	}
	f.ref.Thread = thread.ID
	view, err := threads.Inspect(cmd.Context(), f.db.saver, f.ref)
	if err != nil {
		return err
	}
	files, err := storedFiles(view.Values[backend.Files.Name()])
	if err != nil {
		return err
	}
	if s, err := setup.Remembered(thread); err == nil && s.Dir != "" {
		warn(cmd, "this thread works in %s, whose files it does not hold", s.Dir)
	}
	if slices.ContainsFunc(view.Unapplied, func(u threads.Update) bool { return u.Channel == backend.Files.Name() }) {
		warn(cmd, "the changes of an unfinished step are left out: resume the thread to apply them")
	}
	paths, err := selectPaths(slices.Sorted(maps.Keys(files)), args[1:])
	switch {
	case err != nil:
		return err
	case len(paths) == 0 && !f.json:
		return say(cmd, "No files.")
	case f.folder == "":
		return f.list(cmd.OutOrStdout(), files, paths)
	}
	return f.save(cmd, files, paths)
}

// storedFiles decodes the channel of files, less the entries of its index.
func storedFiles(channel json.RawMessage) (files map[string]backend.File, _ error) {
	if len(channel) > 0 && json.Unmarshal(channel, &files) != nil {
		return nil, errors.New("this thread's channel \"files\" does not hold an agent's files: read it with `deepstep threads show`")
	}
	maps.DeleteFunc(files, func(path string, _ backend.File) bool { return !strings.HasPrefix(path, "/") })
	return files, nil
}

func contentOf(file backend.File) io.Reader {
	if file.Encoding == "base64" {
		return base64.NewDecoder(base64.StdEncoding, strings.NewReader(file.Content))
	}
	return strings.NewReader(file.Content)
}

// selectPaths keeps the paths at or below any that are wanted, or all if none is.
func selectPaths(paths, wanted []string) (selected []string, _ error) {
	if len(wanted) == 0 {
		return paths, nil
	}
	for _, name := range wanted {
		top, err := backend.Clean(name)
		if err != nil {
			return nil, usagef("%w", err)
		}
		found := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
			return path != top && !strings.HasPrefix(path, strings.TrimSuffix(top, "/")+"/")
		})
		if len(found) == 0 {
			return nil, fmt.Errorf("the thread has no file at %s: leave out the path to list them all", top)
		}
		selected = append(selected, found...)
	}
	slices.Sort(selected)
	return slices.Compact(selected), nil
}

func (f *filesCommand) list(out io.Writer, files map[string]backend.File, paths []string) error {
	table := newTable(out)
	if !f.json {
		fmt.Fprintln(table, "BYTES\tMODIFIED\tPATH")
	}
	for _, path := range paths {
		size, err := io.Copy(io.Discard, contentOf(files[path]))
		if err != nil {
			return fmt.Errorf("the stored file %q is damaged: %w", path, err)
		}
		modified := "-"
		if at := files[path].Updated; !at.IsZero() {
			modified = localTime(at)
		}
		if !f.json {
			fmt.Fprintf(table, "%d\t%s\t%s\n", size, modified, safe.Line(path))
		} else if err := safe.WriteJSON(out, backend.Entry{Path: path, Size: size, Updated: files[path].Updated}); err != nil {
			return err
		}
	}
	return table.Flush()
}

// save trusts neither the stored paths nor the links in the folder: os.Root lets no
// write out of it.
func (f *filesCommand) save(cmd *cobra.Command, files map[string]backend.File, paths []string) (err error) {
	names := make([]string, len(paths))
	for i, path := range paths {
		if names[i], err = filepath.Localize(path[1:]); err != nil {
			return fmt.Errorf("nothing was saved, because %q cannot be a file in %s: name the other paths", path, f.folder)
		}
	}
	if err := os.MkdirAll(f.folder, 0o777); err != nil {
		return fmt.Errorf("cannot make the folder (%w): check --save", err)
	}
	root, err := os.OpenRoot(f.folder)
	if err != nil {
		return fmt.Errorf("cannot open the folder (%w): check --save", err)
	}
	defer root.Close()
	for _, name := range names {
		if _, err := root.Lstat(name); err == nil {
			return fmt.Errorf("nothing was saved, because %s exists: move it, or --save to another folder", filepath.Join(f.folder, name))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("nothing was saved (%w): --save to another folder", err)
		}
	}
	for i, name := range names {
		if err := createFile(root, name, contentOf(files[paths[i]])); err != nil {
			return fmt.Errorf("only %d of %d files were saved (%w): --save to another folder", i, len(names), err)
		}
		if err := say(cmd, "Saved %s.", safe.Line(filepath.Join(f.folder, name))); err != nil {
			return err
		}
	}
	return nil
}

// createFile never replaces a file, and leaves no half of one.
func createFile(root *os.Root, name string, content io.Reader) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = root.Remove(name)
	}
	return err
}
