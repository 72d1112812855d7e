- name: every file tool
  backends: &all [state, store, directory, shell, sandbox, composite, nested, routed shell]
  files: {/readme.md: "one\ntwo\nthree\n", /notes/plan.md: "two birds\n", /src/lib/util.go: "package lib\n// two\n"}
  script:
    main:
      - [write_file: {file_path: /notes/new/idea.md, content: "two and two\n"}]
      - [ls: {path: /}, ls: {path: /notes}, read_file: {file_path: /readme.md}, read_file: {file_path: /readme.md, offset: 1, limit: 1}]
      - [edit_file: {file_path: /notes/new/idea.md, old_string: two, new_string: four}]
      - [edit_file: {file_path: /notes/new/idea.md, old_string: two, new_string: four, replace_all: true}]
      - [glob: {pattern: "*.go"}, glob: {pattern: "*.md", path: /notes}]
      - [grep: {pattern: two}, grep: {pattern: two, output_mode: content}, grep: {pattern: o, output_mode: count, glob: "*.md"}]
      - [delete: {file_path: /notes/new}, delete: {file_path: /src/lib/util.go}, delete: {file_path: /missing}]
      - [read_file: {file_path: /notes/new/idea.md}, read_file: {file_path: /../etc/passwd}, read_file: {file_path: /notes}]
      - Done.

- name: pages
  backends: &kinds [state, store, directory, sandbox]
  files: {/long.txt: $lines(250), /wide.txt: "first\n$repeat(12000)\nlast\n", /empty.txt: "", /blank.txt: " \n\n"}
  script:
    main:
      - [read_file: {file_path: /long.txt}, read_file: {file_path: /long.txt, offset: 200}, read_file: {file_path: /long.txt, offset: 250}]
      - [read_file: {file_path: /long.txt, offset: -3, limit: 2}, read_file: {file_path: /long.txt, limit: 0}]
      - [read_file: {file_path: /wide.txt, limit: 2}, read_file: {file_path: /empty.txt}, read_file: {file_path: /blank.txt}]
      - [read_file: {file_path: /blank.txt, offset: 5}]
      - Done.

- name: searches that are cut or find nothing
  backends: *kinds
  files: {/a.txt: "x\nx\nx\n"}
  script:
    main:
      - [grep: {pattern: x, output_mode: content, max_count: 2}, grep: {pattern: x, output_mode: content, max_count: 3}]
      - [grep: {pattern: x, output_mode: count, max_count: 2}]
      - [grep: {pattern: "x|y"}, glob: {pattern: "*.md"}]
      - Done.

- name: paths that are missing or of the wrong kind
  backends: *kinds
  files: {/a.txt: "x\n", /docs/b.txt: "x\n"}
  script:
    main:
      - [ls: {path: /missing}, ls: {path: /a.txt}, glob: {pattern: "*", path: /missing}, grep: {pattern: x, path: /missing}]
      - [grep: {pattern: x, path: /a.txt, glob: "*.md"}, glob: {pattern: "*", path: /a.txt}]
      - [grep: {pattern: x, path: /a.txt}, edit_file: {file_path: /docs, old_string: x, new_string: y}]
      - [edit_file: {file_path: /missing, old_string: x, new_string: y}, edit_file: {file_path: /a.txt, old_string: "", new_string: y}]
      - [write_file: {file_path: 'C:\a.txt', content: x}, write_file: {file_path: ~/a.txt, content: x}]
      - [write_file: {file_path: 'docs\c.txt', content: x}]
      - Done.

- name: a name with two dots
  backends: [state, directory]
  script:
    main: [[write_file: {file_path: /v1..2, content: x}], Done.]

- name: hidden names
  backends: *kinds
  files: {/.github/ci.yml: "x\n", /.hidden.yml: "x\n", /a.yml: "x\n"}
  script:
    main:
      - [glob: {pattern: "*.yml"}, glob: {pattern: "**/*.yml"}, glob: {pattern: ci.yml}, glob: {pattern: ".*"}, grep: {pattern: x}]
      - [grep: {pattern: x, glob: "*.yml"}, grep: {pattern: x, glob: "*.{yml,md}"}]
      - Done.

- name: a dot for the top
  backends: [state, directory, routed shell]
  files: {/a.txt: "x\n", /notes/b.txt: "x\n"}
  script:
    main: [[ls: {path: .}, grep: {pattern: x, path: ./}], Done.]

- name: newest first
  backends: [state, store, directory, composite]
  files: {/a.md: a, /notes/b.md: b, /src/lib/c.md: c}
  script:
    main:
      - [write_file: {file_path: /z.md, content: z}]
      - [write_file: {file_path: /notes/y.md, content: y}]
      - [glob: {pattern: "*.md"}, glob: {pattern: "*.md", path: /notes}, glob: {pattern: "lib/*"}]
      - Done.

- name: a file where a directory is
  backends: *kinds
  files: {/a.txt: "x\n", /docs/b.txt: "x\n"}
  script:
    main:
      - [write_file: {file_path: /docs, content: y}, write_file: {file_path: /a.txt/c.txt, content: y}]
      - Done.

- name: bad calls
  agent: {tools: [echo]}
  files: {/a.txt: "x\ny\n"}
  script:
    main:
      - [teleport: {}, read_file: {}, grep: {pattern: x, output_mode: verbose}, echo: {}]
      - [read_file: {file_path: /a.txt, offset: "1", colour: red}]
      - [ls: {}]
      - Done.

- name: a tool that fails
  agent: {tools: [broken]}
  script:
    main: [[broken: {text: FAULT-1}], Done.]

- name: Windows line endings
  backends: *kinds
  files: {/a.txt: "a\r\nb\r\nc\r\n"}
  script:
    main:
      - [read_file: {file_path: /a.txt}, grep: {pattern: b, output_mode: content}]
      - [edit_file: {file_path: /a.txt, old_string: "a\nb", new_string: "x\ny"}]
      - Done.

- name: two edits of one file in a turn
  backends: [state, directory]
  files: {/a.txt: "one\ntwo\n"}
  script:
    main:
      - [edit_file: {file_path: /a.txt, old_string: one, new_string: "1"}, edit_file: {file_path: /a.txt, old_string: two, new_string: "2"}]
      - Done.

- name: an image
  backends: *kinds
  agent: {model: "scripted:sees"}
  files: &image {/dot.png: "base64:iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="}
  script: &look
    main: [[read_file: {file_path: /dot.png, offset: 5}], Done.]

- name: an image for a model that takes none
  files: *image
  script: *look

- name: a second thread
  backends: [state, store, directory, composite]
  steps: [{say: Write.}, {say: Read., thread: other}]
  script:
    main:
      - [write_file: {file_path: /a.md, content: a}, write_file: {file_path: /notes/b.md, content: b}]
      - Written.
      - [read_file: {file_path: /a.md}, read_file: {file_path: /notes/b.md}]
      - Read.

- name: a route below the path
  backends: [nested]
  files: {/src/main.go: "x\n", /src/lib/util.go: "x\n"}
  script:
    main:
      - [ls: {path: /src}, glob: {pattern: "*.go", path: /src}, grep: {pattern: x, path: /src}]
      - Done.

- name: commands
  backends: [shell, sandbox, routed shell]
  files: {/a.txt: "from a file\n"}
  script:
    main:
      - [execute: {command: cat a.txt}]
      - [execute: {command: "echo made > b.txt"}]
      - [read_file: {file_path: /b.txt}, write_file: {file_path: /notes/c.txt, content: "routed?\n"}]
      - [execute: {command: "cat notes/c.txt 2>/dev/null; exit 3", timeout: 10}]
      - [execute: {command: "true", timeout: 3601}, execute: {command: "true", timeout: -1}]
      - Done.

- name: a local shell's streams and limits
  backends: [shell]
  script:
    main:
      - [execute: {command: "echo err >&2; echo out; exit 1"}]
      - [execute: {command: 'echo "home=$HOME"; cat'}]
      - [execute: {command: "exec sleep 5", timeout: 1}, execute: {command: "true", timeout: 0}]
      - [execute: {command: ""}]
      - Done.

- name: no shell
  script:
    main: [[execute: {command: "true"}], Done.]
