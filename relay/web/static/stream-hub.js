// Holds the one event stream of a browser, and hands each tab its part.

const LONGEST_WAIT = 5000;

export class Hub {
  /** Each tab, with the conversation that it follows. @type {Map<MessagePort, Stream.Following | null>} */
  #tabs = new Map();
  /** @type {EventSource | undefined} */ #source;
  #timer = 0;
  #failures = 0;

  /** @param {MessagePort} port */
  add(port) {
    port.onmessage = (/** @type {MessageEvent<Stream.Wish>} */ { data }) => {
      if (data === "leave") this.#tabs.delete(port);
      else this.#tabs.set(port, data);
      // A new stream also has the newest cookie, so every tab learns who is signed in now.
      this.#openIn(0);
    };
  }

  /** @param {number} milliseconds */
  #openIn(milliseconds) {
    this.#source?.close();
    clearTimeout(this.#timer);
    if (this.#tabs.size > 0) this.#timer = setTimeout(() => this.#open(), milliseconds);
  }

  #open() {
    const followers = [...this.#tabs].flatMap(([port, following]) => (following ? [{ port, following }] : []));
    const query = new URLSearchParams(followers.map(({ following }) => ["conversation", `${following.id}@${following.cursor}`]));
    const source = new EventSource(new URL(`../api/events?${query}`, import.meta.url));
    this.#source = source;
    source.addEventListener("changed", (event) => {
      this.#failures = 0;
      this.#tellAll({ kind: "changed", ...JSON.parse(event.data) });
    });
    source.addEventListener("conversation", (event) => {
      const { index, cursor, events } = JSON.parse(event.data);
      const { port, following } = followers[index];
      port.postMessage({ kind: "conversation", token: following.token, cursor, events });
      following.cursor = cursor;
    });
    // The browser would try again by itself, but with the cursors that the stream began with.
    source.onerror = () => {
      this.#tellAll({ kind: "lost", isRefused: source.readyState === EventSource.CLOSED });
      this.#openIn(Math.min(250 * 2 ** this.#failures++, LONGEST_WAIT));
    };
  }

  /** @param {Stream.News} news */
  #tellAll(news) {
    for (const port of this.#tabs.keys()) port.postMessage(news);
  }
}
