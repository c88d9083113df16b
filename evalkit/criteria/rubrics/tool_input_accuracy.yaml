description: Whether every argument of every tool call is right.
version: 2
family: agent
needs: [query, tool_calls, tool_definitions]
threshold: 1
question: >-
  Are the arguments of this turn's tool calls right? Check them one by one against the tool's definition: JSON
  type (a number or boolean in quotes is the wrong type), unit, format and allowed values. A tool matches
  values literally, so each must be the bare name, code or number that its parameter asks for, without extra
  words from the query or what belongs in another parameter. Each must come from the conversation, an earlier
  result, a default or a plain inference, and every detail that the user gave and the tool takes must be passed.
levels:
  0: any argument is invented, wrong, mistyped, padded or not in the definition, or a required or requested one is missing
  1: every argument of every call is right
