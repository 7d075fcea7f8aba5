// Submits the forms that have `data-post`. A form receives "submitstart", "submitend" and, on a response, "submitted".

import { groupFields, requestHtml } from "./api.js";
import { applyFragments } from "./patch.js";

export let isSubmitting = false;

const IME_KEY_CODE = 229;

// Show `message` in the error element of the dialog that contains `element`, or else its own, or else the command
// bar's. An empty message hides it.
export function showError(element, message) {
  const container = element.closest("dialog") ?? element;
  const output = container.querySelector(".error") ?? document.querySelector("#command-bar .error");
  Object.assign(output, { textContent: message, hidden: !message });
  if (message) output.scrollIntoView({ block: "nearest" });
}

// The command id of each form whose last submission may or may not have been recorded. The server records an id only
// once. It is reused only to retry that submission: editing the form, or closing its dialog, discards it.
export const pendingSubmissions = new WeakMap();

function getCommandId(form, request) {
  const key = JSON.stringify(request);
  if (pendingSubmissions.get(form)?.key !== key) {
    pendingSubmissions.set(form, { key, id: crypto.getRandomValues(new Uint32Array(4)).join("-") });
  }
  return pendingSubmissions.get(form).id;
}

export function setSubmitting(form, value) {
  isSubmitting = form.ariaBusy = value;
  const target = form.isConnected ? form : document; // A live update may have removed the form meanwhile.
  target.dispatchEvent(new Event(value ? "submitstart" : "submitend", { bubbles: true }));
}

// Send `form`. The server writes only if `submitter`, the button that was used, has `data-write`. The query
// string in its `data-form` adds fields.
export async function submitForm(form, submitter) {
  if (isSubmitting) return;
  const fields = groupFields([...new FormData(form), ...new URLSearchParams(submitter?.dataset.form)]);
  const request = { fields, write: submitter?.hasAttribute("data-write") ?? false };
  const id = request.write ? getCommandId(form, request) : null;
  setSubmitting(form, true);
  const { html, error } = await requestHtml(`page/${form.dataset.post}`, { ...request, id });
  setSubmitting(form, false);
  showError(form, error?.message ?? "");
  if (error) return;
  if (request.write) pendingSubmissions.delete(form);
  const hasReceipt = applyFragments(html).includes("receipt");
  form.dispatchEvent(new CustomEvent("submitted", { bubbles: true, detail: { ...request, hasReceipt } }));
}

addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.dataset.post) submitForm(event.target, event.submitter);
});

// It captures, so that the listeners which save drafts see the result.
addEventListener("input", ({ target: { form } }) => pendingSubmissions.delete(form) && showError(form, ""), true);

// Return the next visible control after `textarea` that must not be skipped: more prose, or the Secret checkbox.
function findNextStop(textarea) {
  const controls = [...textarea.form.elements];
  return controls
    .slice(controls.indexOf(textarea) + 1)
    .find((control) => control.matches("[data-multiline], [name=secret]") && !control.closest("details:not([open])"));
}

// A key that an input method handles reaches no other listener. Safari sends the Enter that confirms a composition
// after the composition has ended, so only its key code identifies it.
addEventListener("keydown", (event) => (event.isComposing || event.keyCode === IME_KEY_CODE) && event.stopPropagation(), true);

// In a multi-line textarea, Enter starts a new line. In any other, it moves to the next stop, or submits if there is
// none. Ctrl+Enter or Cmd+Enter always submits.
addEventListener("keydown", (event) => {
  const { target, key, shiftKey, repeat } = event;
  if (key !== "Enter" || !target.form) return;
  const hasModifier = event.ctrlKey || event.metaKey;
  if (!hasModifier && (shiftKey || target.matches("[data-multiline]"))) return;
  if (repeat) return event.preventDefault(); // A held key must not confirm a preview that has just appeared.
  if (!target.matches("textarea")) return;
  event.preventDefault();
  const nextStop = !hasModifier && findNextStop(target);
  if (nextStop) nextStop.focus();
  else if (target.form.reportValidity()) submitForm(target.form, target.form.querySelector("[data-write]"));
});

// Leaving during a submission would discard its result, which may be the GM's new token.
addEventListener("beforeunload", (event) => isSubmitting && event.preventDefault());
