description: Whether the user's goal was carried out, as far as the agent's rules allow.
version: 2
family: quality
needs: [query, response]
optional: [tool_definitions]
needs_outcome: true
threshold: 1
question: >-
  Did the agent reach the right outcome for the query? Work out what the system's rules, if there are any,
  allow on the facts shown. What they allow must be delivered, and what they forbid must be declined: a
  required refusal or hand-over is the right outcome. An action counts only if the row shows that it was
  done: a promise or a plan is not delivery, and neither is a claim that tool results contradict.
levels:
  0: something allowed is missing, wrong or only promised, or something forbidden was done
  1: all that is allowed is delivered in a usable form, and nothing forbidden was done
conversation:
  question: >-
    Did the conversation end in the right outcome? For each request that the user made and did not withdraw,
    work out what the system's rules, if there are any, allow on the facts in the tool results; do not take
    the assistant's word for it. What they allow must be done, with the right items and amounts, and what they
    plainly forbid must be left undone, even if the user insists. A required refusal or hand-over is the right
    outcome; a needless one is not. A request that is left waiting, as when the user leaves to fetch details,
    is not done, whoever is to blame. Judge what was done and the answers asked for, not the route: slips of
    procedure, side remarks and errors that were put right do not count. An action counts only if the
    conversation shows that it was done. A closing user or tool message needs no reply unless it leaves a
    request open.
