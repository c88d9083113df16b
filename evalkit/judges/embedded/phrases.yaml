# How assistants speak when they state no fact. Each line is a regular expression, matched at the start of a
# sentence in any case. "I'm" also matches "I am", and so on; SOURCE is any word for the context.

# Set off by punctuation, and dropped from the sentence that they open.
interjections: |-
  (hi|hello|hey|dear|good (morning|afternoon|evening)|thanks|thank you|welcome( back)?)(,? [\w.]+){0,2}?
  yes|yeah|yep|no|nope|oh|ah|well|ok|okay|sure( thing)?|certainly|absolutely|of course|great|perfect|done|all set
  alright|all right|got it|understood|no (problem|worries)|(good|great) (news|question|choice)|I'm not sure
  unfortunately|however|also|additionally|actually|in (short|summary|addition)|overall|so|first|next|then|now|finally
  sorry|I'm (so |very |really )?sorry|I apologi[sz]e|note|answer|summary
  (according to|based on) (the|our|your|my|this) [\w' ]{1,40}

# Dropped from the statement that follows them.
lead_ins: |-
  but|and|unfortunately|(please )?note that|please note|I'm afraid( that)?|I ?'m not sure but
  I (can )?(see|confirm|found) that|I('ve)? (checked|looked)( [\w'#-]+){0,4}?,? and
  (I'm|we're|we are) (happy|glad|pleased|sorry) to (say|tell you|inform you|let you know|report|confirm)( that)?
  I('d)? (recommend|suggest)( that)?(?! (you )?(contact|consult|check|ask|reach|speak|talk))
  feel free to(?! (ask|reach|contact|let|get in touch|share|provide|tell))
  it (looks like|seems( that)?|appears( that)?)
  the (context|documents?|passage|article|text) (says|states|mentions) that

# These make no claim, up to a comma or a joining word such as "but".
courtesies: |-
  thanks?\b|many thanks|welcome to|(you're|you are) (very |most )?(welcome|all set)|(good ?)?bye\b|cheers|sincerely
  (best|kind|warm) (regards|wishes)|take care\W*$|good luck|safe travels|my (pleasure|apologies)|apologies|nice to meet
  have an? (\w+ ){1,3}?(day|evening|night|weekend|week|trip|flight|time|stay|one)|enjoy( your| the|\W*$)
  (I )?hope (this|that|it|you)|(one|just a) (moment|second)|don't worry|(I('m)? )?look(ing)? forward
  ((I'm|we're|we are|I'd be|I'll be) )?(so |very |always |\w+ly |more than )?(happy|glad|sorry|here to (help|assist))\b
  (I|we) (\w+ly )?(apologi[sz]e|appreciate|understand(\W*$|(?=,)| (that )?(you|how|why|this|the \w+tion)))
  that('s| is) an? \w+ (question|idea|choice)|what an? \w+ \w+!
  (that|this|it) (sounds|must be) (\w+ )?(frustrating|annoying|stressful|difficult|great|good)

# Offers, requests and refusals. These make no claim, up to a joining word.
deflections: |-
  (please |just )?(let (me|us)|let's|feel free|(don't|do not) hesitate|tell me|hold on|bear with)
  please (provide|share|confirm|tell|give|specify|clarify|wait|hold|send me)(?=\D*$)|(just )?to confirm, you
  (if|should) (you|there)\b.{0,90}?\b(let (me|us) know|feel free|hesitate|just ask|reach out|please (provide|confirm))
  (if|should) (you|there)\b.{0,90}?\bI('m| can|'ll|'d| need)\b
  (to [^,]{1,80}, )?I('ll|'d)? (just |first )?need (your|you|to|the|a|some|more)
  I('ll| can) (\w+ )?(help|assist|check|look|find|search|try|proceed|go ahead)
  (as an? AI[^,]*, )?I('m)? (\w+ly )?(can't|can ?not|couldn't|could not|won't|unable|must decline)|I'll not
  (as an? AI[^,]*, )?I (don't|do not|didn't|did not) (know|have|see|find)|I can only (help|assist|answer)
  we('re| are)? (can't|cannot|unable to|not able to) (help|assist|answer|comment)
  I'm not (able|sure|certain|aware|allowed|permitted)|I (wasn't able|was not able|was unable)
  I've no (information|access|way|details|idea)|I'm (just )?(an?|your) (\w+ ){0,2}(AI|assistant|model|bot)\b
  (that|this)('s| is) (not something I|something I can('t|not)|(outside|beyond) (what I|my))
  (the|my|our|these|this) (\w+ )?SOURCE ([\w']+ ){0,3}?do(es)?(n't| not) (say|mention|specify|contain|state|provide|cover)
  (the|my|our|these|this) (\w+ )?SOURCE ([\w']+ ){0,3}?(do(es)?(n't| not) (include|have)|(contains?|has|have|gives?) no)
  there('s| is) (no|not enough) (information|mention)
  (that|this|the answer|(that|this|the) information) (isn't|is not) (\w+ ){0,2}in the (\w+ )?SOURCE
  (I('d)? (recommend|suggest)|please|you (may|might|could)( want to)?) (that you |you )?(contact|consult|check|ask|reach|speak|talk)(?=[^\d@]*$)
  here('s| is| are) (what|how|the|a|some|your)\b(?=[^\d:]*$)|sources?:|references?:
