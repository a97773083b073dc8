// Sends requests to the server's API. Paths are relative, so that the page works under a URL prefix.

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
  const response = await fetch(`api/${path}`, {
    method,
    headers: isJson ? { "Content-Type": "application/json", ...headers } : headers,
    body: isJson ? JSON.stringify(body) : body,
  }).catch(() => {
    throw new ApiError("The server cannot be reached.", 0);
  });
  const value = await response.json().catch(() => null);
  if (response.status === 401) dispatchEvent(new CustomEvent("signed-out", { detail: response.headers.get("Relay-Sign-In") }));
  if (!response.ok) throw new ApiError(value?.error ?? `The server answered ${response.status}.`, response.status);
  return value;
}
