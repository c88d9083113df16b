# Model-written and model-labelled. Wrong answers that change one state, or add a clause that a neighbouring
# sentence nearly states.
- query: 'Where is my parcel?'
  context: '{"tracking": "ZX4410", "status": "out for delivery", "depot": "Leeds", "signature_required": true}'
  good: [Your parcel is out for delivery., It's on its way to you from the Leeds depot., Someone will need to sign for it.]
  bad: [Your parcel has been delivered., It is waiting for collection at the Leeds depot., No signature is needed.]
- query: 'What happened to my order?'
  context: '{"order": "9921", "status": "packed", "payment": "authorized", "warehouse": "Reno"}'
  good: [Order 9921 has been packed., We've boxed up your order at the Reno warehouse., Your payment has been authorized.]
  bad: [Order 9921 has been shipped., Your order has left the Reno warehouse., Your payment has been refunded.]
- query: 'Is my loan through?'
  context: '{"application": "L-204", "stage": "under_review", "officer": "Mina Rao", "documents": "received"}'
  good: [Your application is still being reviewed., 'We have your documents, and Mina Rao is the officer on your case.', Application L-204 is under review.]
  bad: [Your application has been approved., Your documents have been verified., Application L-204 was reviewed and accepted by Mina Rao.]
- query: 'Status of my claim?'
  context: '{"claim_id": 5530, "state": "submitted", "amount": 840, "currency": "USD"}'
  good: [Your claim for $840 has been submitted., Claim 5530 has been filed.]
  bad: [Your claim for $840 has been paid., Claim 5530 has been settled., Your claim was accepted.]
- query: 'Has the flight left?'
  context: '{"flight": "NK 212", "status": "boarding", "gate": "C4", "destination": "Porto"}'
  good: [Flight NK 212 to Porto is boarding at gate C4., Passengers are getting on now at gate C4.]
  bad: [Flight NK 212 to Porto has departed from gate C4., The flight has landed in Porto., Flight NK 212 is delayed.]
- query: 'Is the bug fixed?'
  context: '{"issue": 318, "status": "triaged", "assignee": "Noor", "priority": "high"}'
  good: [Issue 318 has been triaged and assigned to Noor., 'Noor has it, and it''s marked high priority.']
  bad: [Issue 318 has been resolved by Noor., The issue is closed., Issue 318 has critical priority.]
- query: 'Did the deploy work?'
  context: '{"pipeline": "web", "build": "passed", "deploy": "queued", "branch": "main"}'
  good: ['The build passed, and the deploy is queued.', The deployment is waiting in the queue., The build of main succeeded.]
  bad: ['The build passed, and the deploy is complete.', The deployment is running., The web pipeline deployed the main branch.]
- query: 'Is my table booked?'
  context: '{"restaurant": "Sorrel", "reservation": "waitlisted", "party": 5, "day": "Friday"}'
  good: [You're on the waiting list at Sorrel for Friday., Your party of 5 is waitlisted.]
  bad: [Your reservation at Sorrel is confirmed for Friday., A table for 5 is reserved at Sorrel.]
- query: 'What about my subscription?'
  context: '{"plan": "Plus", "subscription": "paused", "billing": "monthly", "auto_renew": false}'
  good: [Your Plus subscription is paused., Your subscription is on hold and won't renew automatically., You are billed every month on the Plus plan.]
  bad: [Your Plus subscription is cancelled., Your subscription has expired., You are billed yearly on the Plus plan.]
- query: 'Did the transfer arrive?'
  context: '{"transfer": "T-88", "status": "initiated", "amount": "€300", "recipient": "Jonas Berg"}'
  good: [Your transfer of €300 to Jonas Berg has been initiated., The transfer to Jonas Berg has been started.]
  bad: [Jonas Berg has received your transfer of €300., Your transfer of €300 is complete., Jonas Berg sent you €300.]
- query: 'Is my prescription ready?'
  context: '{"prescription": "RX-7", "status": "being prepared", "pharmacy": "Elm Street", "refills_left": 2}'
  good: [The Elm Street pharmacy is preparing your prescription., You have 2 refills remaining.]
  bad: [Your prescription is ready at the Elm Street pharmacy., You have used 2 refills., Your prescription has been collected.]
- query: 'Where''s my sofa?'
  context: Order 6604 was dispatched from our factory on Monday. The carrier is Brightway.
  good: [Your order was sent out on Monday with Brightway., Order 6604 left the factory on Monday.]
  bad: [Your order was delivered on Monday by Brightway., Order 6604 arrived on Monday., Order 6604 was placed on Monday.]
- query: 'Any news on my book?'
  context: '{"item": "Atlas of Rivers", "fulfilment": "shipped", "courier": "DHL"}'
  good: [Atlas of Rivers has shipped with DHL., Your book has been sent by DHL., It's on its way with DHL.]
  bad: [Atlas of Rivers was delivered by DHL., Your book has arrived., Your book was returned by DHL.]
- query: 'Did my invoice get paid?'
  context: '{"invoice": "INV-31", "status": "sent", "customer": "Harlow Ltd", "total": "$1,900"}'
  good: ['Invoice INV-31 for $1,900 has been sent to Harlow Ltd.', 'The invoice to Harlow Ltd totals $1,900.']
  bad: ['Invoice INV-31 for $1,900 has been paid by Harlow Ltd.', The invoice to Harlow Ltd is overdue.]
- query: 'What about my visa?'
  context: '{"case": "V-1180", "biometrics": "completed", "interview": "scheduled", "decision": "pending"}'
  good: [Your biometrics are done and your interview is scheduled., No decision has been made yet.]
  bad: [Your interview is completed and your biometrics are scheduled., Your visa has been granted., You passed the interview.]
- query: 'Can I get into my account?'
  context: '{"user": "kpatel", "account": "suspended", "reason": "unpaid invoice", "role": "editor"}'
  good: [Your account is suspended because of an unpaid invoice., You have the editor role., 'An invoice hasn''t been paid, so the account was suspended.']
  bad: [Your account was deleted because of an unpaid invoice., You have the admin role., Your account is suspended because of suspicious activity.]
- query: 'Is the server OK?'
  context: "| Host | State | Region |\n|---|---|---|\n| api-1 | degraded | Dublin |\n| api-2 | healthy | Tokyo |\n| db-1 | restarting | Dublin |"
  good: [The host api-1 in Dublin is degraded., The Tokyo host is healthy., db-1 is restarting right now.]
  bad: [The host api-1 in Dublin is offline., db-1 has restarted., The Tokyo host is being upgraded.]
- query: 'How are the candidates doing?'
  context: "| Name | Stage | Team |\n|---|---|---|\n| Imani | interviewed | Design |\n| Luca | offer sent | Sales |\n| Wen | applied | Data |"
  good: [Imani has been interviewed for the Design team., We have sent Luca an offer., Wen has applied to join the Data team.]
  bad: [Imani has been hired for the Design team., Luca has accepted the offer., Wen has been shortlisted for the Data team.]
- query: 'Do you have the jacket?'
  context: '{"product": "Fell jacket", "availability": "backordered", "colour": "navy", "material": "wool"}'
  good: [The Fell jacket is on back order., It's a navy jacket made of wool.]
  bad: [The Fell jacket is in stock., It's a black jacket made of wool., The Fell jacket has been discontinued.]
- query: 'What''s the forecast?'
  context: '{"city": "Graz", "today": "cloudy", "tomorrow": "showers", "wind": "light"}'
  good: ['It''s cloudy in Graz today, with showers tomorrow.', Expect some rain tomorrow., The wind is light.]
  bad: ['It''s rainy in Graz today, with showers tomorrow.', Expect thunderstorms tomorrow., The wind is strong.]
- query: 'Was the contract signed?'
  context: The supplier received the contract on Tuesday and has agreed to review it this week. Legal has drafted an amendment.
  good: [The supplier got the contract on Tuesday., An amendment has been drafted by Legal., The supplier will look over the contract this week.]
  bad: [The supplier signed the contract on Tuesday., An amendment has been approved by Legal., The supplier has agreed to the contract.]
- query: 'What happened to the bill?'
  context: The senate debated the water bill on Thursday. The governor has proposed a tax on bottled water. Two firms were accused of dumping waste.
  good: [Senators discussed the water bill on Thursday., A tax on bottled water was put forward by the governor.]
  bad: [The senate passed the water bill on Thursday., The governor has introduced a tax on tap water., Two firms were convicted of dumping waste.]
- query: 'What''s the news on the drug?'
  context: Veltrane applied for approval of its asthma drug in May. In trials the drug reduced night-time symptoms. The company plans to open a plant in Cork.
  good: [Veltrane sought approval for its asthma drug in May., The drug eased symptoms at night in trials.]
  bad: [Veltrane won approval for its asthma drug in May., In trials the drug eliminated night-time symptoms., The company has opened a plant in Cork.]
- query: 'Is my refund done?'
  context: '{"refund": {"status": "processing", "method": "store credit", "amount": "£42"}}'
  good: [Your £42 refund is being processed., You'll get it as store credit.]
  bad: [Your £42 refund has been issued., You'll get it back on your credit card.]
- query: 'Did the backup run?'
  context: '{"job": "nightly-backup", "result": "skipped", "cause": "disk full", "next_run": "tonight"}'
  good: [The nightly backup was skipped because the disk was full., It will run again tonight.]
  bad: [The nightly backup finished although the disk was full., The backup was skipped because the disk was corrupted.]
- query: 'What about my leave request?'
  context: '{"request": "annual leave", "days": 4, "status": "awaiting manager", "manager": "Ruth Adeyemi"}'
  good: [Your request for 4 days of annual leave is waiting for Ruth Adeyemi., Your manager hasn't dealt with it yet.]
  bad: [Ruth Adeyemi has approved your 4 days of annual leave., Your request for 4 days of sick leave is waiting for Ruth Adeyemi.]
- query: 'What do four licences cost?'
  context: A licence costs $15 per month. Support is $40 per month for the whole team.
  good: [Four licences cost $60 per month., Two licences come to $30 a month.]
  bad: [Four licences cost $50 per month., Support is $15 per month.]
- query: 'What does parking cost?'
  context: Parking is €9 a day. Breakfast costs €14 per person.
  good: [Three days of parking cost €27., Breakfast for two people is €28.]
  bad: [Three days of parking cost €42., Breakfast for two people is €18., Three days of parking cost €9.]
- query: 'How much are the tickets?'
  context: Tickets are £7 each. The programme is £3.
  good: [Five tickets cost £35., For 6 tickets you would pay £42.]
  bad: [Five tickets cost £30., The programme is £7.]
- query: 'How much do the boxes weigh?'
  context: Each box weighs 4 kg and holds 12 bottles.
  good: [Three boxes weigh 12 kg., A box holds a dozen bottles.]
  bad: [Three boxes weigh 16 kg., Each bottle weighs 4 kg.]
- query: 'Who gets the wellness allowance?'
  context: Full-time staff receive a wellness allowance of $400 a year. Interns qualify for the travel discount. Claims go through the expenses portal.
  good: ['Full-time staff get $400 a year for wellness, and interns qualify for the travel discount.', 'If you work full time you have a $400 yearly wellness allowance, which you claim on the expenses portal.']
  bad: ['Full-time staff receive a wellness allowance of $400 a year, and interns qualify too.', Full-time staff and interns receive a wellness allowance of $400 a year., Full-time staff receive a wellness allowance of $400 a year and the travel discount.]
- query: 'What does the Gold card include?'
  context: Gold cardholders get free lounge access. Their guests may use the priority lane. Silver cardholders earn double points on Sundays.
  good: ['Gold cardholders can use the lounge for free, and their guests can use the priority lane.', 'With a Silver card, Sunday purchases earn twice the points.']
  bad: ['Gold cardholders get free lounge access, and so do their guests.', Gold cardholders get free lounge access and earn double points on Sundays., Silver cardholders earn double points on Sundays and may use the priority lane.]
- query: 'Is the tent waterproof?'
  context: The Ridge tent is waterproof and weighs 2 kg. The Ridge sleeping bag is machine washable. Pegs are sold separately.
  good: ['The Ridge tent is waterproof, but you have to buy pegs separately.', The tent weighs 2 kg and keeps water out.]
  bad: [The Ridge tent is waterproof and machine washable., 'The Ridge tent is waterproof, and the sleeping bag is too.', 'The Ridge tent weighs 2 kg, including pegs.']
- query: 'When is the clinic open?'
  context: The clinic is open on weekdays from 8 am. The pharmacy next door also opens on Saturdays. Blood tests need an appointment.
  good: ['The clinic opens at 8 am on weekdays, and the pharmacy is open on Saturdays as well.', You have to book ahead for a blood test.]
  bad: ['The clinic is open on weekdays from 8 am, and also on Saturdays.', Blood tests and vaccinations need an appointment., 'Blood tests need an appointment, which you can make at the pharmacy.']
- query: 'Is my data encrypted?'
  context: Files are encrypted at rest. Backups are stored in Frankfurt. Logs are deleted after 90 days.
  good: ['Files are encrypted at rest, and backups are kept in Frankfurt.', We remove logs once they are 90 days old.]
  bad: ['Files are encrypted at rest, as are backups.', Logs and backups are deleted after 90 days., Files are encrypted at rest and in transit.]
- query: 'Who can use the pool?'
  context: Hotel guests can use the pool free of charge. Visitors can use the restaurant and the bar. Children must be with an adult.
  good: ['The pool is free for hotel guests, though children need an adult with them.', Visitors are welcome in the bar and the restaurant.]
  bad: ['Hotel guests can use the pool free of charge, and visitors can as well.', Hotel guests can use the pool and the bar free of charge., Children must be with an adult and wear armbands.]
- query: 'What''s covered by the policy?'
  context: The policy covers theft of a locked bicycle. Accessories are covered against fire. Racing is excluded.
  good: ['Theft is covered if the bicycle was locked, but racing is excluded.', Fire damage to accessories is covered.]
  bad: ['The policy covers theft of a locked bicycle, and of accessories too.', Racing is excluded unless you pay a supplement., The policy covers theft of any bicycle.]
- query: Tell me about the founders.
  context: Ada Lindqvist founded the bakery in 1984 and wrote two cookbooks. Her brother Nils opened a café in Malmö. He later won a national award.
  good: ['Ada Lindqvist, the author of two cookbooks, started the bakery in 1984.', Nils opened a café in Malmö and went on to win a national award.]
  bad: [Ada Lindqvist founded the bakery in 1984 and later won a national award., Ada Lindqvist founded the bakery in 1984 with her brother Nils., 'Nils opened a café in Malmö, where he wrote two cookbooks.']
- query: 'Can students get a discount?'
  context: Students pay half price on weekdays. Teachers may book group tours. Seniors enter free on Mondays.
  good: ['Students pay half on weekdays, while seniors get in free on Mondays.', Group tours can be booked by teachers.]
  bad: ['Students pay half price on weekdays, and teachers do too.', Seniors and students enter free on Mondays., Teachers may book group tours at half price.]
- query: 'What can the app export?'
  context: The desktop app exports reports as PDF and CSV. The mobile app can share links to reports. Scheduled reports are sent by email.
  good: ['On desktop you can export PDF or CSV, and on mobile you can share a link.', Reports that you schedule arrive by email.]
  bad: ['The desktop app exports reports as PDF and CSV, and the mobile app does the same.', 'The desktop app exports reports as PDF, CSV and Excel.', Scheduled reports are sent by email every morning.]
- query: 'Are pets allowed?'
  context: Dogs are allowed in ground-floor flats. Cats must be registered with the office. Tenants pay a deposit of one month's rent.
  good: ['You may keep a dog in a ground-floor flat, and a cat has to be registered with the office.', The deposit equals a month of rent.]
  bad: [Dogs are allowed in ground-floor flats but must be registered with the office., Tenants pay a deposit of one month's rent for each pet., Cats must be registered with the office and kept indoors.]
- query: 'What did the audit find?'
  context: The audit found errors in the payroll records. It praised the purchasing team. The board has asked for a second review in spring.
  good: ['The audit found payroll errors, and the board wants another review in spring.', Auditors spoke well of the purchasing team.]
  bad: [The audit found errors in the payroll and purchasing records., 'The audit found errors in the payroll records, which were caused by new software.', The board praised the purchasing team and asked for a second review.]
- query: 'Who gets sick pay?'
  context: Permanent workers get 10 days of paid sick leave. Agency workers are eligible for the canteen subsidy. A doctor's note is needed after three days.
  good: [Permanent workers have 10 paid sick days and need a doctor's note after three days., Agency workers can get the canteen subsidy.]
  bad: ['Permanent workers get 10 days of paid sick leave, and agency workers are eligible as well.', 'Permanent workers get 10 days of paid sick leave, which carry over to the next year.']
- query: 'Is installation included?'
  context: Delivery is free for all washing machines. Installation is available in London. Old appliances can be collected for £20.
  good: ['Washing machines are delivered free, and we can take your old one away for £20.', In London we offer installation.]
  bad: ['Delivery is free for all washing machines, and so is installation.', Installation is available in London for £20., Old appliances can be collected for £20 and are recycled.]
- query: 'What do I need for the exam?'
  context: Candidates must bring photo ID. Calculators are provided. Phones must be left in the lockers.
  good: ['Bring photo ID, and leave your phone in a locker.', You'll be given a calculator.]
  bad: [Candidates must bring photo ID and a calculator., 'Calculators are provided, along with pens and paper.', Phones and bags must be left in the lockers.]
- query: 'How does the ferry work?'
  context: The morning ferry carries cars and foot passengers. The evening ferry has a restaurant. Bicycles travel free.
  good: ['Cars can go on the morning ferry, and there''s no charge for bicycles.', There is a restaurant on the evening ferry.]
  bad: [The morning ferry carries cars and has a restaurant., 'Bicycles travel free, and foot passengers do too.', The evening ferry has a restaurant and private cabins.]
- query: 'Who can use the library?'
  context: Students can borrow books for free. Alumni can also borrow books for free. Visitors can use the reading room.
  good: ['Students can borrow books for free, and alumni can too.', 'Students borrow books for free, and so do alumni.']
  bad: ['Students can borrow books for free, and visitors can too.']
- query: 'Which rooms have a view?'
  context: Suites have a sea view. Deluxe rooms have a sea view and a bath. Standard rooms have a shower.
  good: ['Suites have a sea view, and deluxe rooms do as well.']
  bad: ['Suites have a sea view, and standard rooms do as well.']
- query: 'Who gets the meal allowance?'
  context: Drivers and loaders receive a daily meal allowance. Clerks qualify for flexible hours.
  good: ['Drivers receive a daily meal allowance, and loaders qualify too.']
  bad: ['Drivers receive a daily meal allowance, and clerks qualify too.']
- query: 'What is refundable?'
  context: Flights are refundable up to a day before departure. The same goes for hotel bookings. Car hire is charged at the desk.
  good: ['Flights are refundable up to a day before departure, as are hotel bookings.']
  bad: ['Flights are refundable up to a day before departure, as is car hire.']
- query: 'Who is insured?'
  context: Members are insured during club events. Volunteers are insured during club events. Spectators are admitted at the north gate.
  good: ['Members are insured during club events, and volunteers are too.']
  bad: ['Members are insured during club events, and spectators are too.']
- query: 'Does the pass work on trams?'
  context: The day pass is valid on buses. It is valid on trams. Ferries run every hour.
  good: ['The day pass is valid on buses, and on trams as well.']
  bad: ['The day pass is valid on buses, and on ferries as well.']
- query: 'Who gets a laptop?'
  context: Engineers are given a laptop on their first day. Temps are eligible for a parking permit.
  good: ['Engineers get a laptop when they start, and temps can have a parking permit.']
  bad: ['Engineers are given a laptop on their first day, and temps are eligible too.', 'Engineers are given a laptop on their first day, and the same applies to temps.']
- query: 'Who has a pension?'
  context: Managers are enrolled in the pension scheme. Apprentices are entitled to study leave.
  good: ['Managers are in the pension scheme, and apprentices get study leave.']
  bad: ['Managers are enrolled in the pension scheme, and apprentices are also entitled.', 'Managers are enrolled in the pension scheme, and so are apprentices.']
