package main

// oneTurnTasks give all that the calls need, so nothing has to be read first.
func oneTurnTasks() []task {
	return inTier(oneTurn, []task{{
		name:    "create",
		prompts: []string{`Create the file /hello.txt with the text "Hello, world".`},
		want:    map[string]check{"/hello.txt": is("Hello, world")},
	}, {
		name:    "delete",
		prompts: []string{"Delete the file /debug.log."},
		files:   files{"/debug.log": "started\nstopped\n", "/notes.txt": "Keep me.\n"},
		gone:    []string{"/debug.log"},
	}, {
		name:    "replace",
		prompts: []string{`In /server.ini, change "port = 8080" to "port = 9090".`},
		files:   files{"/server.ini": "host = localhost\nport = 8080\nworkers = 4\n"},
		want:    map[string]check{"/server.ini": is("host = localhost\nport = 9090\nworkers = 4")},
	}, {
		name:    "replace-all",
		prompts: []string{`Change every "colour" in /style.txt to "color".`},
		files:   files{"/style.txt": "text colour: black\nlink colour: blue\nborder colour: grey\n"},
		want:    map[string]check{"/style.txt": is("text color: black\nlink color: blue\nborder color: grey")},
	}, {
		name:    "json",
		prompts: []string{`Create /item.json, holding a JSON object whose "name" is "bolt" and whose "count" is the number 36.`},
		want:    map[string]check{"/item.json": isJSON(map[string]any{"name": "bolt", "count": 36.0})},
	}, {
		name:    "two-files",
		prompts: []string{`Create /left.txt with the text "port", and /right.txt with the text "starboard".`},
		want:    map[string]check{"/left.txt": is("port"), "/right.txt": is("starboard")},
	}})
}

// fewTurnTasks need a call that depends on the result of another.
func fewTurnTasks() []task {
	return inTier(fewTurns, []task{{
		name:    "copy",
		prompts: []string{"Read /motto.txt, and then write the same text to /copy.txt."},
		files:   files{"/motto.txt": "Measure twice and cut once.\n"},
		want:    map[string]check{"/copy.txt": is("Measure twice and cut once.")},
	}, {
		name:    "look-up",
		prompts: []string{"Find the shelf of the hinges in /stock.csv. Write only the shelf's code to /answer.txt."},
		files:   files{"/stock.csv": "item,shelf\nbolts,A4\nhinges,K7\nwashers,C2\n"},
		want:    map[string]check{"/answer.txt": is("K7")},
	}, {
		name:    "append",
		prompts: []string{`Add the line "butter" at the end of /shopping.txt, and keep the lines it has.`},
		files:   files{"/shopping.txt": "lentils\nsoap\n"},
		want:    map[string]check{"/shopping.txt": is("lentils\nsoap\nbutter")},
	}, {
		name:    "sum",
		prompts: []string{"Add up the numbers in /amounts.txt, and write only the total to /total.txt."},
		files:   files{"/amounts.txt": "12\n30\n5\n"},
		want:    map[string]check{"/total.txt": is("47")},
	}, {
		name:    "sort",
		prompts: []string{"Write the lines of /trees.txt to /sorted.txt in alphabetical order."},
		files:   files{"/trees.txt": "rowan\nalder\nwillow\nhazel\n"},
		want:    map[string]check{"/sorted.txt": is("alder\nhazel\nrowan\nwillow")},
	}, {
		name:    "search",
		prompts: []string{`One file under /src has the word "FIXME". Write only its full path to /answer.txt.`},
		files: files{
			"/src/cart.py":      "items = []\n",
			"/src/tax/rates.py": "rate = 0.2  # FIXME\n",
			"/src/tax/round.py": "places = 2\n",
		},
		want: map[string]check{"/answer.txt": is("/src/tax/rates.py")},
	}, {
		name:    "move",
		prompts: []string{"Move /draft.txt to /final.txt. The old file must be gone afterwards."},
		files:   files{"/draft.txt": "The ferry leaves at noon.\n"},
		want:    map[string]check{"/final.txt": is("The ferry leaves at noon.")},
		gone:    []string{"/draft.txt"},
	}, {
		name:    "clean-up",
		prompts: []string{"Delete the .tmp files in /build, and nothing else."},
		files:   files{"/build/link.tmp": "1\n", "/build/scan.tmp": "2\n", "/build/app.txt": "3\n"},
		gone:    []string{"/build/link.tmp", "/build/scan.tmp"},
	}, {
		name:    "wrong-path",
		prompts: []string{`Change "debug = true" to "debug = false" in /settings.ini. If the file is not there, find it.`},
		files:   files{"/conf/settings.ini": "debug = true\nretries = 3\n"},
		want:    map[string]check{"/conf/settings.ini": is("debug = false\nretries = 3")},
	}, {
		name:    "rename",
		prompts: []string{"Rename the function get_cost to get_price in every file under /app."},
		files: files{
			"/app/shop.py":  "def get_cost(item):\n    return item.cents\n",
			"/app/main.py":  "from shop import get_cost\n\nprint(get_cost(lamp))\n",
			"/app/about.py": "NAME = 'shop'\n",
		},
		want: map[string]check{
			"/app/shop.py": is("def get_price(item):\n    return item.cents"),
			"/app/main.py": is("from shop import get_price\n\nprint(get_price(lamp))"),
		},
	}})
}

func inTier(t tier, tasks []task) []task {
	for i := range tasks {
		tasks[i].tier = t
	}
	return tasks
}
