description: Whether the response gives what was asked for, and little else.
version: 2
family: quality
needs: [query, response]
threshold: 3
question: Does the response give what matters most for the query, and little else?
levels:
  1: off topic
  2: on topic, but misses the main point
  3: has the main point, but omits much or adds much that is minor or repeated
  4: a small gap or digression
  5: all that matters, and all of it useful
