// The runs of routines that are unread or wait for approval: a count on the Routines button, and marks in the list of chats.

import { api } from "./api.js";
import { $, fill, h, icon } from "./dom.js";
import { onChange } from "./stream.js";

/** @type {Api.Run[]} */ let runs = [];
let latest = 0;

/** Also marks the open chat's run as read, and has the Routines dialog draw itself again. It never fails. */
export async function refreshRuns() {
  if ($("app").hidden) return;
  const request = ++latest;
  const found = await readRuns().catch(() => runs);
  if (request !== latest) return;
  runs = found;
  const waiting = runs.filter(({ status }) => status === "paused").length;
  const count = $("run-count");
  count.textContent = runs.length ? String(runs.length) : "";
  count.title = `${runs.length - waiting} unread, ${waiting} waiting for approval`;
  count.classList.toggle("warn", waiting > 0);
  $("menu").classList.toggle("has-runs", runs.length > 0);
  for (const link of $("chats").querySelectorAll("a")) drawMark(link);
  dispatchEvent(new Event("runs-refreshed"));
}

/** Marks a link in the list of chats, if the chat is a routine's run. @param {HTMLAnchorElement} link @param {{routine: string | null}} chat */
export function markRun(link, chat) {
  if (!chat.routine) return;
  link.classList.add("run");
  const sign = h("span", { role: "img", ariaLabel: "Routine" }, icon("clock"));
  fill(link, [sign, h("div.grow.name", {}, [...link.childNodes]), h("span.badge.run-mark")]);
  drawMark(link);
}

async function readRuns() {
  const found = await api("GET", "runs");
  const seen = found.find((run) => run.unread && isOpen(run));
  if (seen && !document.hidden) {
    await api("POST", `runs/${seen.id}/read`);
    seen.unread = false;
  }
  return found.filter(({ unread, status }) => unread || status === "paused");
}

/** @param {Api.Run} run */
const isOpen = (run) => location.hash === `#${run.id}`;

/** @param {HTMLAnchorElement} link */
function drawMark(link) {
  const mark = link.querySelector(".run-mark");
  if (!mark) return;
  const status = runs.find(({ id }) => link.hash === `#${id}`)?.status;
  if (status === "paused") mark.textContent = "Approve";
  else if (status === "failed") mark.textContent = "Failed";
  else mark.textContent = status ? "New" : "";
  mark.classList.toggle("warn", status === "paused");
  mark.classList.toggle("bad", status === "failed");
}

onChange("conversations", refreshRuns);
addEventListener("hashchange", refreshRuns);
document.addEventListener("visibilitychange", refreshRuns);
