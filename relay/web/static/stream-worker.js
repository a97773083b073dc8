// Runs once for all of a browser's tabs, and for as long as any of them is open.

import { Hub } from "./stream-hub.js";

const hub = new Hub();
addEventListener("connect", (event) => hub.add(/** @type {MessageEvent} */ (event).ports[0]));
