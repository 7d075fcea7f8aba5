// The modal dialog. An element with `data-view` opens a read-only view in it, and one with `data-form` a verb's form.

import { groupFields, requestHtml } from "./api.js";
import { setHistoryDepth } from "./dialog-history.js";
import { getDraft, getDraftFields, setDraft } from "./drafts.js";
import { applyFragments } from "./patch.js";
import { isSubmitting, pendingSubmissions, showError } from "./submission.js";

const DEBOUNCE_MS = 200;

const dialog = document.querySelector("dialog");
const panel = document.getElementById("panel");
const backButton = document.getElementById("back");
const closeButton = document.getElementById("close");
const draftNotice = document.getElementById("draft-notice");
const placeholder = document.getElementById("placeholder");

let navigationStack = []; // The `{ path, body }` of each request that the dialog has shown, for Back.
let latestRequestId = 0; // A response to any earlier request is ignored.
let pendingRequestId; // Equals `latestRequestId` while a load is scheduled or in progress.
let latestRefreshId = 0;
let isRefreshDeferred = false;
let debounceTimer;

// Return the key of the current content's draft. `_who` is only a default, and differs between buttons for one verb.
function getDraftKey() {
  const { path, body } = navigationStack.at(-1);
  return JSON.stringify([path, { ...body?.fields, _who: undefined }]);
}

function cancelPendingLoad() {
  clearTimeout(debounceTimer);
  return ++latestRequestId;
}

// Request `page/${path}` and show the response. Return false if a later request or an edit has superseded it.
async function loadContent({ path, body }) {
  const requestId = (pendingRequestId = cancelPendingLoad());
  const { html, error } = await requestHtml(`page/${path}`, body);
  if (requestId !== latestRequestId) return false;
  showError(dialog, error?.message ?? "");
  if (!error) applyFragments(html);
  pendingRequestId = undefined;
  if (isRefreshDeferred) refreshContent();
  return true;
}

const buildFormRequest = (fields) => ({ path: "form", body: { fields } });
const loadForm = (fields) => loadContent(buildFormRequest(fields));

// Request `page/${path}` in the background, and show the response if `isCurrent()` still holds.
async function refreshFragment({ path, body }, isCurrent) {
  const refreshId = latestRefreshId;
  const { html, error } = await requestHtml(`page/${path}`, body);
  if (refreshId !== latestRefreshId || !isCurrent()) return;
  if (!error) applyFragments(html);
  else if (error.status) showError(dialog, error.message);
}

// Update the dialog after a live change: a view that has `data-live`, and a verb's form. A form stays as it is if the
// user has a preview to confirm, or a submission to retry.
function refreshContent() {
  latestRefreshId++;
  const [view, requestId] = [navigationStack.at(-1), latestRequestId];
  if (panel.querySelector("[data-live]")) refreshFragment(view, () => view === navigationStack.at(-1));
  // A pending load may predate the change. A second request beside it would replace its preview with other dice.
  isRefreshDeferred = pendingRequestId === requestId;
  if (isRefreshDeferred) return;
  const form = panel.querySelector("#form > form:not([data-shortcuts])");
  if (!form || form.elements._preview || pendingSubmissions.has(form) || panel.inert || isSubmitting) return;
  refreshFragment(buildFormRequest(groupFields(new FormData(form))), () => requestId === latestRequestId);
}

async function openDialog(request) {
  if (!dialog.open) navigationStack = []; // The "close" event may still be pending.
  navigationStack.push(request);
  setHistoryDepth(navigationStack.length);
  backButton.hidden = navigationStack.length < 2;
  draftNotice.hidden = true;
  panel.replaceChildren(placeholder.content.cloneNode(true));
  showError(dialog, "");
  if (!dialog.open) dialog.showModal();
  const draft = getDraft(getDraftKey());
  panel.inert = Boolean(draft); // Typing before the draft has loaded would overwrite it.
  if (!(await loadContent(request)) || (draft && !(await loadForm(draft)))) return;
  panel.inert = false;
  draftNotice.hidden = !draft;
  // On a touch screen, focusing a field opens the keyboard over the form. Only a form for writing prose does that.
  const isTouchScreen = matchMedia("(pointer: coarse)").matches;
  const selector = isTouchScreen ? "[autofocus]" : "[autofocus], .dice input, .field textarea";
  const field = panel.querySelector(selector);
  (field ?? panel.querySelector("h2")).focus();
  if (draft && field?.matches("textarea")) field.selectionStart = field.value.length;
}

addEventListener("click", (event) => {
  const control = event.target.closest("[data-view], [data-form], [data-fill], [href^='#view=']");
  if (!control || control.hasAttribute("data-write") || isSubmitting) return;
  event.preventDefault();
  const { view = control.hash?.replace("#view=", ""), form, fill } = control.dataset;
  if (view) return openDialog({ path: view });
  if (form) return openDialog(buildFormRequest(groupFields(new URLSearchParams(form))));
  const input = control.closest(".change, .field").querySelector("textarea, [name$='.value']");
  input.value = fill;
  input.dispatchEvent(new Event("input", { bubbles: true }));
});

// Load the view that `form`, which has `data-get`, selects.
function loadQuery(form) {
  navigationStack.splice(-1, 1, { path: `${form.dataset.get}?${new URLSearchParams(new FormData(form))}` });
  loadContent(navigationStack.at(-1));
}

dialog.addEventListener("submit", ({ target: form }) => form.dataset.get && loadQuery(form));

dialog.addEventListener("input", ({ target, isTrusted }) => {
  const { form } = target;
  if (!(form?.dataset.get || form?.dataset.post)) return;
  // Only typed text starts a draft. From then on it includes every choice, such as Secret.
  const isTypedText = isTrusted && target.matches("textarea, [type=text]");
  if (form.dataset.post && (isTypedText || getDraft(getDraftKey()))) setDraft(getDraftKey(), getDraftFields(form));
  // A new preview would roll new dice, so a field that cannot change the outcome keeps the one that is shown.
  if (isSubmitting || target.hasAttribute("data-keeps-preview")) return;
  pendingRequestId = cancelPendingLoad();
  const reload = () => (form.dataset.get ? loadQuery(form) : loadForm(groupFields(new FormData(form))));
  debounceTimer = setTimeout(reload, DEBOUNCE_MS);
});

addEventListener("submitstart", () => {
  cancelPendingLoad();
  closeButton.disabled = backButton.disabled = true;
});
addEventListener("submitend", () => (closeButton.disabled = backButton.disabled = false));

addEventListener("submitted", ({ target: form, detail: { fields, hasReceipt } }) => {
  // If a one-tap button was refused, the verb's form shows why.
  if (form.hasAttribute("data-shortcuts") && !hasReceipt) return openDialog(buildFormRequest(fields));
  if (!dialog.contains(form)) return;
  if (!hasReceipt) return panel.querySelector(".refused")?.scrollIntoView({ block: "nearest" });
  setDraft(getDraftKey(), undefined);
  dialog.close();
});

draftNotice.querySelector("button").addEventListener("click", () => {
  if (isSubmitting) return;
  setDraft(getDraftKey(), undefined);
  openDialog(navigationStack.pop());
});
backButton.addEventListener("click", () => openDialog(navigationStack.splice(-2)[0]));
closeButton.addEventListener("click", () => dialog.close());
addEventListener("historyback", ({ detail: depth }) => {
  if (isSubmitting) setHistoryDepth(navigationStack.length);
  else if (depth) openDialog(navigationStack.splice(depth - 1)[0]);
  else dialog.close();
});
addEventListener("livechange", refreshContent);
addEventListener("accessdenied", () => dialog.close());
dialog.addEventListener("cancel", (event) => isSubmitting && event.preventDefault());
dialog.addEventListener("close", () => {
  if (dialog.open) return; // The event is asynchronous, and the dialog has been opened again.
  if (isSubmitting) return dialog.showModal(); // A browser ignores a second attempt to prevent "cancel".
  cancelPendingLoad();
  navigationStack = [];
  setHistoryDepth(0);
  panel.replaceChildren();
});
