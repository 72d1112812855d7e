- name: a large result
  backends: [state, store, directory, sandbox, composite]
  agent: {tools: [echo]}
  script:
    main:
      - [echo: {text: $lines(1500)}]
      - [read_file: {file_path: $saved, offset: 700, limit: 2}, grep: {pattern: "line 1234 ", output_mode: content}]
      - Done.

- name: a result just below the limit
  agent: {tools: [echo]}
  script:
    main: [[echo: {text: $repeat(79000)}], Done.]

- name: a result that is large for a small window
  window: 16000
  agent: {tools: [echo]}
  script:
    main: [[echo: {text: $lines(250)}], Done.]

- name: a sub-agent's large answer
  script:
    main: [[task: {subagent_type: general-purpose, description: Do JOB-1.}], Done.]
    JOB-1: [$lines(1500)The end.]

- name: a large request
  steps: [{say: "ASK-1\n$lines(3600)ASK-2"}]
  script:
    main: [[read_file: {file_path: $saved, offset: 1800, limit: 1}], Done.]

- name: summaries by the count of messages
  backends: [state, store, directory, composite]
  agent: {tools: [echo], summarize: {trigger: 7, keep: 2}}
  steps: [{say: Do ASK-1.}]
  script:
    main:
      - [echo: {text: STEP-1}]
      - [echo: {text: STEP-2}]
      - [echo: {text: STEP-3}, echo: {text: STEP-4}, echo: {text: STEP-5}]
      - [echo: {text: STEP-6}]
      - [echo: {text: STEP-7}]
      - [echo: {text: STEP-8}]
      - Done.

- name: a summary at the default share of the window
  window: 100000
  agent: {tools: [echo]}
  steps: [{say: Do ASK-1.}]
  script:
    main:
      - [echo: {text: "STEP-1 $repeat(60000)"}]
      - [echo: {text: "STEP-2 $repeat(60000)"}]
      - [echo: {text: "STEP-3 $repeat(40000)"}]
      - [echo: {text: "STEP-4 $repeat(15000)"}]
      - Done.

- name: old arguments shrink first
  window: 100000
  script:
    main:
      - [write_file: {file_path: /a.md, content: $repeat(160000)}]
      - [write_file: {file_path: /b.md, content: $repeat(160000)}]
      - [write_file: {file_path: /c.md, content: $repeat(30000)}]
      - Done.

- name: a request that the provider refuses
  agent: {tools: [echo], summarize: {trigger: 50, keep: 2}}
  steps: [{say: Do ASK-1.}]
  script:
    main: [[echo: {text: "STEP-1 $repeat(3000)"}], [echo: {text: STEP-2}], null, Done.]

- name: the model asks for a summary
  agent: {tools: [echo], summarize: {trigger: 12, keep: 2, tool: true}}
  steps: [{say: Do ASK-1.}]
  script:
    main:
      - [compact_conversation: {}]
      - [echo: {text: STEP-1}]
      - [echo: {text: STEP-2}]
      - [compact_conversation: {}]
      - [echo: {text: STEP-3}]
      - Done.

- name: a fork after a summary
  agent: {tools: [echo], summarize: {trigger: 7, keep: 2}, subagents: [{name: twin, description: Is ROLE-1., mode: fork}]}
  steps: [{say: Do ASK-1.}]
  script:
    main: [[echo: {text: STEP-1}], [echo: {text: STEP-2}], [echo: {text: STEP-3}], [task: {subagent_type: twin, description: Do JOB-1.}], Done.]
    JOB-1: [Finished.]
