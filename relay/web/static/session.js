// Whose page this is. A page shows one user for its whole life: for another, or for nobody, it loads anew.

const tabs = new BroadcastChannel(`session ${location.pathname}`);
/** Undefined until the server has said, and null on the sign-in form. @type {string | null | undefined} */
let user;

export const currentUser = () => user;

/** Makes this the page of the user who is signed in, or of nobody. @param {string | null} name */
export function setUser(name) {
  user = name;
  if (name === null) return;
  const before = sessionStorage.getItem("user");
  if (before !== null && before !== name) forget();
  sessionStorage.setItem("user", name);
  tabs.postMessage(name);
}

/** Whether this is that user's page. If not, it loads anew. @param {string} name */
export function checkUser(name) {
  if (name !== user) restart();
  return name === user;
}

/** Drafts stay, for a user whose session has only run out. `setUser` drops them if another comes. */
export function restart() {
  document.body.hidden = true;
  location.reload();
}

/** Leaves nothing of the user in any tab. */
export function leave() {
  tabs.postMessage(null);
  forget();
  restart();
}

function forget() {
  sessionStorage.clear();
  history.replaceState(null, "", location.pathname);
}

tabs.onmessage = ({ data: name }) => {
  if (user === undefined) return;
  if (name === null) forget();
  if (name === null || name !== user) restart();
};
// The browser's Back button may bring a page out of its cache, which has heard nothing meanwhile.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) restart();
});
