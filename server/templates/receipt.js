// Relates the receipt to the log, whose rows have the same `data-outcome` as their receipts.

const receipt = document.getElementById("receipt");
const log = document.getElementById("log");
let previousOutcomes = [];

const countOccurrences = (items, item) => items.filter((other) => other === item).length;

// Remove the receipt once its entry is undone or changed. Two entries can have the same outcome, so they are counted.
document.addEventListener("patched", ({ detail: fragments }) => {
  if (!fragments.some(({ dataset }) => dataset.for === "log")) return;
  const outcomes = [...log.querySelectorAll("[data-outcome]")].map(({ dataset }) => dataset.outcome);
  const outcome = receipt.querySelector("[data-outcome]")?.dataset.outcome;
  const minimumCount = Math.max(1, countOccurrences(previousOutcomes, outcome));
  if (outcome && countOccurrences(outcomes, outcome) < minimumCount) receipt.replaceChildren();
  previousOutcomes = outcomes;
});

// A reader who has scrolled into the log returns to its start to see their own new entry.
addEventListener("submitted", ({ detail: { hasReceipt } }) => {
  const isNewEntry = hasReceipt && receipt.querySelector("[data-new-entry]");
  if (isNewEntry && log.getBoundingClientRect().top < 0) log.scrollIntoView();
});
