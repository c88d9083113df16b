description: The relevance, correctness and economy of the tool calls as a whole.
version: 2
family: agent
needs: [query, tool_calls, tool_definitions]
judges_no_call: true
threshold: 3
question: >-
  Taken together, how well do this turn's tool calls serve the query? Every part of the query that a tool can
  serve now needs its call. Check the arguments one by one against the query and the tool's definition: value,
  JSON type, unit and format. A tool matches values literally, so each must be the bare name, code or number
  that its parameter asks for, without extra words or what belongs in another parameter. Parallel calls have
  no order. Making no call is right if no tool fits, none is needed, or the agent must first ask the user.
levels:
  1: the calls are irrelevant, no tool was made for the request but one was called, or a needed tool was never used
  2: a wrong, mistyped, padded or invented argument, a missing call, or an error that was not recovered from
  3: right, but with needless or repeated calls
  4: right, after retrying a failed call
  5: exactly the calls needed, if any, with the right arguments
