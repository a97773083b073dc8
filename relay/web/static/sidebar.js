// The list of conversations, and the dialogs that rename, export and delete one.

import { api } from "./api.js";
import { markRun } from "./runs.js";
import { $, button, confirmThen, dialog, fill, guarded, h } from "./dom.js";
import { firstResults, withMarks } from "./hits.js";

const PAGE = 50;
let shown = PAGE;
let searched = "";
let latest = 0;

/** @param {string | undefined} currentId */
export async function showChats(currentId) {
  const words = $("search").value;
  const request = ++latest;
  if (words !== searched) [searched, shown] = [words, PAGE];
  const found = await firstResults(shown + 1, (range) => api("GET", `conversations?${range}&q=${encodeURIComponent(words)}`));
  if (request !== latest) return;
  const chats = found.slice(0, shown);
  const focused = document.activeElement?.closest("#chats a")?.getAttribute("href");
  const items = chats.flatMap((chat, index) => {
    const group = period(chat.updated);
    const link = h("a.row", { href: `#${chat.id}`, title: chat.title }, chat.match ? hit(chat.match) : chat.title || "Untitled");
    if (chat.id === currentId) link.ariaCurrent = "page";
    markRun(link, chat);
    return [(index === 0 || group !== period(chats[index - 1].updated)) && h("li.group", {}, group), h("li", {}, link)];
  });
  const more = async () => {
    shown += PAGE;
    await showChats(currentId);
    $("chats").querySelectorAll("a")[chats.length]?.focus();
  };
  fill($("chats"), [
    ...items,
    chats.length === 0 && h("li.group", {}, words ? "No chat has those words" : "No chats yet"),
    found.length > shown && h("li", {}, button("Show older", more, ".row")),
  ]);
  if (focused) [...$("chats").querySelectorAll("a")].find((link) => link.hash === focused)?.focus();
}

/** @param {Api.ChatMatch} match */
const hit = ({ title, excerpt }) => [
  h("div.hit", {}, title.length > 0 ? withMarks(title) : "Untitled"),
  excerpt.length > 0 && h("div.hit.muted.small", {}, withMarks(excerpt)),
];

/** @param {number} seconds */
function period(seconds) {
  const days = Math.ceil((new Date().setHours(0, 0, 0, 0) - seconds * 1000) / 86_400_000);
  if (days <= 0) return "Today";
  if (days === 1) return "Yesterday";
  return days <= 7 ? "Past week" : "Earlier";
}

/** @param {Chat} chat @param {() => unknown} then */
export function rename(chat, then) {
  const input = h("input", { value: chat.title, required: true, maxLength: 200 });
  const onsubmit = guarded(async () => {
    await api("PATCH", `conversations/${chat.id}`, { title: input.value });
    chat.title = input.value;
    box.close();
    await then();
  });
  const form = h("form", { onsubmit }, h("label", {}, "Title", input), h("div.buttons", {}, h("button.primary", {}, "Save")));
  const box = dialog("Rename chat", [form], ".small");
  input.focus();
  input.select();
}

/** @param {Chat} chat */
export function offerExport(chat) {
  /** @param {"md" | "json"} format @param {string} label */
  const link = (format, label) => h("a.button", { href: `api/conversations/${chat.id}/export?format=${format}`, download: "" }, label);
  const about = h("p", {}, "Markdown is for reading. JSON has every request, result and approval.");
  dialog("Export chat", [about, h("div.buttons", {}, link("md", "Markdown"), link("json", "JSON"))], ".small");
}

/** @param {Chat} chat @param {(chat: Chat) => unknown} then */
export function remove(chat, then) {
  confirmThen("Delete this chat?", "Its messages and files will be gone for good.", "Delete", async () => {
    await api("DELETE", `conversations/${chat.id}`);
    await then(chat);
  });
}
