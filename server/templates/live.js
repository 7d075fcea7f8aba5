// Keeps the page up to date, or marks it as stale. The server sends changed fragments, and an empty heartbeat
// message each second. The window receives "livechange" after a change, and "accessdenied" if the token is refused.

import { requestHtml } from "./api.js";
import { applyFragments } from "./patch.js";
import { token } from "./storage.js";
import { isSubmitting } from "./submission.js";

const HEARTBEAT_TIMEOUT_MS = 3_000;
const RECONNECT_DELAY_MS = 1_000;
const HTTP_UNAUTHORIZED = 401;

const banner = document.getElementById("notice");
let staleTimer;
let messageCount = 0;
let previousHtml = "";
let isPolling = false;
let deniedToken = null;
let closeSocket = () => {};
let skipReconnectDelay = () => {};

// Show `text` in the banners of the page and the dialog, and mark the page as stale. An empty text clears both.
function setBanner(text) {
  for (const element of document.querySelectorAll(".banner")) {
    element.hidden = !text;
    if (element.textContent !== text) element.textContent = text;
  }
  document.body.classList.toggle("stale", Boolean(text));
}

function handleMessage(html) {
  messageCount++;
  clearTimeout(staleTimer);
  staleTimer = setTimeout(() => setBanner(banner.dataset.stale), HEARTBEAT_TIMEOUT_MS);
  setBanner("");
  if (!html || html === previousHtml) return; // Polling repeats unchanged fragments.
  applyFragments((previousHtml = html));
  dispatchEvent(new Event("livechange"));
}

// Receive messages until the socket closes or times out. A dead socket may take minutes to report that it is closed.
function receiveMessages() {
  return new Promise((resolve) => {
    const socket = new WebSocket(new URL("api/live", location).href.replace(/^http/, "ws"));
    let timeoutTimer;
    const resetTimeout = () => {
      clearTimeout(timeoutTimer);
      timeoutTimer = setTimeout(closeSocket, HEARTBEAT_TIMEOUT_MS);
    };
    closeSocket = socket.onclose = () => {
      clearTimeout(timeoutTimer);
      socket.onmessage = socket.onclose = null;
      socket.close();
      resolve();
    };
    socket.onopen = () => socket.send(token);
    socket.onmessage = ({ data }) => {
      resetTimeout();
      handleMessage(data);
    };
    resetTimeout();
  });
}

// Reconnect at once when the token changes, or when a phone wakes with a dead socket and suspended timers.
for (const eventType of ["visibilitychange", "online", "pageshow", "tokenchange"]) {
  addEventListener(eventType, ({ persisted = true }) => {
    if (document.hidden || !persisted) return;
    closeSocket();
    skipReconnectDelay();
  });
}

// Fetch the page's fragments over HTTP. This reports why a socket was refused, and works behind a proxy that blocks
// WebSockets.
async function pollFragments() {
  const [previousCount, sentToken] = [messageCount, token];
  isPolling = true;
  const { html, error } = await requestHtml("table", null, HEARTBEAT_TIMEOUT_MS);
  isPolling = false;
  if (messageCount !== previousCount || sentToken !== token) return;
  if (!error) return handleMessage(html);
  // A submission may be the one that revokes this token, and then its response has the new one.
  if (error.status === HTTP_UNAUTHORIZED && !isSubmitting) {
    deniedToken = sentToken;
    dispatchEvent(new Event("accessdenied"));
  }
  clearTimeout(staleTimer);
  setBanner(deniedToken === token ? error.message : banner.dataset.stale);
}

// Connect and reconnect for the lifetime of the page. A token that was denied is not sent again.
export async function runConnectionLoop() {
  while (true) {
    const delay = new Promise((resolve) => setTimeout((skipReconnectDelay = resolve), RECONNECT_DELAY_MS));
    if (deniedToken !== token) {
      if (!isPolling) pollFragments();
      await receiveMessages();
    }
    await delay;
  }
}
