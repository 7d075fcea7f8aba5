// Unsent form contents, which survive closing the dialog and reloading the page.

import { groupFields } from "./api.js";
import { getTabState, updateTabState } from "./storage.js";

export const getDraft = (key) => getTabState().drafts[key];

// Store `draft` under `key`. An undefined draft deletes it.
export const setDraft = (key, draft) => updateTabState({ drafts: { ...getTabState().drafts, [key]: draft } });

// Return the fields of `form` that a draft keeps. Dice and previews are valid for one attempt only.
export function getDraftFields(form) {
  const excludedNames = [...form.querySelectorAll(".dice input, [name=_preview]")].map((input) => input.name);
  return groupFields([...new FormData(form)].filter(([name]) => !excludedNames.includes(name)));
}
