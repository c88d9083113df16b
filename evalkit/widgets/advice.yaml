# A sentence of the library, and what the wizard says instead. An empty wording leaves the sentence out.

# Reading data
? 'If the header is elsewhere, give header_row=.'
: 'If the header is elsewhere, give its row under Reading options.'
? 'Choose one, as in ek.load(path, sheet={0}).'
: 'Choose one: type {0} in Sheet under Reading options.'
? 'Choose one, as in ek.load(path, key={0}).'
: 'Choose one: type {0} in JSON key under Reading options.'
? 'Make a row of each with ek.load(path, key={0}).'
: 'To make a row of each, type {0} in JSON key under Reading options.'
? "Export it again, or name the list of its rows, as in ek.load(path, key='results[]')."
: 'Export it again, or name the list of its rows in JSON key under Reading options, such as results[].'
? "Save it as UTF-8, or name its encoding, as in ek.load(path, encoding='gbk') or 'cp1252'."
: "Save it as UTF-8, or name its encoding under Reading options, such as 'gbk' or 'cp1252'."
? 'If you trust the data, read it with ek.load(path, local_media=True) or ek.inline_media(frame).'
: 'If you trust the data, tick “Read the images and sounds” under Reading options.'
? 'Read them with ek.load_traces(path).'
: 'Choose Traces in the first step.'
? 'Read it with ek.load_traces(path), or evaluate ek.Traces(path).'
: 'Choose Traces in the first step.'
? 'For rows of questions and answers, use load.'
: 'For rows of questions and answers, choose Dataset in the first step.'
? "Choose fewer with sample=, since= or ids=, and check that each user's session has its own id."
: "Choose a shorter period or one agent, and check that each user's session has its own id."
? 'Run `az login`, or pass credential=.'
: 'Run `az login`.'
? 'ek.datasets() lists them.'
: ''

# Fields
? 'Did you mean mapping={{{0}: {1}}}?'
: 'Is it the column {1}? Choose it in the step Fields.'
? 'Name its column with mapping={0}.'
: 'Choose its column in the step Fields.'
? 'Choose one, for example with {0}.'
: 'Choose its column in the step Fields.'
? 'Join them with mapping={0}, or choose one, for example with {1}.'
: 'Choose its column in the step Fields.'
? 'Read the items of saved lists with {0}, or keep what a model wrote with {1}.'
: 'Choose how to read it in the step Fields.'
? 'Read that too with {0}, or leave those rows empty with {1}.'
: 'Choose how to read it in the step Fields.'
? 'If {0} holds the right answers, give mapping={1}, and a target= to generate the responses.'
: 'If {0} holds the right answers, choose Agent or Model in the first step, and that column in the step Fields.'

# Evaluators and judges
? 'Name a judge: judge={0}, or --judge {1} on the command line, or set EVALKIT_JUDGE.'
: 'Choose LLM judge in the step Evaluators.'
? 'A local server works too: ek.Model(name, base_url=...).'
: 'A local server works too.'
? 'Give two or more, from score to meaning: levels={0}.'
: 'Write two or more lines, such as “1: rude”.'
? 'ek.evaluators() lists them all.'
: ''
? 'Give it max_input_tokens= to find rows that are too long.'
: ''
? 'batch=True needs the Batch API of OpenAI or Azure, which {0} does not use.'
: 'A provider batch needs the Batch API of OpenAI or Azure, which {0} does not use.'
? "batch=True is for a provider's Batch API."
: 'A provider batch needs an LLM judge.'
? 'Resume the run to send it again, or with batch=False to finish it live.'
: 'Resume the run to send it again.'
? 'Resume to try again, or with batch=False to judge live.'
: 'Resume to try again.'

# Models, keys and budgets
? 'Give it in US dollars a million tokens, as in ek.Model({0}, price=(0.40, 1.60)) for input and output.'
: 'Give it under Budget and options.'
? 'ek.estimate gives its price; resume with a larger budget.'
: 'Resume with a larger budget.'
? 'Pass the API key as api_key= or api_key_env=.'
: 'Paste its key in the key field.'
? 'Set {0} or pass api_key=.'
: 'Paste one in the key field.'
? 'For another server, pass base_url= or set {0}.'
: 'For another server, give its endpoint.'
? 'Check the API key in EVALKIT_KEY_{0}.'
: 'Check the key, and paste it again.'
? 'Pass the agent again as target=, or write each secret as an environment variable, such as api_key={0}.'
: 'Paste them in the key field.'
? "Use a model with api='chat'."
: 'Choose the API Chat Completions.'
? "Use ek.Model(..., api='responses')."
: 'Choose the API Responses.'
? "Check the name (on Azure, the deployment's; list_models() shows what is offered) and base_url, which usually ends in /v1."
: "Check the name (on Azure, the deployment's) and the endpoint, which usually ends in /v1."
? 'Check base_url and that the server is running, then resume the run.'
: 'Check the endpoint and that the server is running, then resume the run.'
? 'Give the final URL as base_url.'
: 'Give the final URL as the endpoint.'
? "the answer is not in the form of the provider's API; check base_url"
: "the answer is not in the form of the provider's API; check the endpoint"

# Estimates
? 'The data is so small that margin={0} may need every row.'
: 'The data is so small that this margin may need every row.'
? 'This is for the {0} rows that margin={1} needs at a pass rate of 50%; at 85% it needs about half as many.'
: 'This is for the {0} rows that this margin needs at a pass rate of 50%; at 85% it needs about half as many.'

# Targets
? 'Correct answer=.'
: 'Correct “Path to the answer”.'
? 'Give the path to its answer, as answer=.'
: 'Fill in “Path to the answer”.'
? 'For a system prompt, use instructions=.'
: 'Text for every row belongs in System prompt.'
? 'Foundry keeps them with the agent: make a new version there, and pass version=.'
: 'Foundry keeps them with the agent: make a new version there, and fill in Version.'
? "A hosted agent's endpoint chooses the version itself, so version= would have no effect."
: "A hosted agent's endpoint chooses the version itself, so Version would have no effect."
? 'Route the endpoint to that version in Foundry, and leave version= out.'
: 'Route the endpoint to that version in Foundry, and leave Version empty.'

# Runs
? 'If a repeat does no harm, use run.resume(repeat_calls=True), or ek.Target(..., idempotent=True).'
: 'If a repeat does no harm, tick “Repeat calls whose outcome is unknown” and resume.'
? 'Start a new run with ek.evaluate.'
: 'Click Run again.'
? 'Start a new run with ek.evaluate; it pays only for what is not cached.'
: 'Click Run again; it pays only for what is not cached.'
? 'Start a new run with ek.evaluate, or insist with {0}, which the run then records.'
: 'Click Run again.'
? 'ek.runs() and `evalkit runs` list them.'
: ''

# Gates
? '{0} is a share from 0 to 1, such as 0.9 or 90%, not {1}.'
: 'Write a pass rate as 90% or 0.9, not {1}.'
