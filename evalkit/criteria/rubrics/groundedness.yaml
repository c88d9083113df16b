description: Whether every claim is supported by the context or by tool results.
version: 2
family: quality
needs: [response, context|tool_calls]
optional: [query]
needs_results: true
threshold: 3
question: >-
  Are the response's claims supported by the context, tool results or earlier user or system text? Use no
  outside knowledge. Paraphrase and omission are fine.
levels:
  1: the main claim, or most claims, unsupported or contradicted
  2: mostly supported, but a fact is added or changed
  3: makes no factual claim (greeting, question, refusal)
  4: all supported, some only by necessary inference
  5: all directly supported
conversation:
  question: >-
    Is every claim that the assistant makes supported by the context, tool results or earlier user or system
    text? Use no outside knowledge. Paraphrase and omission are fine. Score the least supported message that
    makes a claim.
