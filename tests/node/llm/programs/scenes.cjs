// What agent.cjs and agent.mjs both do, each with the SDKs as its module system loads them.

const SCHEMA = { type: "object", properties: { order: { type: "string" } }, required: ["order"] };

async function lookup({ order }) {
  await fetch(process.env.WAREHOUSE_URL).then((response) => response.text());
  if (order === "missing") throw new Error("no such order");
  return "shipped";
}

module.exports = ({ OpenAI, Anthropic, ai, createOpenAI, createAnthropic }) => {
  const [openai, anthropic] = [new OpenAI(), new Anthropic()];
  const attempt = (input) => lookup(input).catch((error) => `Error: ${error.message}`);

  async function chat(model, stream, content) {
    const tools = [{ type: "function", function: { name: "lookup", parameters: SCHEMA } }];
    const messages = [
      { role: "system", content: "Be brief." },
      { role: "user", content },
    ];
    for (;;) {
      const { completions } = openai.chat;
      const request = { model, messages, tools };
      const { choices } = await (stream
        ? completions.stream(request).finalChatCompletion()
        : completions.create(request));
      const { content, tool_calls } = choices[0].message;
      if (!tool_calls?.length) return content;
      messages.push({ role: "assistant", content, tool_calls });
      for (const { id, function: call } of tool_calls) {
        messages.push({ role: "tool", tool_call_id: id, content: await attempt(JSON.parse(call.arguments)) });
      }
    }
  }

  async function responses(model, stream, input) {
    let request = {
      model,
      input,
      instructions: "Be brief.",
      tools: [{ type: "function", name: "lookup", parameters: SCHEMA }],
    };
    for (;;) {
      const { id, output } = await (stream
        ? openai.responses.stream(request).finalResponse()
        : openai.responses.create(request));
      const call = output.find((item) => item.type === "function_call");
      if (!call) return output[0].content[0].text;
      const result = {
        type: "function_call_output",
        call_id: call.call_id,
        output: await attempt(JSON.parse(call.arguments)),
      };
      request = { ...request, previous_response_id: id, input: [result] };
    }
  }

  async function messages(model, stream, question) {
    const messages = [{ role: "user", content: question }];
    const request = {
      model,
      messages,
      max_tokens: 99,
      system: "Be brief.",
      tools: [{ name: "lookup", input_schema: SCHEMA }],
    };
    for (;;) {
      const { content } = await (stream
        ? anthropic.messages.stream(request).finalMessage()
        : anthropic.messages.create(request));
      const call = content.find((block) => block.type === "tool_use");
      if (!call) return content[0].text;
      const result = { type: "tool_result", tool_use_id: call.id, content: await attempt(call.input) };
      messages.push({ role: "assistant", content }, { role: "user", content: [result] });
    }
  }

  const vercel = (provider) => async (model, stream, prompt) => {
    const tools = { lookup: ai.tool({ inputSchema: ai.jsonSchema(SCHEMA), execute: lookup }) };
    const request = {
      model: provider(model),
      system: "Be brief.",
      prompt,
      tools,
      maxOutputTokens: 99,
      stopWhen: ai.stepCountIs(3),
    };
    return stream ? ai.streamText(request).text : (await ai.generateText(request)).text;
  };

  async function firstWord(model, _, content) {
    const stream = await openai.chat.completions.create({ model, stream: true, messages: [{ role: "user", content }] });
    for await (const { choices } of stream) if (choices[0].delta.content) return choices[0].delta.content;
  }

  async function background(model, _, input) {
    const { id } = await openai.responses.create({ model, input, background: true });
    return (await openai.responses.retrieve(id)).output_text;
  }

  const apis = {
    chat,
    responses,
    messages,
    firstWord,
    background,
    vercelChat: vercel(createOpenAI().chat),
    vercelResponses: vercel(createOpenAI().responses),
    vercelMessages: vercel(createAnthropic({ baseURL: `${process.env.ANTHROPIC_BASE_URL}/v1` })),
  };

  // Each argument is API:MODE:SCENE. It is also the model's name, by which the server chooses its replies.
  return (async () => {
    const answers = {};
    for (const model of process.argv.slice(2)) {
      const [api, mode] = model.split(":");
      const asked = apis[api](model, mode === "stream", `Where is order A-17? (${model})`);
      answers[model] = await Promise.resolve(asked).catch((error) => `failed with ${error.constructor.name}`);
    }
    console.log(JSON.stringify(answers));
  })();
};
