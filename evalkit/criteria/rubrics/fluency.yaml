description: Grammar, word choice and readability, whatever the content.
version: 2
family: quality
needs: [response]
threshold: 3
question: Is each sentence well formed and natural? Ignore content, letter case and spacing.
levels:
  1: unreadable
  2: frequent errors that hinder reading
  3: a broken or garbled sentence, or repeated words
  4: a slip, or awkward or vague wording
  5: no errors, and precise and natural
