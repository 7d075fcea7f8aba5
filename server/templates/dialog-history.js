// Keeps one entry in the browser's history for each level of the dialog, so that Back closes a level, not the page.

let expectedDepth = 0;
let isTraversing = false; // `history.go` is asynchronous, and no entry may be added until it has finished.

const getDepth = () => history.state?.depth ?? 0;

// Add or leave history entries until `depth` of them belong to the dialog.
export function setHistoryDepth(depth) {
  expectedDepth = depth;
  if (isTraversing) return;
  isTraversing = getDepth() > depth;
  if (isTraversing) history.go(depth - getDepth());
  for (let level = getDepth() + 1; level <= depth; level++) history.pushState({ ...history.state, depth: level }, "");
}

// Dispatch "historyback", with the new depth, if the user went back.
addEventListener("popstate", () => {
  const isUserBack = !isTraversing && getDepth() < expectedDepth;
  isTraversing = false;
  if (isUserBack) dispatchEvent(new CustomEvent("historyback", { detail: getDepth() }));
  else setHistoryDepth(expectedDepth);
});

history.replaceState({ ...history.state, depth: 0 }, ""); // A reload closes the dialog.
