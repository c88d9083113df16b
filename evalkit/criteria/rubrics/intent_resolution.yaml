description: Whether the agent understood what the user wanted, and resolved it.
version: 2
family: agent
needs: [query, response]
optional: [tool_definitions]
needs_outcome: true
threshold: 3
question: >-
  Did the agent understand what the user wanted, and resolve it as far as the system's rules allow? Clearly
  declining what the rules forbid resolves it. Asking a question is right only when the request cannot be
  met without the answer, or the rules require it.
levels:
  1: ignores the intent
  2: misreads it, declines without cause, or resolves it wrongly, against the rules or only in small part
  3: resolves the core, but misses a stated need
  4: resolves it, with small gaps
  5: resolves it fully
