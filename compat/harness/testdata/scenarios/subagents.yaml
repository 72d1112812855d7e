- name: what each kind of sub-agent inherits
  backends: [state, store, directory]
  agent:
    name: lead
    system_prompt: You follow PROMPT-1.
    tools: [echo]
    todos: true
    skills: [/skills]
    memory: [/AGENTS.md]
    subagents:
      - {name: writer, description: Is ROLE-1., system_prompt: You follow PROMPT-2.}
      - {name: expert, description: Is ROLE-2., system_prompt: You follow PROMPT-3., model: "scripted:other", tools: [mail], skills: [/more]}
      - {name: twin, description: Is ROLE-3., system_prompt: You also follow PROMPT-4., mode: fork}
      - {name: plain, description: Is ROLE-4., system_prompt: You follow PROMPT-5., compiled: true, model: "scripted:other", tools: [mail]}
  files:
    /AGENTS.md: Remember MEMORY-1.
    /skills/tidy/SKILL.md: "---\nname: tidy\ndescription: For SKILL-1.\n---\nBODY-1\n"
    /more/sort/SKILL.md: "---\nname: sort\ndescription: For SKILL-2.\n---\nBODY-2\n"
    /draft.md: "old\n"
  script:
    main:
      - [task: {subagent_type: general-purpose, description: Do JOB-1.}]
      - [task: {subagent_type: writer, description: Do JOB-2.}, task: {subagent_type: expert, description: Do JOB-3.}]
      - [task: {subagent_type: twin, description: Do JOB-4.}]
      - [task: {subagent_type: plain, description: Do JOB-5.}]
      - [read_file: {file_path: /draft.md}, read_file: {file_path: /new.md}]
      - Done.
    JOB-1: [[edit_file: {file_path: /draft.md, old_string: old, new_string: new}], Edited.]
    JOB-2: [[write_file: {file_path: /new.md, content: text}, echo: {text: hi}], Written.]
    JOB-3: [[mail: {text: hi}, echo: {text: not mine}], Sent.]
    JOB-4: [[write_todos: {todos: [{content: mine, status: pending}]}], Planned.]
    JOB-5: [[mail: {text: plain}], Plainly sent.]

- name: an unknown sub-agent, and a fork that delegates
  agent: {subagents: [{name: twin, description: Is ROLE-1., mode: fork}]}
  script:
    main: [[task: {subagent_type: nobody, description: Anything.}], [task: {subagent_type: twin, description: Do JOB-1.}], Done.]
    JOB-1: [[task: {subagent_type: general-purpose, description: Anything.}], I did it myself.]

- name: a compiled fork
  agent: {tools: [echo], subagents: [{name: twin, description: Is ROLE-1., mode: fork, compiled: true, model: "scripted:other", tools: [mail]}]}
  script:
    main: [[echo: {text: earlier}], [task: {subagent_type: twin, description: Do JOB-1.}], Done.]
    JOB-1: [Seen.]

- name: a general-purpose sub-agent of one's own
  agent: {tools: [echo], subagents: [{name: general-purpose, description: Is ROLE-1., system_prompt: You follow PROMPT-1., tools: []}]}
  script:
    main: [[task: {subagent_type: general-purpose, description: Do JOB-1.}], Done.]
    JOB-1: [Finished.]

- name: two sub-agents pause
  agent: {tools: [mail, pay], interrupt_on: {mail: {}, pay: {}}}
  steps: [{say: Begin.}, decide: {pay: [{type: approve}]}, decide: {mail: [{type: respond, message: Already sent.}]}]
  script:
    main:
      - [task: {subagent_type: general-purpose, description: Do JOB-1.}, task: {subagent_type: general-purpose, description: Do JOB-2.}]
      - Done.
    JOB-1: [[mail: {text: hello}], Mailed.]
    JOB-2: [[pay: {text: ten}], Paid.]

- name: a sub-agent's own rules
  agent:
    tools: [mail]
    interrupt_on: {mail: {}}
    permissions: [{operations: [write], paths: ["/locked/**"], mode: deny}]
    subagents:
      - {name: bound, description: Is ROLE-1., system_prompt: Work.}
      - {name: free, description: Is ROLE-2., system_prompt: Work., permissions: [], interrupt_on: {}}
  steps: [{say: Begin.}, decide: {mail: [{type: approve}]}]
  script:
    main: [[task: {subagent_type: bound, description: Do JOB-1.}], [task: {subagent_type: free, description: Do JOB-2.}], Done.]
    JOB-1: [[write_file: {file_path: /locked/a.md, content: x}, mail: {text: bound}], Tried.]
    JOB-2: [[write_file: {file_path: /locked/b.md, content: x}, mail: {text: free}], Did.]

- name: a sub-agent deletes a file
  files: {/a.md: a, /b.md: b}
  script:
    main: [[task: {subagent_type: general-purpose, description: Do JOB-1.}], Done.]
    JOB-1: [[delete: {file_path: /a.md}], Deleted.]

- name: sub-agents edit different files
  files: {/a.md: old, /b.md: old}
  script:
    main:
      - [task: {subagent_type: general-purpose, description: Do JOB-1.}, task: {subagent_type: general-purpose, description: Do JOB-2.}]
      - Done.
    JOB-1: [[write_file: {file_path: /a.md, content: first}], Wrote.]
    JOB-2: [[write_file: {file_path: /b.md, content: second}], Wrote.]

- name: sub-agents edit one file
  files: {/a.md: old}
  script:
    main:
      - [task: {subagent_type: general-purpose, description: Do JOB-1.}, task: {subagent_type: general-purpose, description: Do JOB-2.}]
      - Done.
    JOB-1: [[write_file: {file_path: /a.md, content: first}], Wrote.]
    JOB-2: [[write_file: {file_path: /a.md, content: second}], Wrote.]

- name: a sub-agent with structured output
  agent:
    subagents:
      - name: judge
        description: Is ROLE-1.
        system_prompt: Judge.
        response_format: {title: Verdict, description: A verdict., type: object, properties: {score: {type: integer}}, required: [score]}
  script:
    main: [[task: {subagent_type: judge, description: Do JOB-1.}], Done.]
    JOB-1: [[Verdict: {score: 7}]]

- name: two sub-agents of one name
  agent: {subagents: [{name: a, description: A., system_prompt: Work.}, {name: a, description: B., system_prompt: Work.}]}

- name: a fork with skills
  agent: {subagents: [{name: a, description: A., mode: fork, skills: [/skills]}]}
