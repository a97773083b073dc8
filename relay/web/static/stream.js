// A tab's side of the event stream: notices of what has changed, and the conversation that it follows.
// All tabs share one stream, as a browser opens only six connections to a server.

import { api } from "./api.js";
import { checkUser } from "./session.js";
import { Hub } from "./stream-hub.js";

/**
 * @typedef {object} Follower
 * @property {string} id Of the conversation.
 * @property {(event: Api.Event) => void} onEvent
 * @property {(isConnected: boolean) => void} onConnection
 */

const notices = new EventTarget();
/** @type {Record<string, string>} */ let stamps = {};
/** @type {MessagePort | undefined} */ let port;
/** @type {Follower | null} */ let follower = null;
let cursor = "";
/** Tells the answers to the latest wish from those that were already on their way. */
let token = 0;
let isShared = false;
let isConnected = true;

/**
 * Calls `action` after each change to the topic, whoever made it. Several changes may give one call.
 * @param {Api.Topic} topic
 * @param {() => unknown} action It reads the server again. If that fails, the page stays as it is.
 * @param {HTMLDialogElement} [box] The calls end when this dialog closes.
 */
export function onChange(topic, action, box) {
  const listener = () => Promise.resolve(action()).catch(() => {});
  notices.addEventListener(topic, listener);
  box?.addEventListener("close", () => notices.removeEventListener(topic, listener));
}

/** Follows a conversation from its start, in place of the one before. @param {Follower | null} next */
export function follow(next) {
  follower = next;
  cursor = "";
  if (!isConnected) next?.onConnection(false);
  wish();
}

export function startStream() {
  try {
    const worker = new SharedWorker(workerAddress(), { type: "module" });
    worker.onerror = useOwnHub;
    isShared = true;
    use(worker.port);
  } catch {
    useOwnHub();
  }
  document.addEventListener("visibilitychange", wish);
  addEventListener("pagehide", () => port?.postMessage("leave"));
}

/** The page's security policy takes a script's address only from a Trusted Types policy. */
function workerAddress() {
  const address = new URL("stream-worker.js", import.meta.url).href;
  return window.trustedTypes?.createPolicy("stream", { createScriptURL: () => address }).createScriptURL("") ?? address;
}

/** For a browser without shared workers, as on some phones. */
function useOwnHub() {
  const { port1, port2 } = new MessageChannel();
  new Hub().add(port1);
  isShared = false;
  use(port2);
}

/** @param {MessagePort} next */
function use(next) {
  port = next;
  port.onmessage = ({ data }) => hear(data);
  wish();
}

/** A hidden tab follows no conversation and holds no connection of its own. It catches up when it is shown. */
function wish() {
  token++;
  if (document.hidden) port?.postMessage(isShared ? null : "leave");
  else port?.postMessage(follower && { id: follower.id, cursor, token });
}

/** @param {Stream.News} news */
function hear(news) {
  if (news.kind === "conversation") {
    if (news.token !== token) return;
    cursor = news.cursor;
    for (const event of news.events) follower?.onEvent(event);
  } else if (news.kind === "changed") {
    if (!checkUser(news.user)) return;
    setConnected(true);
    const before = stamps;
    stamps = news.stamps;
    for (const topic in stamps) if (stamps[topic] !== before[topic]) notices.dispatchEvent(new Event(topic));
  } else {
    setConnected(false);
    // What was being read when the server went away has to be read again.
    stamps = {};
    // A stream does not tell why it was refused. A request does, if the session has ended.
    if (news.isRefused) api("GET", "session").catch(() => {});
  }
}

/** @param {boolean} now */
function setConnected(now) {
  if (now !== isConnected) follower?.onConnection(now);
  isConnected = now;
}
