description: Whether every argument of every tool call is right.
version: 2
family: agent
needs: [query, tool_calls, tool_definitions]
threshold: 1
question: >-
  Are the arguments of this turn's tool calls right? Check each against the tool's definition: its JSON type (a
  number or boolean in quotes is the wrong type), unit, format and allowed values. Each value must come from
  the conversation, an earlier result, a default or a plain inference from them, and every detail that the
  user gave and the tool takes must be passed.
levels:
  0: any argument is invented, wrong, mistyped or not in the definition, or a required or requested one is missing
  1: every argument of every call is right
