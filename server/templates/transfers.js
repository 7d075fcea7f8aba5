// The GM's file transfers: forms with `data-upload`, and buttons with `data-download` or `data-copy`. The server
// supplies every message, in the data attributes of the dialog's `.transfer-status`.

import { sendTransfer } from "./api.js";
import { applyFragments } from "./patch.js";
import { isSubmitting, setSubmitting, showError } from "./submission.js";

const OBJECT_URL_LIFETIME_MS = 60_000;

const dialog = document.querySelector("dialog");
let uploadController; // Aborts the dry run that is in progress.

// Show the message whose key is `name`, or none if there is no `name`.
function showStatus(name) {
  const status = dialog.querySelector(".transfer-status");
  if (status) status.textContent = status.dataset[name] ?? "";
}

async function downloadFile(button) {
  if (button.ariaBusy === "true") return;
  button.ariaBusy = true;
  showError(dialog, "");
  showStatus("working");
  try {
    const request = await sendTransfer(`page/${button.dataset.download}`);
    const href = URL.createObjectURL(request.response);
    const download = decodeURIComponent(request.getResponseHeader("File-Name"));
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
    showStatus("downloaded");
  } catch (error) {
    showStatus();
    showError(dialog.open ? dialog : button, error.message);
  }
  button.ariaBusy = false;
}

// The clipboard API is missing on plain HTTP, which is how a phone on the same network connects.
function copyText(textarea, button) {
  textarea.select();
  const isCopied = document.execCommand("copy");
  showStatus(isCopied ? "copied" : "selected");
  if (isCopied) button.focus();
}

// Send the options and files of `form`. The server writes only if `submitter` has the key of their dry run.
async function uploadFiles(form, submitter) {
  const files = [...form.querySelectorAll("[type=file]")].flatMap((input) => [...input.files]);
  const size = files.reduce((total, file) => total + file.size, 0);
  if (size > Number(form.dataset.maxSize)) return showError(form, form.dataset.tooLarge);
  const body = new FormData(form);
  const isWrite = Boolean(submitter?.name);
  if (isWrite) body.append(submitter.name, submitter.value);
  else discardPreview(form);
  for (const file of files) body.append("files", file, file.webkitRelativePath || file.name);

  const { signal } = (uploadController = new AbortController());
  const progress = form.querySelector("progress");
  const onProgress = (fraction) => {
    if (fraction < 1) progress.value = fraction;
    else progress.removeAttribute("value");
    showStatus(fraction < 1 ? "sending" : "working");
  };
  showError(form, "");
  onProgress(0);
  progress.hidden = false;
  if (isWrite) setSubmitting(form, true);
  try {
    const html = await (await sendTransfer(`page/${form.dataset.upload}`, { body, onProgress, signal })).response.text();
    if (signal.aborted || !form.isConnected) return;
    applyFragments(html);
    const summary = form.querySelector("#upload-summary");
    summary.focus();
    summary.scrollIntoView({ block: "end" });
  } catch (error) {
    if (!signal.aborted && form.isConnected) showError(form, error.status === 413 ? form.dataset.tooLarge : error.message);
  } finally {
    if (isWrite) setSubmitting(form, false);
    if (!signal.aborted) hideProgress(form);
  }
}

function hideProgress(form) {
  form.querySelector("progress").hidden = true;
  showStatus();
}

function discardPreview(form) {
  uploadController?.abort();
  hideProgress(form);
  form.querySelector("#upload-summary").replaceChildren();
}

dialog.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.download) downloadFile(button);
  if (button?.dataset.copy) copyText(document.getElementById(button.dataset.copy), button);
});

dialog.addEventListener("submit", ({ target: form, submitter }) => {
  if (form.dataset.upload && !isSubmitting) uploadFiles(form, submitter);
});

dialog.addEventListener("input", ({ target, target: { form } }) => {
  if (!form?.dataset.upload || isSubmitting) return;
  discardPreview(form);
  for (const input of form.querySelectorAll("[type=file]")) {
    if (target.type === "file" && input !== target) input.value = "";
  }
});

dialog.addEventListener("close", () => isSubmitting || uploadController?.abort());
