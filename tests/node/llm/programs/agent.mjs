import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import * as ai from "ai";
import OpenAI from "openai";

import play from "./scenes.cjs";

await play({ OpenAI, Anthropic, ai, createOpenAI, createAnthropic });
