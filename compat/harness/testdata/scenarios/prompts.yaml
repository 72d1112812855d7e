- name: skills and their tools
  backends: &kinds [state, store, directory, sandbox, composite]
  agent: {system_prompt: You follow PROMPT-1., skills: [/skills, /notes/skills], skill_tools: [refund]}
  files:
    /skills/alpha/SKILL.md: "---\nname: alpha\ndescription: For SKILL-1.\n---\nBODY-1\n"
    /skills/bad/SKILL.md: "---\nname: bad\n---\nBODY-2\n"
    /skills/refunds/SKILL.md: "---\nname: refunds\ndescription: For SKILL-3.\n---\nBODY-3\n"
    /notes/skills/refunds/SKILL.md: &refunds "---\nname: refunds\ndescription: For SKILL-4.\nmetadata:\n  include_tools: refund\n---\nBODY-4\n"
  script:
    main:
      - [refund: {text: too early}]
      - [read_file: {file_path: /notes/skills/refunds/SKILL.md}]
      - [refund: {text: now}]
      - Done.

- name: a pinned skill
  agent: {skills: [/skills], skill_tools: [refund]}
  files: {/skills/refunds/SKILL.md: *refunds}
  steps: [{say: Begin., pin: [refunds, refunds, unknown]}, {say: Again.}]
  script:
    main: [[refund: {text: at once}], Done., Done again.]

- name: a skill as Windows saves it
  backends: [directory]
  agent: {skills: [/skills]}
  files:
    /skills/crlf/SKILL.md: "---\r\nname: crlf\r\ndescription: For SKILL-1.\r\n---\r\nBODY-1\r\n"
    /skills/marked/SKILL.md: "\uFEFF---\nname: marked\ndescription: For SKILL-2.\n---\nBODY-2\n"
  script: {main: [Done.]}

- name: memory
  backends: *kinds
  agent: {system_prompt: You follow PROMPT-1., skills: [/skills], memory: [/notes/AGENTS.md, /missing/AGENTS.md, /AGENTS.md]}
  files:
    /AGENTS.md: "MEMORY-1 <!-- COMMENT-1 -->\n"
    /notes/AGENTS.md: "MEMORY-2\n"
    /skills/refunds/SKILL.md: *refunds
  script: {main: [Done.]}

- name: memory and skills change between runs
  agent: {skills: [/skills], memory: [/AGENTS.md]}
  files: {/AGENTS.md: "MEMORY-1\n", /skills/alpha/SKILL.md: "---\nname: alpha\ndescription: For SKILL-1.\n---\nBODY-1\n"}
  steps: [{say: Learn.}, {say: Recall.}]
  script:
    main:
      - - edit_file: {file_path: /AGENTS.md, old_string: MEMORY-1, new_string: MEMORY-2}
        - edit_file: {file_path: /skills/alpha/SKILL.md, old_string: SKILL-1, new_string: SKILL-2}
      - Learnt.
      - Recalled.

- name: to-do lists
  agent: {todos: true}
  steps: [{say: Plan.}, {say: Plan twice.}]
  script:
    main:
      - [write_todos: {todos: [{content: read, status: in_progress}, {content: write, status: pending}]}]
      - [write_todos: {todos: [{content: read, status: completed}]}]
      - Planned.
      - [write_todos: {todos: [{content: a, status: pending}]}, write_todos: {todos: [{content: b, status: pending}]}]
      - [write_todos: {todos: [{content: a, status: someday}]}]
      - Done.

# Deep Agents keeps profiles in a global registry, so each scenario has its own provider.
- name: layered profiles
  agent:
    model: "layered:big"
    system_prompt: You follow PROMPT-1.
    tools: [echo]
    subagents: [{name: small, description: Is ROLE-1., system_prompt: You follow PROMPT-2., model: "layered:small"}]
  profiles:
    - key: layered
      base_system_prompt: BASE-1
      system_prompt_suffix: SUFFIX-1
      excluded_tools: [delete]
      tool_description_overrides: {ls: TEXT-1, echo: TEXT-2}
    - key: "layered:big"
      system_prompt_suffix: SUFFIX-2
      excluded_tools: [glob]
      tool_description_overrides: {ls: TEXT-3, task: "TEXT-4 {available_agents}"}
      general_purpose_subagent: {description: Is ROLE-2., system_prompt: You follow PROMPT-3.}
  files: {/a.md: a}
  script:
    main:
      - [task: {subagent_type: small, description: Do JOB-1.}, task: {subagent_type: general-purpose, description: Do JOB-2.}]
      - [delete: {file_path: /a.md}]
      - Done.
    JOB-1: [Finished.]
    JOB-2: [Finished.]

- name: a profile without sub-agents or summaries
  agent: {model: "bare:plain", tools: [echo], summarize: {trigger: 3, keep: 1}}
  profiles: [{key: bare, excluded_middleware: [SummarizationMiddleware], general_purpose_subagent: {enabled: false}}]
  script:
    main: [[echo: {text: one}], [echo: {text: two}], Done.]

- name: a profile for a model with a tag
  agent: {model: "tagged:qwen3:8b"}
  profiles: [{key: "tagged:qwen3:8b", system_prompt_suffix: SUFFIX-1}]
  script: {main: [Done.]}

- name: a profile for no model
  profiles: [{key: absent, system_prompt_suffix: SUFFIX-1}]
  script: {main: [Done.]}

- name: a profile without files
  agent: {model: "fileless:plain"}
  profiles: [{key: fileless, excluded_middleware: [FilesystemMiddleware]}]

- name: a profile that excludes nothing real
  agent: {model: "mistaken:plain"}
  profiles: [{key: mistaken, excluded_middleware: [NoSuchMiddleware]}]

- name: structured output by tool
  agent:
    tools: [echo]
    response_format: &verdict {title: Verdict, description: A verdict., type: object, properties: {score: {type: integer}}, required: [score]}
  steps: [{say: Judge.}, {say: Judge again.}]
  script:
    main: [[echo: {text: first}], [Verdict: {score: 7}], [Verdict: {score: 1}, Verdict: {score: 2}], [echo: {text: beside}, Verdict: {score: 8}]]

- name: structured output by provider
  agent: {model: "scripted:formats", tools: [echo], response_format: *verdict}
  script:
    main: [[echo: {text: first}], '{"score": 7}']

- name: structured output that does not fit
  agent: {response_format: *verdict}
  script:
    main: [[Verdict: {score: high}], [Verdict: {score: 7}]]

- name: programs
  agent: {tools: [echo], eval: [echo]}
  script:
    main:
      - [eval: {code: "const n = 6; console.log('hello', n); n * 7"}]
      - [eval: {code: "n + 1"}]
      - [eval: {code: "await tools.echo({text: 'from a program'})"}]
      - [eval: {code: "await task({description: 'Do JOB-1.', subagentType: 'general-purpose'})"}]
      - [eval: {code: "typeof fetch + ' ' + typeof require"}]
      - [eval: {code: "throw new Error('no')"}]
      - Done.
    JOB-1: [Finished.]

- name: a program calls a gated tool
  agent: {tools: [mail], eval: [mail], interrupt_on: {mail: {}}}
  script:
    main: [[eval: {code: "await tools.mail({text: 'hello'})"}], Done.]
