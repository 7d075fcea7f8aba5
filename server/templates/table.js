// The page's entry point. It also applies what the browser stores: the selected sheet, the dismissed notices, and
// whether the link is remembered.

import { IS_SERVER_COMPUTER } from "./api.js";
import "./command-box.js";
import "./dialog.js";
import { runConnectionLoop } from "./live.js";
import "./receipt.js";
import {
  getPreferences,
  getTokenIndex,
  isTokenFromLink,
  replaceToken,
  setTokenRemembered,
  showTokenInAddress,
  updatePreferences,
} from "./storage.js";
import "./transfers.js";

const MAX_DISMISSED_NOTICES = 50;

const queryAll = (selector) => [...document.querySelectorAll(selector)];
const getRole = () => document.querySelector("[data-role]")?.dataset.role;
const defaultTitle = document.title;
let isAuthenticated = false;
let hasSelectedSheet = false;

function applyPreferences() {
  const { chosen, dismissed } = getPreferences();
  const tabs = queryAll("[data-select]");
  const preferredName = getRole() === "seat" && !hasSelectedSheet ? null : chosen; // A seat opens on its own sheet.
  const selectedName = (tabs.find((tab) => tab.dataset.select === preferredName) ?? tabs[0])?.dataset.select;
  for (const tab of tabs) tab.ariaPressed = tab.dataset.select === selectedName;
  for (const card of queryAll(".card")) {
    card.classList.toggle("selected", card.dataset.key === (selectedName ?? card.dataset.key));
  }
  for (const notice of queryAll(".notice")) notice.hidden = dismissed.includes(notice.dataset.key);
  for (const checkbox of queryAll("#remember-link")) checkbox.checked = getTokenIndex() >= 0;
  document.title = document.querySelector("h1")?.textContent ?? defaultTitle;
}

// Remember the token once the server has accepted it. The GM's reads every secret and the device may be borrowed, so
// by default it is remembered only on the server's own computer.
function rememberAcceptedToken() {
  const role = getRole();
  if (isAuthenticated || !role) return;
  isAuthenticated = true;
  if (role !== "gm" || (IS_SERVER_COMPUTER && isTokenFromLink) || getTokenIndex() >= 0) setTokenRemembered(true);
  if (role !== "gm") showTokenInAddress();
}

document.addEventListener("patched", ({ detail: fragments }) => {
  const tokenFragment = fragments.find(({ dataset }) => dataset.for === "token");
  if (tokenFragment) replaceToken(tokenFragment.content.textContent);
  rememberAcceptedToken();
  applyPreferences();
});

addEventListener("input", ({ target }) => target.id === "remember-link" && setTokenRemembered(target.checked));

addEventListener("click", ({ target }) => {
  const { select, dismiss, clear } = target.closest("button")?.dataset ?? {};
  if (clear) document.getElementById(clear).replaceChildren();
  hasSelectedSheet ||= Boolean(select);
  if (select) updatePreferences({ chosen: select });
  if (dismiss) updatePreferences({ dismissed: [dismiss, ...getPreferences().dismissed].slice(0, MAX_DISMISSED_NOTICES) });
  if (select || dismiss) applyPreferences();
});

// A page whose link is revoked shows nothing of the campaign.
addEventListener("accessdenied", () => {
  for (const element of queryAll("#heading, main > *, #receipt, #action-buttons, #completions")) element.replaceChildren();
  applyPreferences();
});

// The recap is another document, which cannot read this one's storage if storage is blocked.
addEventListener("click", ({ target }) => target.matches("a[href^=recap]") && (target.hash = location.hash));

runConnectionLoop();
