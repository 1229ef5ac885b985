// Requests to the server. They wait through an outage, a busy server or a missing key.

import { connection, pause } from "./connection.js";
import { apiKey } from "./key.js";
import { explain } from "./words.js";

const UNANSWERED = [0, 502, 503, 504];
/** How often a request is sent to a server that is up: one that says it is busy, and one that drops it. */
const [BUSY_TRIES, DROPPED_TRIES] = [30, 3];

export class RequestError extends Error {
  constructor({ status, code, detail }) {
    super(explain({ code, detail }));
    Object.assign(this, { code, detail });
    /** Whether the same request may succeed later. */
    this.retryable = status === 0 || status === 408 || status >= 500;
  }
}

/** Resolves to the finished XMLHttpRequest, whose `response` is a blob. `onProgress` gets 0 to 1. */
export async function request(method, url, { body, accept = "*/*", signal, onProgress } = {}) {
  return connection.timed(async () => {
    for (let tries = 1; ; ) {
      signal?.throwIfAborted();
      const [key, retry] = [apiKey.value, connection.retrySignal];
      const headers = { Accept: accept, ...(key && { "X-API-Key": key }) };
      const exchange = await send(method, url, body, headers, AbortSignal.any([retry, signal ?? retry]), (share) => {
        if (tries === 1) connection.noteProgress();
        onProgress?.(share);
      });
      const { status } = exchange;
      if (status === 200) {
        connection.noteProgress();
        return exchange;
      }
      if (status === 401) {
        await connection.untimed(apiKey.replace(key));
      } else if (!UNANSWERED.includes(status)) {
        throw await problemIn(exchange);
      } else if (!signal?.aborted && !retry.aborted) {
        if (body instanceof File) await requireReadable(body);
        if (await connection.waitIfDown()) continue;
        if (++tries > (status === 503 ? BUSY_TRIES : DROPPED_TRIES)) throw await problemIn(exchange);
        await pause(Number(exchange.getResponseHeader("Retry-After")) || 1);
      }
    }
  });
}

export async function requestJson(...details) {
  return JSON.parse(await (await request(...details)).response.text());
}

/** Unlike `fetch`, XMLHttpRequest reports an upload's progress. */
function send(method, url, body, headers, signal, onProgress) {
  const exchange = new XMLHttpRequest();
  exchange.open(method, url);
  exchange.responseType = "blob";
  for (const [name, value] of Object.entries(headers)) exchange.setRequestHeader(name, value);
  exchange.upload.onprogress = ({ loaded, total }) => onProgress(total && loaded / total / 2);
  exchange.onprogress = ({ loaded, total }) => onProgress(0.5 + (total && loaded / total / 2));
  signal.onabort = () => exchange.abort();
  return new Promise((resolve) => {
    exchange.onloadend = () => {
      signal.onabort = null;
      resolve(exchange);
    };
    exchange.send(body);
  });
}

/** A browser reports a deleted file as a network error, so the file is checked separately. */
export async function requireReadable(file) {
  await file.slice(0, 1).arrayBuffer().catch(() => Promise.reject(new RequestError({ code: "unreadable" })));
}

async function problemIn({ status, response }) {
  const body = await new Response(response).json().catch(() => ({}));
  return new RequestError({ code: body.code ?? (status === 413 ? "too_many_bytes" : null), detail: body.detail, status });
}
