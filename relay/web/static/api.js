// Sends requests to the server's API. Paths are relative, so that the page works under a URL prefix.

import { currentUser } from "./session.js";
import { zone } from "./time.js";

const REPEAT_AFTER = [300, 1000, 2000];

export class ApiError extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * @template {"GET" | "POST" | "PATCH" | "DELETE"} Method
 * @template {string} Path
 * @param {Method} method
 * @param {Path} path
 * @param {object | Blob} [body]
 * @param {Record<string, string>} [headers]
 * @returns {Promise<Api.Reply<`${Method} ${Path}`>>}
 */
export async function api(method, path, body, headers = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  // The server refuses a request from one user's page once another user has signed in, in any tab.
  const user = headers.Authorization ? null : currentUser();
  const response = await fetch(`api/${path}`, {
    method,
    headers: { ...(isJson && { "Content-Type": "application/json" }), ...(user && { "Relay-User": encodeURIComponent(user) }), ...headers },
    body: isJson ? JSON.stringify(body) : body,
  }).catch(() => {
    throw new ApiError("The server cannot be reached.", 0);
  });
  const value = await response.json().catch(() => null);
  if (response.status === 401) dispatchEvent(new CustomEvent("signed-out", { detail: response.headers.get("Relay-Sign-In") }));
  if (!response.ok) throw new ApiError(value?.error ?? `The server answered ${response.status}.`, response.status);
  return value;
}

/** Sends a message, and again if no answer comes. Its `key` keeps it from being added twice. @param {string} chat @param {{key: string} & Api.Json} message */
export async function sendMessage(chat, message) {
  const post = () => api("POST", `conversations/${chat}/messages`, { ...message, zone: zone(), wait: false });
  for (const milliseconds of REPEAT_AFTER) {
    try {
      return await post();
    } catch (error) {
      if (!(error instanceof ApiError && [0, 502, 504].includes(error.status))) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  }
  return post();
}
