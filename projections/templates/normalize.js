// ASCII replacements for the letters that Unicode normalization does not decompose, such as ø.
const ASCII_REPLACEMENTS = {{ ascii_replacements | tojson }};

// Return `text` in lower case and without diacritics, for searching.
function normalizeText(text) {
  const caseFolded = text.normalize("NFKD").replace(/\p{M}/gu, "").toUpperCase().toLowerCase();
  return caseFolded.replace(/[^ -~]/g, (character) => ASCII_REPLACEMENTS[character] ?? character);
}
