- name: all four decisions
  backends: [state, directory]
  agent: {name: clerk, tools: [mail, echo], interrupt_on: {mail: {}, write_file: {}}}
  steps:
    - say: Send them.
    - decide:
        mail:
          - {type: approve}
          - {type: edit, edited_action: {name: write_file, args: {file_path: /b.md, content: edited}}}
          - {type: reject, message: "No, REASON-1."}
          - {type: respond, message: I sent it myself.}
          - {type: reject}
  script:
    main:
      - - echo: {text: free}
        - mail: {text: first}
        - write_file: {file_path: /a.md, content: draft}
        - mail: {text: third}
        - mail: {text: fourth}
        - write_file: {file_path: /c.md, content: never}
      - Done.

- name: an edit to another tool
  agent: {tools: [mail, echo], interrupt_on: {mail: {}}}
  steps: [{say: Send.}, decide: {mail: [{type: edit, edited_action: {name: echo, args: {text: changed}}}]}]
  script: &mail
    main: [[mail: {text: hello}], Done.]

- name: a gate with a description and a condition
  agent:
    tools: [mail]
    interrupt_on: {mail: {allowed_decisions: [approve, reject], description: "May this go out?", when: boss}}
  steps: [{say: Send.}, decide: {mail: [{type: approve}]}, decide: {mail: [{type: reject}]}]
  script:
    main: [[mail: {text: friend}], [mail: {text: boss}, mail: {text: aunt}], [mail: {text: boss again}], Done.]

- name: a decision that is not allowed
  agent: {tools: [mail], interrupt_on: {mail: {allowed_decisions: [approve]}}}
  steps: [{say: Send.}, decide: {mail: [{type: reject}]}, decide: {mail: [{type: approve}]}]
  script: *mail

- name: too many decisions
  agent: {tools: [mail], interrupt_on: {mail: {}}}
  steps: [{say: Send.}, decide: {mail: [{type: approve}, {type: approve}]}]
  script:
    main: [[mail: {text: hello}]]

- name: new input in place of a decision
  agent: {tools: [mail, echo], interrupt_on: {mail: {}}}
  steps: [{say: Send.}, {say: Never mind.}]
  script:
    main: [[mail: {text: hello}, echo: {text: free}], Fine.]

- name: a rejected call again
  agent: {tools: [mail], interrupt_on: {mail: {}}}
  steps: [{say: Send.}, decide: {mail: [{type: reject}]}]
  script:
    main: [[mail: {text: hello}], [mail: {text: hello}], Done.]

- name: denied paths
  backends: [state, store, directory, composite]
  agent:
    permissions:
      - {operations: [read], paths: [/secret/open.md]}
      - {operations: [read, write], paths: ["/secret/**"], mode: deny}
      - {operations: [write], paths: ["/notes/*.md"], mode: deny}
  files: {/secret/key.md: "word\n", /secret/open.md: "word\n", /secret/.env: "word\n", /notes/a.md: "word\n", /b.md: "word\n"}
  script:
    main:
      - [read_file: {file_path: /secret/key.md}, read_file: {file_path: secret//./key.md}, read_file: {file_path: /secret/open.md}]
      - [read_file: {file_path: /secret/.env}, read_file: {file_path: /notes/a.md}]
      - [ls: {path: /}, ls: {path: /secret}, glob: {pattern: "*.md"}, grep: {pattern: word, output_mode: content}]
      - [write_file: {file_path: /secret/new.md, content: x}, write_file: {file_path: /notes/b.txt, content: x}]
      - [edit_file: {file_path: /notes/a.md, old_string: word, new_string: x}]
      - [delete: {file_path: /notes}, delete: {file_path: /secret/key.md}, delete: {file_path: /b.md}]
      - Done.

- name: an edit of what may not be read
  agent: {permissions: [{operations: [read], paths: [/key.md], mode: deny}]}
  files: {/key.md: "word\n"}
  script:
    main: [[edit_file: {file_path: /key.md, old_string: word, new_string: guess}], Done.]

- name: paths that ask
  backends: [state, directory]
  agent:
    permissions:
      - {operations: [write], paths: ["/locked/**"], mode: deny}
      - {operations: [read, write], paths: ["/ask/**"], mode: interrupt}
  files: {/ask/a.md: "word\n", /free/b.md: "word\n"}
  steps:
    - say: Begin.
    - decide: {read_file: [{type: approve}]}
    - decide: {grep: [{type: approve}, {type: reject}]}
    - decide: {write_file: [{type: edit, edited_action: {name: write_file, args: {file_path: /locked/a.md, content: x}}}]}
    - decide: {delete: [{type: approve}]}
  script:
    main:
      - [read_file: {file_path: /free/b.md}, read_file: {file_path: /ask/a.md}]
      - [grep: {pattern: word}, ls: {path: /free}, ls: {path: /}]
      - [write_file: {file_path: /ask/c.md, content: x}]
      - [delete: {file_path: /ask}]
      - Done.

- name: permissions under a route, beside a shell
  backends: [routed shell]
  agent: {permissions: [{operations: [write], paths: ["/notes/**"], mode: deny}]}
  script:
    main: [[write_file: {file_path: /notes/a.md, content: x}, write_file: {file_path: /a.md, content: x}], Done.]

- name: permissions that a shell gets round
  backends: [shell, sandbox, routed shell]
  agent: {permissions: [{operations: [write], paths: ["/src/**"], mode: deny}]}

- name: a relative permission
  agent: {permissions: [{operations: [write], paths: ["src/**"], mode: deny}]}

- name: a gate for no tool
  agent: {interrupt_on: {mial: {}}}
  script: {main: [Done.]}
