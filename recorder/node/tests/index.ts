// Test runners.

import { install as jest } from "./jest";
import { install as jestSandbox } from "./jest-sandbox";
import { install as nodeTest } from "./node-test";
import { install as running } from "./running";
import { install as vitest } from "./vitest";

export const integrations: (() => void)[] = [running, jest, jestSandbox, nodeTest, vitest];
