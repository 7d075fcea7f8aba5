// The host's page. It shows the server's HTML, and posts its forms.

import { groupFields, IS_SERVER_COMPUTER, requestHtml, sendTransfer } from "./api.js";
import { getTokenIndex, setTokenRemembered } from "./storage.js";

const REFRESH_DELAY_MS = 2_000;

const banner = document.getElementById("notice");
const requestContent = () => requestHtml(document.body.dataset.contentPath);
const showError = (element, error) => Object.assign(element, { textContent: error?.message ?? "", hidden: !error });
const waitForRefresh = () => new Promise((resolve) => setTimeout(resolve, REFRESH_DELAY_MS));

// Post the file of `input` to `api/page/${action}`, showing its progress. Return `{ html }` or `{ error }`.
async function uploadFile(action, input) {
  const [file] = input.files;
  if (file.size > input.dataset.limit) return { error: new Error(input.dataset.limitError) };
  const progress = input.form.querySelector("progress");
  // Once the file has been sent, the bar is indeterminate while the server checks it.
  const onProgress = (fraction) => (fraction < 1 ? (progress.value = fraction) : progress.removeAttribute("value"));
  progress.hidden = false;
  try {
    const path = `page/${action}?${new URLSearchParams({ label: file.name })}`;
    return { html: await (await sendTransfer(path, { body: file, onProgress })).response.text() };
  } catch (error) {
    return { error };
  } finally {
    progress.hidden = true;
  }
}

// Follow `link`, or show the address at which other devices reach it.
function handleLink(link) {
  if (!link.hasAttribute("data-follow")) {
    link.textContent = new URL(link.getAttribute("href"), IS_SERVER_COMPUTER ? link.dataset.serverUrl : location);
  } else if (link.pathname !== location.pathname) {
    location.assign(link.href);
  } else {
    history.replaceState(null, "", link.href);
    location.reload();
  }
}

addEventListener("submit", async (event) => {
  event.preventDefault();
  const { target: form, submitter } = event;
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  const [action, fileInput] = [submitter.dataset.action, form.querySelector("[type=file]")];
  const { html, error } = await (fileInput
    ? uploadFile(action, fileInput)
    : requestHtml(`page/${action}`, { fields: groupFields(new FormData(form)), write: true }));
  form.ariaBusy = "false";
  showError(form.querySelector(".error"), error);
  form.querySelector("output").innerHTML = html ?? "";
  form.querySelectorAll("output a").forEach(handleLink);
});

addEventListener("pageshow", ({ persisted }) => persisted && location.reload()); // After Back, the list is stale.

const { html, error } = await requestContent();
showError(banner, error);
document.getElementById("content").innerHTML = html ?? "";
for (const checkbox of document.querySelectorAll("#remember-link")) {
  checkbox.checked = getTokenIndex() >= 0;
  checkbox.addEventListener("input", () => setTokenRemembered(checkbox.checked));
}

// A spectator waits for the campaign to be started, which puts the table page at this address.
while (document.querySelector("[data-waiting]")) {
  await waitForRefresh();
  const { html: latestHtml = html } = await requestContent();
  if (latestHtml !== html) location.reload();
}

// Replace only the rows whose title was still being read, so that the forms keep their values and their errors.
while (document.querySelector("[data-pending]")) {
  await waitForRefresh();
  const page = new DOMParser().parseFromString((await requestContent()).html ?? "", "text/html");
  for (const row of page.querySelectorAll("[data-name]:not([data-pending])")) {
    document.querySelector(`[data-pending][data-name="${CSS.escape(row.dataset.name)}"]`)?.replaceWith(row);
  }
}
