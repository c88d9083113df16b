description: How satisfied the user would be with the help received.
version: 2
family: quality
needs: [query, response]
needs_outcome: true
threshold: 3
question: >-
  How satisfied would the user be with this response? Weigh whether they got what they wanted, the effort
  that it took them, and the tone. Earlier displeasure counts for little if this response puts things right.
levels:
  1: got no help, or was treated badly
  2: 'dissatisfied: the need is mostly unmet, or took needless effort'
  3: 'neutral: partly helped'
  4: helped, with small gaps
  5: the need is met, smoothly
conversation:
  question: >-
    How satisfied is the user by the end of the conversation? Go first by the user's own words: warm thanks,
    praise and enthusiasm, as against curt replies, complaints, or having to repeat or correct things. Then
    weigh how much of what they wanted they got, whoever was to blame. Displeasure that was put right counts
    for little. A closing user or tool message needs no reply.
  levels:
    1: 'angry, or gave up: got no help, or was treated badly'
    2: 'dissatisfied: an important wish went unmet, or was met only after repeated setbacks or mistakes'
    3: 'neutral: served, but with a setback or a second choice, or with no more than routine politeness'
    4: 'satisfied: got what they wanted with little trouble, and shows appreciation'
    5: 'delighted: all went smoothly, and they say so with real warmth'
