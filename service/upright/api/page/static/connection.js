// Tracks whether the server is down or slow. All requests share one notice and one retry button.

import { byId, setText } from "./dom.js";

const [SLOW_AFTER_SECONDS, PROBE_EVERY_SECONDS] = [8, 2];

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

class Connection {
  /** "fine", "slow" or "down". */
  state = "fine";
  /** A source may replace this text, and `onChange`. */
  downText = "The service is not answering. Your photos and choices are still here, and the page will carry on when it is back.";
  onChange = () => {};
  #retry = new AbortController();
  #outage = null;
  #active = 0;
  #timer = 0;

  constructor() {
    byId("retry").onclick = () => {
      this.#retry.abort();
      this.#retry = new AbortController();
    };
  }

  /** Aborted when the user asks for everything to be sent again. */
  get retrySignal() {
    return this.#retry.signal;
  }

  /** Runs `work`, which waits for the server, and reports a slow server if it makes no progress. */
  async timed(work) {
    this.#count(1);
    return work().finally(() => this.#count(-1));
  }

  /** Inside `timed`, awaits something other than the server, such as the user. */
  async untimed(promise) {
    this.#count(-1);
    return promise.finally(() => this.#count(1));
  }

  noteProgress() {
    clearTimeout(this.#timer);
    if (this.state === "slow") this.#setState("fine");
    if (this.#active) this.#timer = setTimeout(() => this.state === "fine" && this.#setState("slow"), SLOW_AFTER_SECONDS * 1000);
  }

  /** Resolves once the server is up, to whether it was down. */
  waitIfDown() {
    return (this.#outage ??= this.#probeUntilUp().finally(() => (this.#outage = null)));
  }

  async #probeUntilUp() {
    const isUp = () =>
      fetch("healthz", { cache: "no-store", signal: AbortSignal.timeout(SLOW_AFTER_SECONDS * 1000) }).then(({ ok }) => ok, () => false);
    if (await isUp()) return false;
    this.#setState("down");
    do {
      await Promise.race([pause(PROBE_EVERY_SECONDS), new Promise((resolve) => (this.retrySignal.onabort = resolve))]);
    } while (!(await isUp()));
    this.#setState("fine");
    return true;
  }

  #count(step) {
    const wasIdle = !this.#active;
    this.#active += step;
    if (wasIdle || !this.#active) this.noteProgress();
  }

  #setState(state) {
    this.state = state;
    this.onChange();
    byId("outage").hidden = state === "fine";
    setText(byId("outage-text"), state === "down" ? this.downText : "The service is slow to answer. The page is still waiting, and nothing is lost.");
  }
}

export const connection = new Connection();
