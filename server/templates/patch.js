// Applies server-rendered HTML to the DOM. Existing elements are reused, which preserves the focus, the text being
// typed and the scroll position.

const HIGHLIGHT_KEYFRAMES = [{ background: "var(--highlight)" }, { background: "var(--highlight)" }, {}];
const HIGHLIGHT_DURATION_MS = 6_000;

const getNodeKey = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
const getViewportTop = (element) => element.getBoundingClientRect().top;

// Make the children of `parent` equal to those of `source`, reusing the nodes whose keys match.
function patchChildren(parent, source) {
  const unusedByKey = new Map();
  for (const node of parent.childNodes) {
    unusedByKey.set(getNodeKey(node), [...(unusedByKey.get(getNodeKey(node)) ?? []), node]);
  }
  const children = [...source.childNodes].map((node) => patchNode(unusedByKey.get(getNodeKey(node))?.shift(), node));
  for (const node of [...unusedByKey.values()].flat()) node.remove();
  let cursor = parent.firstChild;
  for (const node of children) {
    if (node === cursor) cursor = cursor.nextSibling;
    else parent.insertBefore(node, cursor);
  }
}

// Make `node` equal to `source` and return it. If there is no `node`, return `source`. An element that has
// `data-preserve` changes only by a fragment of its own.
function patchNode(node, source) {
  if (!node || node.isEqualNode(source) || node.hasAttribute?.("data-preserve")) return node ?? source;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.data = source.data;
    return node;
  }
  for (const name of new Set([...node.getAttributeNames(), ...source.getAttributeNames()])) {
    // The reader controls <details>, except while a draft loads: its options must then be visible.
    if (name === "open" && !node.closest("[inert]")) continue;
    if (node.getAttribute(name) === source.getAttribute(name)) continue;
    if (source.hasAttribute(name)) node.setAttribute(name, source.getAttribute(name));
    else node.removeAttribute(name);
  }
  if (node.matches(".value") && node.textContent !== source.textContent) {
    node.animate(HIGHLIGHT_KEYFRAMES, HIGHLIGHT_DURATION_MS);
  }
  patchChildren(node, source);
  return node;
}

// Return [element, viewport offset] for the elements that should not move, in order of preference. There are none
// while the start of the log is in view, so that new entries appear there.
function getScrollAnchors() {
  const [log, sheets] = ["log", "sheets"].map((id) => document.getElementById(id));
  if (getViewportTop(log) >= 0) return getViewportTop(sheets) < 0 ? [[sheets, getViewportTop(sheets)]] : [];
  const anchors = [...log.querySelectorAll(".entry")].map((entry) => [entry, getViewportTop(entry)]);
  return anchors.filter(([, top]) => top >= 0);
}

// Patch the content of each <template data-for="ID"> in `html` into the element with that id. Return the ids.
export function applyFragments(html) {
  const fragments = [...new DOMParser().parseFromString(html, "text/html").querySelectorAll("template[data-for]")];
  const anchors = getScrollAnchors();
  const focusedElement = document.activeElement;
  for (const { dataset, content } of fragments) {
    const target = document.getElementById(dataset.for);
    if (target) patchChildren(target, content);
  }
  document.dispatchEvent(new CustomEvent("patched", { detail: fragments }));
  if (focusedElement !== document.activeElement && focusedElement.isConnected) {
    focusedElement.focus({ preventScroll: true });
  }
  const [anchor, previousTop] = anchors.find(([element]) => element.isConnected) ?? [];
  if (anchor) scrollBy(0, getViewportTop(anchor) - previousTop);
  return fragments.map(({ dataset }) => dataset.for);
}
