// Browser storage: the token of this tab, the remembered tokens, and the state that belongs to a token.
//
// A link carries its token in the URL fragment, which is never sent to a server. A player's token stays there, so that
// a bookmark or a home screen icon needs no storage, which Safari clears after seven days. The GM's is removed at
// once, since screens get shared. `#link=N` replaces it, where N is an index into the remembered tokens.

const AUTH_FRAGMENT = /^#(token|link)=(.*)/;
const CAMPAIGN_PATH = new URL(".", location).pathname.slice(1); // Several campaigns can share an origin.
const TAB_TOKEN_KEY = `token${CAMPAIGN_PATH}`;
const LAST_LINK_KEY = `link${CAMPAIGN_PATH}`;

// Return `get` and `set` for the storage `window[name]`. A value that the storage refuses, because it is blocked or
// full, is kept in memory.
function openStorage(name) {
  const unsavedValues = new Map();
  return {
    get(key) {
      try {
        return unsavedValues.get(key) ?? window[name].getItem(key);
      } catch {
        return null;
      }
    },
    set(key, value) {
      try {
        window[name].setItem(key, value);
        unsavedValues.delete(key);
      } catch {
        unsavedValues.set(key, value);
      }
    },
  };
}

const deviceStorage = openStorage("localStorage");
const tabStorage = openStorage("sessionStorage");
const readJson = (storage, key, fallback) => JSON.parse(storage.get(key)) ?? fallback;
const getRememberedTokens = () => readJson(deviceStorage, "links", []);
let isTokenInAddress = false;

// Return the token that the URL names, otherwise this tab's, otherwise the last used of the remembered ones.
function resolveToken() {
  const [, name, value] = location.hash.match(AUTH_FRAGMENT) ?? [];
  if (name === "token") return value.replace(/[^!-~]/g, "");
  if (name === "link") return getRememberedTokens()[value] ?? history.state?.token ?? "";
  const tabToken = tabStorage.get(TAB_TOKEN_KEY) ?? history.state?.token;
  return tabToken || getRememberedTokens()[deviceStorage.get(LAST_LINK_KEY)] || "";
}

// Return the index of `token` among the remembered tokens, or -1.
export const getTokenIndex = () => getRememberedTokens().indexOf(token);

// Save `token` for this tab, and update the address bar. The history entry survives a reload if storage is blocked.
function saveTabToken() {
  if (token) tabStorage.set(TAB_TOKEN_KEY, token);
  if (location.hash && !AUTH_FRAGMENT.test(location.hash)) return;
  const fragment = isTokenInAddress ? `#token=${token}` : getTokenIndex() < 0 ? "" : `#link=${getTokenIndex()}`;
  history.replaceState({ ...history.state, token }, "", location.pathname + location.search + fragment);
}

// Put `token` in the address bar, and keep it there.
export function showTokenInAddress() {
  isTokenInAddress = true;
  saveTabToken();
}

// Remember `token` for bookmarks and new tabs, or forget it. A slot is never reused, since bookmarks refer to it.
export function setTokenRemembered(isRemembered) {
  const tokens = getRememberedTokens().map((other) => (other === token && !isRemembered ? null : other));
  if (isRemembered && !tokens.includes(token)) tokens.push(token);
  deviceStorage.set("links", JSON.stringify(tokens));
  if (isRemembered) deviceStorage.set(LAST_LINK_KEY, getTokenIndex());
  saveTabToken();
}

// Use `newToken` in place of a revoked `token`, keeping its bookmarks and its tab state.
export function replaceToken(newToken) {
  const state = getTabState();
  const tokens = getRememberedTokens().map((other) => (other === token ? newToken : other));
  deviceStorage.set("links", JSON.stringify(tokens));
  tabStorage.set(`state ${token}`, null);
  token = newToken;
  updateTabState(state);
  saveTabToken();
  dispatchEvent(new Event("tokenchange"));
}

// Return the drafts and the command history of `token`. They may hold secrets, so they end with the tab.
export const getTabState = () => readJson(tabStorage, `state ${token}`, { drafts: {}, history: [] });

export function updateTabState(changes) {
  tabStorage.set(`state ${token}`, JSON.stringify({ ...getTabState(), ...changes }));
}

const getPreferencesKey = () => `page${CAMPAIGN_PATH} ${getTokenIndex()}`;

// Return the selected sheet and the dismissed notices of `token`.
export const getPreferences = () => readJson(deviceStorage, getPreferencesKey(), { dismissed: [] });

export function updatePreferences(changes) {
  deviceStorage.set(getPreferencesKey(), JSON.stringify({ ...getPreferences(), ...changes }));
}

export const isTokenFromLink = location.hash.startsWith("#token=");
export let token = resolveToken();
saveTabToken();
addEventListener("hashchange", () => (resolveToken() === token ? saveTabToken() : location.reload()));
