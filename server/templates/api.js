// HTTP requests to the server.

import { token } from "./storage.js";

const DEFAULT_TIMEOUT_MS = 20_000;
const PAGE_URL = new URL(".", location).href; // Behind a proxy, the server cannot determine it.
export const IS_SERVER_COMPUTER = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(location.hostname);

const getMessage = (name) => document.getElementById("notice").dataset[name];

export class RequestError extends Error {
  // `status` is the HTTP status, or 0 if no response arrived.
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// Request `api/${path}`, by POST if there is a `body`. Return the response text, or throw a RequestError.
export async function sendRequest(path, body, timeoutMs = DEFAULT_TIMEOUT_MS) {
  let response, text;
  try {
    response = await fetch(`api/${path}`, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json", "Page-Address": PAGE_URL },
      cache: "no-store", // Otherwise the browser queues a request behind an identical one that has stalled.
      signal: AbortSignal.timeout(timeoutMs),
    });
    text = await response.text();
    if (!response.ok) text = JSON.parse(text).error;
  } catch {
    throw new RequestError(0, getMessage("noResponse"));
  }
  if (!response.ok) throw new RequestError(response.status, token ? text : getMessage("noLink"));
  return text;
}

// As sendRequest, but for files: there is no timeout, and `onProgress` receives the fraction of `body` that has been
// sent, which `fetch` cannot report. Return the finished XMLHttpRequest, whose response is a Blob.
export async function sendTransfer(path, { body, onProgress, signal } = {}) {
  const request = new XMLHttpRequest();
  request.open(body ? "POST" : "GET", `api/${path}`);
  request.setRequestHeader("Authorization", `Bearer ${token}`);
  request.responseType = "blob";
  if (onProgress) request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
  signal?.addEventListener("abort", () => request.abort());
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(body);
  });
  if (request.status === 200) return request;
  const { error } = await new Response(request.response).json().catch(() => ({})); // A proxy's error is not JSON.
  throw new RequestError(request.status, error ?? getMessage("noResponse"));
}

// As sendRequest, but return `{ html }` on success and `{ error }` on failure.
export const requestHtml = (...parameters) =>
  sendRequest(...parameters).then(
    (html) => ({ html }),
    (error) => ({ error }),
  );

// Group the [name, value] pairs of `entries` into lists of values by name.
export function groupFields(entries) {
  const fields = {};
  for (const [name, value] of entries) (fields[name] ??= []).push(value);
  return fields;
}
