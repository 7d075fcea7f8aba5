// Fetches the HTML recap and replaces this document with it, since a plain link cannot send the Authorization header.

import { sendRequest } from "./api.js";

const query = new URLSearchParams(location.search);
query.set("format", "html"); // In any other format, users' text is not escaped as HTML.

try {
  const { parts } = JSON.parse(await sendRequest(`recap?${query}`));
  document.write(parts[0]);
  document.close();
} catch (error) {
  document.getElementById("notice").textContent = error.message;
}
