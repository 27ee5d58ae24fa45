// crumbs-page.js, which crumbs.js loads once the page is shown: all that looks at the page's content.

export { describeAlerts, watchPage } from "./changes";
export { startRecorder } from "./recorder";
export { showReportButton } from "./report";
