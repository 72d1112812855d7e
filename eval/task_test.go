package main

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/internal/tokens"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const deleted = "(deleted)"

// solutions holds the changes that solve each task.
var solutions = map[string]files{
	"create":      {"/hello.txt": "Hello, world\n"},
	"delete":      {"/debug.log": deleted},
	"replace":     {"/server.ini": "host = localhost\nport = 9090\nworkers = 4\n"},
	"replace-all": {"/style.txt": "text color: black\nlink color: blue\nborder color: grey\n"},
	"json":        {"/item.json": "{\n  \"count\": 36,\n  \"name\": \"bolt\"\n}"},
	"two-files":   {"/left.txt": "port", "/right.txt": "starboard"},
	"copy":        {"/copy.txt": "Measure twice and cut once."},
	"look-up":     {"/answer.txt": "K7\n"},
	"append":      {"/shopping.txt": "lentils\nsoap\nbutter\n"},
	"sum":         {"/total.txt": "47"},
	"sort":        {"/sorted.txt": "alder\nhazel\nrowan\nwillow\n"},
	"search":      {"/answer.txt": "/src/tax/rates.py"},
	"move":        {"/final.txt": "The ferry leaves at noon.\n", "/draft.txt": deleted},
	"clean-up":    {"/build/link.tmp": deleted, "/build/scan.tmp": deleted},
	"wrong-path":  {"/conf/settings.ini": "debug = false\nretries = 3\n"},
	"rename": {
		"/app/shop.py": "def get_price(item):\n    return item.cents\n",
		"/app/main.py": "from shop import get_price\n\nprint(get_price(lamp))\n",
	},
	"early-rule":    {"/closed.txt": "signed at pier nine"},
	"early-failure": {"/failed.txt": "/spool/north.job", "/spool/east.job": deleted, "/spool/west.job": deleted},
	"trail-rule":    {"/cargo.txt": "SALT-WOOL-TIN-FLAX-TEA-RICE-COAL-WAX"},
	"trail-failure": {"/cargo.txt": "salt\nwool\ntin\nflax\ntea\ncoal\nwax\n"},
}

func verdict(t *testing.T, task task, changes ...files) error {
	left := files{}
	maps.Copy(left, task.files)
	for _, change := range changes {
		maps.Copy(left, change)
	}
	maps.DeleteFunc(left, func(_, text string) bool { return text == deleted })
	dir := t.TempDir()
	require.NoError(t, left.writeTo(dir))
	return task.judge(dir)
}

func TestEachJudgePassesOnlyTheWholeSolution(t *testing.T) {
	tasks := allTasks(leastWindow)
	require.Len(t, tasks, len(solutions))
	for _, task := range tasks {
		t.Run(task.name, func(t *testing.T) {
			solution := solutions[task.name]
			assert.NoError(t, verdict(t, task, solution))
			assert.NoError(t, verdict(t, task, solution, files{"/conversation_history/1.md": "the harness's own"}))
			assert.Error(t, verdict(t, task), "untouched")
			for path, text := range solution {
				assert.ErrorContains(t, verdict(t, task, solution, files{path: text + " and more"}), path)
			}
			for path := range task.files {
				if solution[path] != deleted {
					assert.ErrorContains(t, verdict(t, task, solution, files{path: deleted}), path)
				}
			}
		})
	}
}

func TestLargeTasksOutgrowAnyWindow(t *testing.T) {
	for _, window := range []int{leastWindow, 24_576, 200_000} {
		for _, task := range overWindowTasks(window) {
			size := tokens.Text(strings.Join(task.prompts, ""))
			for _, text := range task.files {
				size += tokens.Text(text)
			}
			assert.Greater(t, size, window*6/5, task.name)
		}
	}
}
