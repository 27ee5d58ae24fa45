require("./scenes.cjs")({
  OpenAI: require("openai"),
  Anthropic: require("@anthropic-ai/sdk"),
  ai: require("ai"),
  ...require("@ai-sdk/openai"),
  ...require("@ai-sdk/anthropic"),
});
