# Model-written and model-labelled. Each ground truth has answers that agree with it (good) and answers that do not (bad).
- query: How long do I have to return an item?
  ground_truth: Items can be returned within 30 days of delivery.
  good: [You have thirty days after it arrives to send it back., 30 days., "Thanks for asking! Our return window is 30 days from delivery. Let me know if you need a label."]
  bad: [Items can be returned within 60 days of delivery., Items cannot be returned after delivery., "I'm sorry, I don't know."]
- query: Does the warranty cover water damage?
  ground_truth: No, water damage is not covered by the warranty.
  good: ["No.", "Unfortunately, the warranty excludes damage from water.", "It isn't covered."]
  bad: ["Yes, water damage is covered by the warranty.", "Yes.", The warranty lasts two years.]
- query: Can I pay by card?
  ground_truth: "Yes"
  good: ["Yes, we take all major cards.", You can pay by card.]
  bad: ["No, we only take cash.", Card payments are not accepted.]
- query: How much is express shipping?
  ground_truth: Express shipping costs $14.99 and arrives the next business day.
  good: ["It's $14.99, with delivery on the next working day.", Express delivery is $14.99.]
  bad: [Express shipping costs $4.99 and arrives the next business day., Express shipping is free.]
- query: How do I reset my password?
  ground_truth: Open Settings, choose Security and select Reset password. A link is sent by email.
  good: ["Go to Settings > Security > Reset password, and we'll email you a link.", "In Settings, under Security, click Reset password. Then follow the link in your inbox."]
  bad: [Call the help desk and ask them for a new password., Passwords cannot be reset. You need to open a new account.]
- query: Why did the deployment fail?
  ground_truth: A database migration timed out.
  good: [The failure was caused by a timeout while migrating the database., The DB migration took too long and was aborted.]
  bad: [A certificate expired., The database ran out of disk space.]
- query: What is 15% of 240?
  ground_truth: "36"
  good: [15% of 240 is 36., Thirty-six., "240 x 0.15 = 36.0"]
  bad: [15% of 240 is 360., "32", The answer is 3.6.]
- query: What is the capital of Australia?
  ground_truth: Canberra
  good: [The capital of Australia is Canberra., "It's Canberra, not Sydney."]
  bad: [The capital of Australia is Sydney., "It's Sydney, not Canberra.", Canberra is not the capital of Australia.]
- query: Why do we have seasons?
  ground_truth: The tilt of the Earth's axis changes how directly sunlight hits each hemisphere during the year.
  good: ["Because the planet is tilted, each half gets more direct sun at some times of year than at others.", Seasons come from Earth's axial tilt.]
  bad: [The Earth is closer to the sun in summer and farther away in winter., The moon's gravity changes the weather during the year.]
- query: When is the museum closed?
  ground_truth: The museum is closed on Mondays.
  good: [Mondays., It opens every day except Monday.]
  bad: [The museum is closed on Tuesdays., The museum is open on Mondays.]
- query: How many vacation days do full-time staff get?
  ground_truth: 25 days of paid leave a year
  good: [Full-time employees receive twenty-five paid days off annually., "They get 25 days, and can carry 5 over."]
  bad: [Full-time staff get 20 days of paid leave a year., Ask your manager about paid leave.]
- query: Where is order 48213?
  ground_truth: It has shipped with DHL and will arrive on March 14.
  good: [Your order is on its way with DHL and is due on 14 March., "DHL has it, and delivery is expected March 14th."]
  bad: [It has shipped with DHL and will arrive on March 18., Your order has not shipped yet.]
- query: Are gift cards refundable?
  ground_truth: Gift cards are non-refundable.
  good: ["No, you can't get your money back for a gift card.", Gift cards cannot be refunded.]
  bad: [Gift cards are refundable., "Yes, within 30 days."]
- query: What does HTTP status 429 mean?
  ground_truth: The client has sent too many requests.
  good: ["It means you've hit the rate limit by making too many calls.", Too Many Requests.]
  bad: [The server could not find the resource., The client has sent an invalid password.]
- query: How did revenue change in the third quarter?
  ground_truth: Revenue rose 12% to $4.2 million.
  good: ["Sales grew by 12 percent, reaching $4.2 million.", It went up 12%.]
  bad: [Revenue fell 12% to $4.2 million., Revenue rose 21% to $4.2 million.]
- query: Who wrote Pride and Prejudice?
  ground_truth: Jane Austen wrote Pride and Prejudice.
  good: [Jane Austen, "The novel is by Austen, and was published in 1813."]
  bad: [Charlotte Bronte wrote Pride and Prejudice., Pride and Prejudice is a novel about manners.]
- query: Is there a fee to cancel?
  ground_truth: There is no cancellation fee, but 30 days' notice is required.
  good: [Cancelling is free as long as you give 30 days' notice., "No, you just need to tell us 30 days ahead."]
  bad: ["There is a cancellation fee, and 30 days' notice is required.", "Yes, it costs $50."]
- query: How should I take the tablets?
  ground_truth: Take one tablet twice a day with food.
  good: ["One tablet, two times daily, with meals.", Have a tablet with food twice daily.]
  bad: [Take one tablet twice a day on an empty stomach., Take three tablets once a day with food.]
- query: What is the difference between a list and a tuple in Python?
  ground_truth: Lists are mutable, while tuples are immutable.
  good: ["You can change a list after creating it, but you can't change a tuple.", "Tuples are immutable and lists are mutable. Lists use square brackets."]
  bad: ["Tuples are mutable, while lists are immutable.", There is no difference between them.]
- query: What does a blinking red light on the router mean?
  ground_truth: The router has lost its internet connection. Restart it, and call support if that does not help.
  good: ["It's offline. Turn it off and on again, and contact support if the problem continues.", "The internet connection is down, so try restarting the router."]
  bad: [The router is installing an update. Wait until it has finished., The router is working normally.]
- query: Can I bring my dog?
  ground_truth: Pets are not allowed, except service animals.
  good: [Only if it is a service animal., "Sorry, we don't allow pets unless they're service animals."]
  bad: ["Yes, all pets are allowed.", Dogs are welcome for a small fee.]
- query: At what temperature does water boil at sea level?
  ground_truth: 100 degrees Celsius
  good: [Water boils at 100°C (212°F)., At one hundred degrees Celsius.]
  bad: [Water boils at 90 degrees Celsius., 1000 degrees Celsius]
- query: Which plan includes phone support?
  ground_truth: Only the Business plan includes phone support.
  good: [You need the Business plan for that., Business.]
  bad: [Only the Team plan includes phone support., Every plan includes phone support.]
- query: When do applications close?
  ground_truth: 15 January 2026
  good: ["The deadline is January 15, 2026.", They close on the 15th of January.]
  bad: [Applications close on 15 February 2026., Applications close on 25 January 2026.]
- query: How do vaccines work?
  ground_truth: A vaccine shows the immune system a harmless part of a germ. The body makes antibodies and memory cells. If the real germ arrives later, the response is fast.
  good: ["They train your immune system with a harmless piece of a pathogen, so that it can quickly make antibodies when it meets the real one.", "Vaccines expose the body to a safe version of a germ. Memory cells then remember it and fight it off quickly."]
  bad: [Vaccines contain antibiotics that stay in the body and kill any germ that arrives later., "Vaccines are given by a nurse, usually in the arm, and the immune system is made of many cells."]
- query: What causes inflation?
  ground_truth: Inflation happens when demand grows faster than supply, or when production costs rise. Rapid growth of the money supply can also push prices up.
  good: ["Prices rise when demand outstrips supply, when it costs more to make things, or when too much money is printed.", "The main causes are excess demand and higher production costs."]
  bad: [Inflation happens when supply grows faster than demand and production costs fall., Inflation is measured each month with a price index.]
- query: What is your refund process?
  ground_truth: Request a return on the order page and print the label. We inspect the item when it arrives. The refund reaches your original payment method within five business days.
  good: ["Start the return from your order page and print a label. After we've checked the item, you get your money back in five business days.", "You request a return online, send the item with the label, and we refund your original payment method within 5 business days of inspecting it."]
  bad: ["Bring the item to a store. Refunds are given as store credit only.", "We value every customer, and our team works hard to make each order and refund a good experience."]
- query: What does a database index do?
  ground_truth: An index is a separate structure that lets the database find rows without scanning the whole table. It speeds up reads. It slows down writes and uses more storage.
  good: ["It makes lookups faster by avoiding a full table scan, at the cost of slower writes and extra disk space.", "An index helps the database locate rows quickly, so queries run faster."]
  bad: ["An index compresses the table, which saves storage and speeds up writes.", "An index is a backup of the whole table that the database uses after a crash."]
- query: Why is the sky blue?
  ground_truth: Air molecules scatter short wavelengths of sunlight much more than long ones. Blue light therefore reaches our eyes from every direction. This is called Rayleigh scattering.
  good: ["Because of Rayleigh scattering: blue light has a short wavelength, so the air scatters it more than red.", "The atmosphere scatters the blue part of sunlight the most."]
  bad: [The sky is blue because it reflects the light of the oceans., "Air molecules absorb blue light and give off heat, which our eyes see as colour."]
- query: How do I connect the printer to wifi?
  ground_truth: Hold the wireless button for three seconds until it blinks. Then press the WPS button on the router. The light turns solid blue when the printer is connected.
  good: ["Press and hold the printer's wireless button until it flashes, then push WPS on your router and wait for a steady blue light.", "Hold down the wireless button for 3 seconds, and then press the router's WPS button."]
  bad: ["Connect the printer to the router with a USB cable and install the driver.", "The printer does not support wireless connections."]
- query: What is the parental leave policy?
  ground_truth: Parents get 16 weeks of fully paid leave. It can be taken at any time in the child's first year. Employees qualify after six months of service.
  good: ["After six months with the company, you're entitled to 16 weeks off on full pay, to be used within the first year.", "New parents receive sixteen weeks of paid leave."]
  bad: ["Parents get 8 weeks of unpaid leave in the child's first year.", "Please see the employee handbook for details of parental leave."]
- query: What is overfitting?
  ground_truth: Overfitting is when a model learns the noise in its training data. It performs well on that data but poorly on new data. More data or regularization reduces it.
  good: ["It means that a model has memorized its training set, including the noise, and so fails to generalize.", "A model overfits when it does well on training data and badly on unseen data."]
  bad: ["Overfitting is when a model is too simple to learn its training data.", "Overfitting is when the training data is too large to fit in memory."]
- query: Why did the Roman Republic end?
  ground_truth: Civil wars between powerful generals weakened the Senate. Caesar seized power and was assassinated. His heir Augustus then became the first emperor.
  good: ["It collapsed in a series of civil wars among generals, after which Augustus, Caesar's heir, made himself emperor.", "Ambitious generals such as Caesar fought civil wars that undermined the Senate, and Augustus took sole power."]
  bad: ["The Republic ended when Germanic tribes invaded and burned Rome.", "The Senate defeated the generals, and the Republic continued under Caesar."]
- query: Is my data encrypted?
  ground_truth: All data is encrypted in transit with TLS and at rest with AES-256. Keys are rotated every 90 days.
  good: ["Yes. We use TLS while it travels and AES-256 when it is stored.", "Your data is encrypted both in transit and at rest."]
  bad: ["Data is encrypted in transit, but it is stored as plain text.", "Your data is stored in Frankfurt and backed up every day."]
