// The recorder's entry point. It runs before the application's code in every Node process and worker thread, also in
// npm and the parents of test runners. So it only sets hooks, and the helper starts with the first event.

import { install as api } from "./api";
import { attempt } from "./core/guard";
import { watchLoading } from "./core/patch";
import { integrations as databases } from "./databases";
import { install as throws } from "./errors/throws";
import { install as uncaught } from "./errors/uncaught";
import { integrations as http } from "./http";
import { integrations as llm } from "./llm";
import { integrations as logs } from "./logs";
import { integrations as tests } from "./tests";
import { install as exit } from "./transport/exit";

const core = [api, watchLoading, exit, uncaught, throws];
for (const install of [...core, ...http, ...logs, ...databases, ...llm, ...tests]) attempt(install);
