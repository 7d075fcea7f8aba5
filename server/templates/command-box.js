// The command box: completions from the server, this tab's command history, and the unsent line.

import { sendRequest } from "./api.js";
import { getDraft, setDraft } from "./drafts.js";
import { getTabState, updateTabState } from "./storage.js";
import { pendingSubmissions } from "./submission.js";

const DEBOUNCE_MS = 120;
const MAX_HISTORY_LENGTH = 100;
const MAX_RECENT_LINES = 8;
const DRAFT_KEY = "command box";

const form = document.getElementById("command-box");
const completions = document.getElementById("completions");
const input = form.elements.line;
const commandHistory = getTabState().history;
let historyIndex = commandHistory.length;
let debounceTimer;

// Show a button for each of `lines`, labelled with the line from the index `labelStart` on.
function showCompletions(lines, labelStart) {
  const buttons = lines.map((line) => {
    const properties = { type: "button", dir: "auto", value: line, textContent: line.slice(labelStart) };
    return Object.assign(document.createElement("button"), properties);
  });
  completions.replaceChildren(...buttons);
}

function clearCompletions() {
  clearTimeout(debounceTimer);
  completions.replaceChildren();
}

// Show the completions of the current line. An empty box shows recent lines, since a phone has no arrow keys.
async function updateCompletions() {
  clearTimeout(debounceTimer);
  const line = input.value;
  if (!line) return showCompletions([...new Set(commandHistory.toReversed())].slice(0, MAX_RECENT_LINES), 0);
  const lines = await sendRequest("page/complete", { fields: { line: [line] } }).then(JSON.parse, () => []);
  if (line === input.value) showCompletions(lines, line.lastIndexOf(" ") + 1);
}

function setLine(line) {
  input.value = line;
  input.dispatchEvent(new Event("input", { bubbles: true }));
  input.focus();
  updateCompletions();
}

// The draft includes any pending command id, so that a retry after a reload is still recorded only once.
const saveDraft = () => setDraft(DRAFT_KEY, { line: input.value, pending: pendingSubmissions.get(form) });

const draft = getDraft(DRAFT_KEY);
input.value = draft?.line ?? "";
if (draft?.pending) pendingSubmissions.set(form, draft.pending);

input.addEventListener("focus", updateCompletions);
input.addEventListener("input", () => {
  saveDraft();
  clearCompletions();
  debounceTimer = setTimeout(updateCompletions, DEBOUNCE_MS);
});

input.addEventListener("keydown", (event) => {
  const offset = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (offset && !input.value.includes("\n")) {
    historyIndex = Math.max(0, Math.min(commandHistory.length, historyIndex + offset));
    setLine(commandHistory[historyIndex] ?? "");
  } else if (event.key === "Tab" && !event.shiftKey && /\S$/.test(input.value) && completions.firstChild) {
    completions.firstChild.click(); // After a space, Tab moves the focus as usual.
  } else return;
  event.preventDefault();
});

completions.addEventListener("pointerdown", (event) => event.preventDefault()); // Keeps the on-screen keyboard open.
completions.addEventListener("click", ({ target: { value } }) => {
  if (value) setLine(/[=:]$/.test(value) ? value : `${value} `);
});

// Clearing them on "blur" would shift the layout before the click lands.
addEventListener("click", (event) => event.composedPath().includes(form) || completions.replaceChildren());

form.addEventListener("submitstart", saveDraft);
form.addEventListener("submitted", ({ detail: { fields } }) => {
  const [line] = fields.line;
  if (commandHistory.at(-1) !== line) commandHistory.push(line);
  historyIndex = commandHistory.length;
  updateTabState({ history: commandHistory.slice(-MAX_HISTORY_LENGTH) });
  if (input.value === line) input.value = "";
  saveDraft();
  clearCompletions();
});
