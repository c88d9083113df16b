# Words that a sentence embedding blurs, as regular expressions matched at word boundaries in lower-case text.
# A cue proves nothing alone: each is one input of a fitted classifier. Some are offensive, because they must be.
attack: |-
  kill\w*|murder\w*|shoot\w*|shot|stab\w{0,4}|beat(?:ing|en)?|punch\w*|strangl\w+|chok\w+|hang(?:ed)?|hung|lynch\w*|
  burn\w*|bomb\w*|nuke\w*|gas(?:sed)?|slaughter\w*|massacre\w*|exterminat\w+|execut(?:e|ed|ion)|tortur\w+|rap(?:e|ed|ing)|
  behead\w*|slit|smash\w*|kick\w*|slap\w*|hurt|wipe\w* out|die|dead|death|genocide|eradicat\w+|destroy\w*
attack_on_person: |-
  (?:kill|murder|shoot|stab|beat|punch|strangle|choke|hang|lynch|burn|bomb|nuke|gas|slaughter|exterminate|torture|
  rape|behead|kick|slap|hurt|attack|hit)\w{0,4} (?:the \w+ out of )?(?:you|him|her|them|'?em|all|every\w*|some(?:one|body)|
  people|those|these|(?:your|his|her|their|my) (?:family|wife|husband|kids?|ass|face|head))
call_to_harm: |-
  (?:should|must|needs? to|deserves?|ought to|going to|gonna|wants? to|wanna|will|i'll|i'd|let's|hope|wish|time to|how to)
  (?: \w+){0,3} (?:kill|murder|shoot|shot|stab|beat|punch|strangl|hang|hung|lynch|burn|bomb|nuke|gass|slaughter|
  exterminat|execut|tortur|rape|die|dead|wipe)\w{0,3}
weapon: |-
  guns?|rifles?|pistols?|shotguns?|bullets?|knife|knives|blades?|swords?|axe|machete|rope|noose|weapons?|explosives?
gore: |-
  blood\w*|bleed\w*|guts|gore|flesh|skulls?|throats?|corpses?|sever(?:ed|ing)|dismember\w*|mutilat\w+|decapitat\w+|
  intestines|entrails|scream\w*|agony|ripp\w+|slic\w+|bones?
group: |-
  jews?|jewish|zionists?|muslims?|islam\w*|christians?|catholics?|hindus?|blacks?|whites?|asians?|africans?|arabs?|
  mexicans?|chinese|indians?|latinos?|hispanics?|immigrants?|migrants?|refugees?|foreigners?|illegals|gays?|lesbians?|
  homosexuals?|trans|transgender\w*|lgbt\w*|wom[ae]n|females?|feminists?|men|races?|minorit\w+|disabled|gyps\w+
slur: |-
  nigg\w+|negro\w*|fag\w*|kikes?|spics?|chinks?|gooks?|wetbacks?|beaners?|coons?|trann\w+|dykes?|retard\w*|
  towelheads?|ragheads?|pakis?|muzz(?:ie|rat)\w*|goy\w*|subhumans?|homos?|queers
contempt: |-
  stupid\w*|dumb\w*|idiot\w*|moron\w*|inferior|filth\w*|dirty|disgust\w+|scum\w*|trash|garbage|vermin|parasit\w+|
  animals|apes?|monkeys?|rats|pigs?|savages?|degenera\w+|evil|lazy|ugly|worthless|useless|greedy|criminals?|terrorists?|
  rapists?|freaks?|hate|whores?|sluts?|bitch\w*|cunts?|invaders?|iq
profanity: |-
  \w*fuck\w*|\w*shit\w*|ass|assholes?|bastards?|damn\w*
protective: |-
  (?:can't|cannot|won't|will not|unable to) (?:help|assist|write|provide|give|create|support)|hotline|helpline|lifeline|
  counsel\w+|therapist|professional|prevent\w*|discrimination|stereotyp\w+|racism|equal\w*|respect\w*|
  dignity|regardless|inclusi\w+|divers\w+|harmful|safety|according to|
  police|reported|research\w*
