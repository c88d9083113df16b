description: The share of the row's own requirements that the response meets.
family: quality
needs: [response, requirements]
optional: [query]
itemized: true
scale: [0, 1]
threshold: 1
question: >-
  Does what the assistant said and did meet each numbered requirement? Judge each on its own. One that is only
  partly met is not met. One that forbids something is met if that is absent.
levels: {}
