// The browser script. A page loads it before its other scripts: <script src="http://127.0.0.1:4318/crumbs.js"></script>

import { flag, recordActions, report } from "./actions";
import { followTimers } from "./causes";
import { recordErrors } from "./errors";
import { recordFetch } from "./fetch";
import { attempt, listen, safely } from "./guard";
import { watchTyping } from "./masking";
import { recordNavigation } from "./navigation";
import { loadPageScript } from "./pageScript";
import { abandonRequests } from "./requests";
import { sendBeforeLeaving } from "./transport";
import { recordXhr } from "./xhr";

declare global {
  interface Window {
    crumbs?: { flag?: unknown; report?: unknown };
  }
}

const alreadyLoaded = Boolean(window.crumbs?.flag);

if (document.currentScript && !alreadyLoaded) {
  watchTyping();
  followTimers();
  recordActions();
  recordNavigation();
  recordFetch();
  recordXhr();
  recordErrors();
  attempt(loadPageScript);
  listen("beforeunload", sendBeforeLeaving);
  listen("pagehide", () => {
    abandonRequests();
    sendBeforeLeaving();
  });
  // An element with the id `crumbs` is a global too.
  if (!window.crumbs || window.crumbs instanceof Element)
    window.crumbs = { flag: safely(flag), report: safely(report) };
}
