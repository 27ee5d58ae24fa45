// Database and cache clients.

import { beforeFlush } from "../transport/sender";
import { install as builders } from "./builders";
import { install as mysql } from "./mysql";
import { install as postgres } from "./postgres";
import { releaseWrites } from "./postgres/wire";
import { install as redis } from "./redis";
import { install as sqlite } from "./sqlite";
import { releaseAll } from "./sqlite/repeats";
import { abandonAll } from "./transactions";

function settleAtFlush(): void {
  beforeFlush.push(() => {
    releaseAll();
    if (!Reflect.get(process, "_exiting")) return;
    releaseWrites();
    abandonAll();
  });
}

export const integrations: (() => void)[] = [postgres, sqlite, mysql, redis, builders, settleAtFlush];
