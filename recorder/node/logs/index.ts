// Loggers.

import { install as console } from "./console";
import { install as pino } from "./pino";
import { install as winston } from "./winston";

export const integrations = [console, pino, winston];
