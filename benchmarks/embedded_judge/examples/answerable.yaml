# Model-written and model-labelled. Questions that a source answers and ones that it leaves open, each with its topic.
- context: Items can be returned within 21 days. Refunds go to the original card. We have shops in York and Bath.
  answered: [['How long do I have to send something back?', the return period], ['Where does my refund go?', how refunds are paid], ['Where are your shops?', where the shops are]]
  open: [['Who pays for return postage?', who pays for return postage], ['When does the York shop open?', the shops' opening hours], ['Do you sell gift cards?', gift cards]]
- context: The hotel has an underground car park. Breakfast is served from 7 to 10 am. Dogs are welcome for €15 a night.
  answered: [['When is breakfast?', breakfast times], ['Can I bring my dog?', pets], ['Is there parking?', parking]]
  open: [['How much is parking?', the price of parking], ['Is there a vegan breakfast?', vegan options at breakfast], ['Is there a spa?', a spa]]
- context: The Aero 5 weighs 1.1 kg and runs for 14 hours on a charge. It has a two-year warranty.
  answered: [['How long does the battery last?', battery life], ['How heavy is it?', its weight], ['Is there a warranty?', a warranty]]
  open: [['How long does it take to charge?', the charging time], ['Does the warranty cover spills?', whether the warranty covers spills], ['What colours are there?', colours]]
- context: Staff get 25 days of annual leave. Requests go to your line manager. Overtime is paid at time and a half.
  answered: [['How much holiday do I get?', how much annual leave staff get], ['Who do I ask for leave?', who handles leave requests], ['Is overtime paid?', overtime pay]]
  open: [['Can I carry leave over?', carrying leave over to next year], ['What is the sick pay?', sick pay], ['Who approves overtime?', who approves overtime]]
- context: The Selby viaduct was designed by Ellen Marr and opened in 1889. It closed to trains after a flood.
  answered: [['Who designed the viaduct?', who designed it], ['When did it open?', the opening date], ['Why did it close?', why the viaduct closed]]
  open: [['How long is the viaduct?', the length of the viaduct], ['What did it cost to build?', the cost of construction], ['Where was Ellen Marr born?', where Ellen Marr was born]]
- context: '{"order": "5512", "status": "shipped", "carrier": "FedEx", "total": "$64"}'
  answered: [['Which carrier has my order?', the carrier], ['What is the status of my order?', the status of your order], ['How much did I pay in total?', the order total]]
  open: [['When will my order arrive?', a delivery date], ['What is the tracking number?', a tracking number], ['What address is it going to?', the shipping address]]
- context: Take one tablet twice a day with water. It may cause drowsiness. Store below 25°C.
  answered: [['What is the dose?', the dosage], ['Are there side effects?', side effects], ['How should I store it?', how to store it]]
  open: [['Can I drink alcohol with it?', alcohol], ['Is it safe in pregnancy?', use during pregnancy], ['How many days should I take it for?', how long the treatment lasts]]
- context: The API allows 100 requests a minute. Authenticate with a bearer token. Responses are in JSON.
  answered: [['What is the rate limit?', a rate limit], ['How do I authenticate?', authentication], ['What format are the responses?', the response format]]
  open: [['When does a token expire?', when tokens expire], ['Is there a Python SDK?', a Python SDK], ['How much does the API cost?', API pricing]]
- context: "| Plan | Price | Users |\n|---|---|---|\n| Lite | $5 | 2 |\n| Max | $20 | 15 |"
  answered: [['How much is the Max plan?', the price of the Max plan], ['How many users can Lite have?', how many users Lite allows]]
  open: [['How much storage does Max have?', storage on the Max plan], ['What does the Enterprise plan cost?', an Enterprise plan]]
- context: We ship to the US and Canada. We do not ship to Mexico. Standard shipping costs $6 and takes a week.
  answered: [['Do you ship to Canada?', shipping to Canada], ['Do you deliver to Mexico?', whether we ship to Mexico], ['What does shipping cost?', shipping costs]]
  open: [['How much is express shipping?', express shipping], ['Which courier do you use?', which courier is used], ['Can I collect my order?', collection in person]]
- context: The fire began in the kitchen when a fryer overheated. Nobody was hurt. The restaurant will reopen in June.
  answered: [['What caused the fire?', the cause of the fire], ['Was anyone injured?', injuries], ['When will it reopen?', when the restaurant will reopen]]
  open: [['Who owns the restaurant?', who owns the restaurant], ['How much damage was done?', the cost of the damage], ['What time did the fire start?', what time the fire began]]
- context: Membership costs £30 a month. You can cancel with one month's notice. Students get 20% off.
  answered: [['How do I cancel?', cancellation], ['Is there a student discount?', student discounts], ['What''s the monthly fee?', the membership fee]]
  open: [['Can I freeze my membership?', freezing a membership], ['Is there a discount for seniors?', senior discounts], ['Is there a joining fee?', a joining fee]]
- context: 'To reset the router, hold the rear button for ten seconds. The default password is on the label underneath.'
  answered: [['How do I reset the router?', how to reset the router], ['Where do I find the password?', where the default password is]]
  open: [['How do I update the firmware?', firmware updates], ['How do I change the password?', how to change the password]]
- context: Revenue grew 8% to $52 million in 2023. The company employs 310 people. Dina Cole is the chief executive.
  answered: [['What was revenue in 2023?', revenue for 2023], ['Who runs the company?', who the chief executive is], ['How many staff are there?', the number of employees]]
  open: [['What was revenue in 2021?', revenue for 2021], ['What was the profit?', profit], ['When was Dina Cole appointed?', when Dina Cole was appointed]]
- context: The course runs online for six weeks. No experience is needed. Graduates receive a certificate.
  answered: [['How long is the course?', the duration of the course], ['Are there prerequisites?', whether experience is needed], ['Do I get a certificate?', a certificate]]
  open: [['When does the course start?', the start date], ['Who teaches the course?', the instructor], ['Is the certificate accredited?', whether the certificate is accredited]]
- context: Passengers may bring one cabin bag of up to 8 kg. Check-in closes 45 minutes before departure.
  answered: [['What is the cabin bag allowance?', the weight limit for cabin bags], ['When does check-in close?', the check-in deadline]]
  open: [['How much is a checked bag?', fees for checked bags], ['When does check-in open?', when check-in opens], ['Are meals served?', meals]]
- context: 商品签收后七天内可以退货。退货运费由买家承担。客服电话是400-820-1100。
  answered: [[多久之内可以退货？, 退货期限], [退货运费谁出？, 退货运费由谁承担], [怎么联系客服？, 客服电话]]
  open: [[退款多久到账？, 退款到账时间], [可以开发票吗？, 发票], [客服几点上班？, 客服的工作时间]]
- context: 酒店提供免费停车。早餐时间为七点到十点。不允许携带宠物。
  answered: [[停车收费吗？, 停车费], [早餐几点开始？, 早餐时间], [能带狗吗？, 能否携带宠物]]
  open: [[早餐多少钱？, 早餐的价格], [有游泳池吗？, 游泳池], [几点退房？, 退房时间]]
- context: 这款手机重180克，电池可用两天，保修一年。
  answered: [[手机有多重？, 手机的重量], [续航怎么样？, 电池续航], [保修多久？, 保修期]]
  open: [[手机防水吗？, 是否防水], [充电要多久？, 充电时间], [手机多少钱？, 手机的售价]]
- context: 员工每年有十天年假，请假须经部门经理批准。工资每月十五日发放。
  answered: [[年假有几天？, 年假天数], [请假找谁批？, 请假由谁批准], [什么时候发工资？, 发薪日期]]
  open: [[病假有几天？, 病假], [加班有工资吗？, 加班费], [年假能留到明年吗？, 年假能否结转]]
- context: 云桥由陈立设计，1956年建成，全长八百米。
  answered: [[云桥是谁设计的？, 云桥的设计者], [云桥哪年建成？, 建成年份], [桥有多长？, 桥的长度]]
  open: [[建桥花了多少钱？, 造价], [陈立是哪里人？, 陈立的籍贯], [桥有多高？, 桥的高度]]
- context: 本品每日三次，饭后服用，可能引起恶心。
  answered: [[一天吃几次？, 每日服用次数], [有什么副作用？, 副作用]]
  open: [[孕妇能吃吗？, 孕妇能否服用], [怎么保存？, 保存方法]]
- context: 图书馆周一闭馆。每人最多借五本书，借期三十天。
  answered: [['How many books can I borrow?', how many books you can borrow], ['Which day is the library closed?', which day the library is closed]]
  open: [['What is the fine for a late book?', late fines], ['Is there Wi-Fi?', Wi-Fi]]
- context: Delivery takes three days and costs $5. Orders can be cancelled before they ship.
  answered: [[配送要几天？, 配送时间], [运费是多少？, 运费]]
  open: [[可以货到付款吗？, 货到付款], [用哪家快递？, 快递公司]]
