// The recorder's entry point. It runs before the application's code in every Node process and worker thread, also in
// npm and the parents of test runners. So it only sets hooks, and the helper starts with the first event.

import { attempt } from "./core/guard";
import { watchLoading } from "./core/patch";
import { integrations as databases } from "./databases";
import { integrations as llm } from "./llm";
import { integrations as tests } from "./tests";
import { install as exit } from "./transport/exit";

for (const install of [watchLoading, exit, ...databases, ...llm, ...tests]) attempt(install);
