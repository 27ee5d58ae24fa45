// The "Report a bug" button. It lives in a shadow root, out of reach of the page's styles.

import { safely } from "../guard";
import type { PageScript } from "./host";

const THANKS_MS = 8000;
const BOX =
  "font:14px/1.4 system-ui,sans-serif;color:#24201b;background:#fff;border:1px solid #8d867b;border-radius:8px";
const BUTTON = `${BOX};padding:6px 12px;cursor:pointer`;
/** The page's shortcuts and menus must not react to what is done in the form. */
const PRIVATE_EVENTS = ["keydown", "keyup", "keypress", "input", "click", "mousedown", "pointerdown", "focusin"];

export const showReportButton: PageScript["showReportButton"] = (label, send) => {
  const open = element("button", BUTTON, { type: "button", textContent: label });
  const text = element("textarea", `${BOX};padding:6px;width:260px`, { rows: 3, maxLength: 2000 });
  const question = element("label", "display:grid;gap:6px", { textContent: "What went wrong?" });
  const submit = element("button", `${BUTTON};margin:8px 8px 0 0;font-weight:600`, { textContent: "Send" });
  const cancel = element("button", BUTTON, { type: "button", textContent: "Cancel" });
  const form = element("form", `${BOX};padding:12px;box-shadow:0 4px 16px #0003`, { hidden: true });
  const thanks = element("p", `${BOX};padding:6px 12px;margin:0 0 6px`, { hidden: true, role: "status" });
  question.append(text);
  form.append(question, submit, cancel);

  function show(isOpen: boolean): void {
    form.hidden = !isOpen;
    open.hidden = isOpen;
    thanks.hidden = true;
    (isOpen ? text : open).focus();
  }

  open.onclick = () => show(true);
  cancel.onclick = () => show(false);
  form.onkeydown = (event) => {
    if (event.key === "Escape") show(false);
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.target !== text) return;
    event.preventDefault();
    form.requestSubmit();
  };
  form.onsubmit = safely((event: Event) => {
    event.preventDefault();
    const id = text.value.trim() && send(text.value.trim());
    if (!id) return;
    text.value = "";
    show(false);
    Object.assign(thanks, { hidden: false, textContent: `Thank you. Your report is ${id.slice(0, 8)}.` });
    setTimeout(() => (thanks.hidden = true), THANKS_MS);
  });

  const host = document.createElement("crumbs-report");
  host.style.cssText =
    "all:initial;position:fixed;right:16px;bottom:16px;z-index:2147483647;display:grid;justify-items:end";
  host.setAttribute("data-crumbs-ignore", "");
  host.attachShadow({ mode: "open" }).append(thanks, form, open);
  for (const type of PRIVATE_EVENTS) host.addEventListener(type, (event) => event.stopPropagation());
  // Some frameworks replace the whole body.
  document.documentElement.append(host);
};

/** A policy that forbids inline styles allows those that a script sets. */
function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  style: string,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.style.cssText = style;
  return made;
}
