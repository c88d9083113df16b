description: Whether the agent chose the tools that were needed, and no others.
version: 2
family: agent
needs: [query, tool_calls, tool_definitions]
judges_no_call: true
threshold: 1
question: >-
  Given the available tools and what was already known, did this turn call the right tools? Judge only which
  tools were called, not their arguments or results. Every part of the query that a tool can serve now needs
  that tool. A tool fits only if its description covers what was asked, not merely the same subject. Making
  no call is right if no tool fits, none is needed, or the agent must first ask the user.
levels:
  0: a needed tool was not called, or one was called that does not fit, is unknown or was needless
  1: the needed tools, if any, were called, and no others
