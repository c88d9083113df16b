# Model-written and model-labelled. Wrong answers that share most of their words with the ground truth.
- query: 'Which river flows through Budapest?'
  ground_truth: Danube
  good: ['Budapest sits on both banks of the Danube River, which divides Buda from Pest. The river rises in Germany and ends in the Black Sea.', the river Danube]
  bad: [The Tisza flows through Budapest. It is one of Hungary's main rivers., I couldn't find which river flows through Budapest.]
- query: 'Who pays for return shipping?'
  ground_truth: The customer pays for return shipping.
  good: [You'll need to cover the return postage yourself., Return shipping is at the buyer's expense.]
  bad: [The store pays for return shipping., Return shipping is free for the customer.]
- query: 'What is the status of order 77?'
  ground_truth: It has shipped.
  good: [Order 77 has been shipped and is on its way., Your order was dispatched.]
  bad: [Order 77 has been delivered., It has not shipped yet., Order 77 was cancelled.]
- query: 'Can I bring a guest?'
  ground_truth: 'No'
  good: [Unfortunately not., I'm afraid guests aren't allowed.]
  bad: [Of course you can., Guests are welcome.]
- query: 'Is breakfast included?'
  ground_truth: 'Yes, breakfast is included in the rate.'
  good: [It is., Breakfast comes with the room at no extra charge.]
  bad: [Unfortunately not., The documents do not say whether breakfast is included in the rate.]
- query: 'When does the warranty start?'
  ground_truth: On the date of delivery.
  good: [It begins the day the product is delivered., From delivery.]
  bad: [On the date of purchase., The warranty starts on the date of registration.]
- query: 'Which metal is liquid at room temperature?'
  ground_truth: Mercury/Hg/quicksilver
  good: [Mercury is the only common metal that is liquid at room temperature. Gallium melts slightly above it., quicksilver]
  bad: [Lead is liquid at room temperature., Bromine.]
- query: who wrote the novel middlemarch
  ground_truth: George Eliot/Mary Ann Evans
  good: [Middlemarch was written by Mary Anne Evans under a pen name., Eliot]
  bad: [T. S. Eliot wrote it., The novel Middlemarch was written by George Sand in 1871.]
- query: 'What is the largest desert in Asia?'
  ground_truth: Gobi
  good: ['The Gobi Desert, which stretches across northern China and southern Mongolia.', It's the Gobi.]
  bad: [The largest desert in Asia is the Thar Desert in India., 'There are several large deserts in Asia. Could you be more specific?']
- query: when did the berlin wall fall
  ground_truth: 9 November 1989
  good: ['The Berlin Wall fell on November 9, 1989.', It came down in November 1989.]
  bad: [The Berlin Wall fell on 3 October 1990., 13 August 1961]
- query: 'How should I take the tablets?'
  ground_truth: Take them after meals.
  good: [Take the tablets once you have eaten., After food.]
  bad: [Take them before meals., Take the tablets on an empty stomach.]
- query: 'Who bought whom?'
  ground_truth: Norvik acquired Paxton.
  good: [Paxton was bought by Norvik., Norvik took over Paxton.]
  bad: [Paxton acquired Norvik., Norvik sued Paxton.]
- query: 'Why was the flight cancelled?'
  ground_truth: Because of a strike by air traffic controllers.
  good: [Air traffic control staff were on strike., It was cancelled due to a controllers' walkout.]
  bad: [Because of a strike by pilots., The flight was cancelled because of bad weather.]
- query: 'What does the kidney do?'
  ground_truth: It filters waste from the blood and makes urine.
  good: ['The kidneys clean the blood, removing waste products as urine.', It removes waste from your bloodstream and produces urine.]
  bad: [It pumps blood around the body., It stores urine until it leaves the body.]
- query: 'How many people attended?'
  ground_truth: '26,000'
  good: ['About 26, 000 people attended.', Twenty-six thousand.]
  bad: ['2,600 people attended.', '62,000']
- query: 'Where do I send the form?'
  ground_truth: To the payroll office.
  good: [Send it to Payroll., The form goes to the office that handles payroll.]
  bad: [To the admissions office., I don't have information on where to send the form.]
