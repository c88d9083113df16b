# Written by Spec.to_dict of evalkit 0.1.0.
- name: n
  data: a.csv
  target:
  - model: {name: s, base_url: 'http://127.0.0.1:9/v1'}
    prompt: '{{item.query}}!'
    name: t
  - agent:
      model: {name: s, base_url: 'http://127.0.0.1:9/v1'}
      instructions: Be brief.
      tools: ['shlex:quote']
      max_steps: 10
  - {function: 'shlex:quote'}
  - hosted:
      url: http://127.0.0.1:9/chat
      headers: {x: '***'}
      api_key: ${K}
      body: {q: '{{item.query}}'}
      answer: a.b
  - foundry: {name: a, version: '2', endpoint: 'http://127.0.0.1:9/api/projects/p'}
  scope: turn
  mapping: {query: Q}
  key: id
  evaluators:
  - f1
  - {builtin: regex, name: a, pattern: a+}
  - {builtin: fluency, threshold: 4}
  - question: Is {{response}} polite?
    name: p
    description: Is {{response}} polite?
    version: '1'
    threshold: 5.0
    higher_is_better: true
    scopes: [turn]
    scale: [0, 10]
  - function: shlex:quote
    name: q
    description: Return a shell-escaped version of the string *s*.
    version: '1'
    threshold: null
    higher_is_better: true
    scopes: [turn, conversation]
    scale: {kind: continuous, low: null, high: null}
  judge:
    name: m
    base_url: http://127.0.0.1:9/v1
    api_key_env: KEY
    temperature: 0.2
    extra_body:
      tool_choice:
        type: function
        function: {name: f}
    price: [1, 2]
  repeats: 2
  cache: false
  budget: 1.5
- data:
    traces:
      source: [a.json, b.json]
      since: '2026-01-01T00:00:00+00:00'
      until: '2026-02-01'
      ids: [x]
      sample: 3
      seed: 0
- data:
    traces:
      source: {workspace_id: abc-1}
      since: 1d
      seed: 0
  judge: embedded
- data:
    simulation:
      scenarios:
        synthetic:
          description: Refunds
          model: {name: s, base_url: 'http://127.0.0.1:9/v1'}
          rows: 20
          files: [p.md]
      user: {name: s, base_url: 'http://127.0.0.1:9/v1'}
      repeats: 1
      max_turns: 20
  target:
    model: {name: s, base_url: 'http://127.0.0.1:9/v1'}
- data:
    dataset: {name: golden, version: '0123'}
