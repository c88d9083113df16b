description: Whether the ideas follow from one another and from what was asked.
version: 2
family: quality
needs: [query, response]
threshold: 3
question: >-
  Does the response follow from what was last said, and each sentence from the one before? Ignore accuracy
  and grammar.
levels:
  1: nonsense, or ignores the query however clearly written
  2: barely connects, contradicts itself or the dialogue, or is a jumble of facts
  3: connects, but with a jump, repetition or unclear reference
  4: orderly, with a weak link
  5: every part follows; a short direct answer can
conversation:
  question: >-
    Does each assistant message follow from what was last said and agree with the earlier ones, across the
    whole conversation? Ignore accuracy and grammar.
  not_applicable: >-
    the user keeps derailing the conversation, so that there is no thread to follow
