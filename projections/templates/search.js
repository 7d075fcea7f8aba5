// The published site's search. PAGES is prepended to this script, and holds [URL, title, kind, passages] for each page.
// A passage is [the id of its element, its text, the names that its links lead to].
{% include "normalize.js" %}
const MAX_RESULTS = 100;
const MAX_SNIPPETS = 3; // For each result.
const CONTEXT_LENGTH = 90; // Characters before a match. Twice as many follow it.
const searchInput = document.querySelector("input");

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// The pages of names are the most informative, so they come first. Game sessions follow, latest first.
const isSession = ([, , kind]) => kind === "session";
const pages = [...PAGES.filter((page) => !isSession(page)), ...PAGES.filter(isSession).reverse()].map(
  ([href, title, kind, passages]) => ({
    href,
    title,
    kind,
    normalizedTitle: normalizeText(title),
    passages: passages.map(([anchor, text, names]) => ({
      href: anchor ? `${href}#${anchor}` : href,
      text,
      normalizedText: normalizeText(`${text} ${names}`),
    })),
  }),
);

// Return a <p> that links to `href`, with the part of `text` around the first word that contains any of `terms`.
function createSnippet({ href, text }, terms) {
  const tokens = text.split(/(\s+)/);
  const isMatch = (token) => terms.some((term) => normalizeText(token).includes(term));
  const matchOffset = tokens.slice(0, Math.max(0, tokens.findIndex(isMatch))).join("").length;
  const [start, end] = [matchOffset - CONTEXT_LENGTH, matchOffset + 2 * CONTEXT_LENGTH];
  let tokenEnd = 0;
  const context = tokens.filter((token) => (tokenEnd += token.length) >= start && tokenEnd - token.length <= end);
  const nodes = context.map((token) => (isMatch(token) ? createElement("mark", {}, token) : token));
  const link = createElement("a", { href }, start > 0 ? "…" : "", ...nodes, text.length > end ? "…" : "");
  return createElement("p", { dir: "auto" }, link);
}

// Return the normalized words of `query`, without the quotation marks and punctuation around them.
function parseTerms(query) {
  const words = normalizeText(query).split(/\s+/).filter(Boolean);
  const terms = words.map((word) => word.replace(/^\p{P}+|\p{P}+$/gu, "")).filter(Boolean);
  return terms.length ? terms : words;
}

// Return the passages of `page` that have each of `terms` which its title lacks, or else those that have any.
function findPassages(page, terms) {
  const missingTerms = terms.filter((term) => !page.normalizedTitle.includes(term));
  const hasTerm = (passage) => (term) => passage.normalizedText.includes(term);
  return page.passages.filter((passage) =>
    missingTerms.length ? missingTerms.every(hasTerm(passage)) : terms.some(hasTerm(passage)),
  );
}

// List the pages whose title and one passage together contain every search term. Title matches come first.
function renderResults() {
  const terms = parseTerms(searchInput.value);
  const results = (terms.length ? pages : [])
    .map((page) => ({
      ...page,
      isTitleMatch: terms.every((term) => page.normalizedTitle.includes(term)),
      matches: findPassages(page, terms),
    }))
    .filter((page) => page.isTitleMatch || page.matches.length)
    .sort((left, right) => right.isTitleMatch - left.isTitleMatch);
  const items = results.slice(0, MAX_RESULTS).map(({ href, title, kind, passages, matches, isTitleMatch }) => {
    const link = createElement("a", { href: isTitleMatch ? href : matches[0].href, dir: "auto" }, title);
    const snippets = (matches.length ? matches : passages).slice(0, MAX_SNIPPETS).map((item) => createSnippet(item, terms));
    const label = createElement("small", {}, ["session", "front"].includes(kind) ? "" : kind);
    return createElement("li", {}, link, label, ...snippets);
  });
  document.getElementById("results").replaceChildren(...items);
  const truncation = results.length > MAX_RESULTS ? `; here are the first ${MAX_RESULTS}` : "";
  const summary = `${results.length || "No"} ${results.length === 1 ? "page" : "pages"} found${truncation}.`;
  document.querySelector("[role=status]").textContent = terms.length ? summary : "Type a name or a few words above.";
}

searchInput.value = new URLSearchParams(location.search).get("q") ?? "";
searchInput.oninput = renderResults;
renderResults();
