// The <attached-picture data-key="ID"> element. An <img> cannot send the token, so the picture is fetched, once it is
// near the viewport. It is shown in a shadow root, which patching the page leaves alone.

import { token } from "./storage.js";

const RETRY_DELAY_MS = 10_000;
const TIMEOUT_MS = 120_000;
const urlsById = new Map();
let latestRequest = Promise.resolve();

// Return an object URL for the picture `id`. If the server refuses, throw its response.
async function fetchPicture(id) {
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`api/picture?id=${id}`, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw response;
  return URL.createObjectURL(await response.blob());
}

// Return a promise of an object URL for `id`. Requests run one at a time, since a link may have only a few open.
function loadPicture(id) {
  if (!urlsById.has(id)) {
    const request = latestRequest.then(() => fetchPicture(id));
    urlsById.set(id, request);
    latestRequest = request.catch(() => urlsById.delete(id));
  }
  return urlsById.get(id);
}

async function showPicture(element) {
  observer.unobserve(element);
  try {
    const url = await loadPicture(element.dataset.key);
    const link = Object.assign(document.createElement("a"), { href: url, target: "_blank" });
    link.append(Object.assign(new Image(), { src: url, alt: "Attached picture", part: "image" }));
    (element.shadowRoot ?? element.attachShadow({ mode: "open" })).replaceChildren(link);
  } catch (error) {
    if (error.status !== 404) setTimeout(() => element.isConnected && observer.observe(element), RETRY_DELAY_MS);
  }
}

const observer = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => showPicture(entry.target)),
  { rootMargin: "100%" },
);

customElements.define(
  "attached-picture",
  class extends HTMLElement {
    connectedCallback() {
      if (!this.shadowRoot) observer.observe(this);
    }

    disconnectedCallback() {
      observer.unobserve(this);
    }
  },
);
