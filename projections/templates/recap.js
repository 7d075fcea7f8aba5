// The recap's replay and log search. The page loads with the final sheets, and each entry has a list of text edits
// that are applied to move forwards and inverted to move backwards.
const VISIBLE_ENTRY_COUNT = 12; // The whole log can have 100,000.
const PLAYBACK_INTERVAL_MS = 1200;
const FADE_HEIGHT_PX = 16; // Of the mask at the top of the recent entries.

const replay = document.getElementById("replay");
const slider = replay.querySelector("input");
const playButton = document.getElementById("play");
const sessionSelect = replay.querySelector("select");
const recentEntries = document.getElementById("recent-entries");
const searchInput = document.querySelector("#full-log input");
const entries = [...document.getElementById("log").children];
const cards = [...replay.querySelectorAll(".card")];
const sheetData = JSON.parse(document.getElementById("sheets").textContent);
const cellsByCard = sheetData.cards.map((cells) => new Map(cells));
let position = entries.length; // How many entries the cards reflect.
let playbackTimer = null;
let normalizedEntries = null;

// Return the edits of the entry at `entryPosition`, each as the arguments of applyEdit.
const getEdits = (entryPosition) => sheetData.edits[entryPosition] ?? [];

// In the cell `label` of a card, replace `oldText` with `newText`. `offset` counts code points.
function applyEdit(cardIndex, label, offset, oldText, newText) {
  const characters = [...(cellsByCard[cardIndex].get(label) ?? "")];
  characters.splice(offset, [...oldText].length, newText);
  cellsByCard[cardIndex].set(label, characters.join(""));
}

function renderCard(card, cardIndex) {
  const cells = cellsByCard[cardIndex];
  const changedLabels = getEdits(position).filter(([index]) => index === cardIndex).map(([, label]) => label);
  const fillCell = (element, label) => {
    element.textContent = cells.get(label);
    element.classList.toggle("changed", changedLabels.includes(label));
    return element;
  };
  card.hidden = !cells.get("name");
  fillCell(card.querySelector("h3"), "name");
  fillCell(card.querySelector(".tags"), "tags");
  const rows = [...cells].filter(([label, text]) => text && label !== "name" && label !== "tags");
  card.querySelector("dl").replaceChildren(
    ...rows.flatMap(([label]) => [
      Object.assign(document.createElement("dt"), { textContent: label }),
      fillCell(document.createElement("dd"), label),
    ]),
  );
}

function renderRecentEntries() {
  const start = Math.max(0, position - VISIBLE_ENTRY_COUNT);
  const copies = entries.slice(start, position).map((entry) => entry.cloneNode(true));
  for (const copy of copies) copy.hidden = false;
  recentEntries.replaceChildren(...copies);
  copies.at(-1)?.querySelector(".passage").classList.add("current");
  recentEntries.scrollTop = position ? copies.at(-1).offsetTop - FADE_HEIGHT_PX : 0;
}

// Show the sheets and the game time as they were after `requestedPosition` entries, clamped to the log's length.
function setPosition(requestedPosition) {
  const target = Math.max(0, Math.min(entries.length, requestedPosition));
  for (; position > target; position--) {
    for (const [cardIndex, label, offset, oldText, newText] of [...getEdits(position)].reverse()) {
      applyEdit(cardIndex, label, offset, newText, oldText);
    }
  }
  for (; position < target; position++) for (const edit of getEdits(position + 1)) applyEdit(...edit);
  renderRecentEntries();
  cards.forEach(renderCard);
  slider.value = position;
  const currentEntry = entries[position - 1];
  const { session, after: timeAfter } = (currentEntry ?? entries[0])?.dataset ?? {};
  sessionSelect.value = session;
  const sessionLabel = +session ? `Session ${session}` : "Prologue";
  const labels = currentEntry ? [sessionLabel, `after ${position} of ${entries.length}`, timeAfter] : ["At the start"];
  replay.querySelector("output").textContent = labels.filter(Boolean).join(" · ");
}

function pausePlayback() {
  clearInterval(playbackTimer);
  playbackTimer = null;
  playButton.textContent = "Play";
}

// Pause the playback, and show `requestedPosition`.
function seekToPosition(requestedPosition) {
  pausePlayback();
  setPosition(requestedPosition);
}

function togglePlayback() {
  if (playbackTimer) return pausePlayback();
  setPosition(position < entries.length ? position + 1 : 1);
  playButton.textContent = "Pause";
  const advancePlayback = () => (position < entries.length ? setPosition(position + 1) : pausePlayback());
  playbackTimer = setInterval(advancePlayback, PLAYBACK_INTERVAL_MS);
}

// Hide the entries of the full log that lack any of the search terms.
function filterLog() {
  const terms = normalizeText(searchInput.value).split(/\s+/);
  normalizedEntries ??= entries.map((entry) => normalizeText(entry.textContent));
  entries.forEach((entry, index) => (entry.hidden = !terms.every((term) => normalizedEntries[index].includes(term))));
}

playButton.onclick = togglePlayback;
searchInput.oninput = filterLog;
slider.oninput = () => seekToPosition(slider.valueAsNumber);
document.getElementById("back").onclick = () => seekToPosition(position - 1);
document.getElementById("forward").onclick = () => seekToPosition(position + 1);
sessionSelect.onchange = () => seekToPosition(entries.findIndex(({ dataset }) => dataset.session === sessionSelect.value) + 1);
const longContents = document.querySelector("#contents ol:has(li:nth-child(9))");
longContents?.addEventListener("click", () => (longContents.parentElement.open = false));
addEventListener("beforeprint", () => seekToPosition(entries.length));

replay.classList.add("interactive");
for (const element of [replay.querySelector(".controls"), recentEntries, searchInput]) element.hidden = false;
setPosition(position);
