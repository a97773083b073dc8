// Asks before a plugin or an assistant is removed, and says what goes with it.

import { api } from "./api.js";
import { confirmThen } from "./dom.js";

/** @param {string} name @param {() => unknown} then */
export async function confirmRemoval(name, then) {
  const { count } = await api("GET", `plugins/${name}/chats`);
  const chats = count === 1 ? "1 chat uses this assistant. It" : `${count} chats use this assistant. They`;
  const text = count ? `${chats} will go on with Relay and all its plugins instead.` : "Its settings, secrets and permissions go too.";
  confirmThen(`Remove ${name}?`, text, "Remove", () => api("DELETE", `plugins/${name}?free_chats=true`).then(then));
}
