// The one notice that the server is down or slow, and the one retry for all that waits on it.

import { byId, write } from "./dom.js";

const [PATIENCE, PROBE_EVERY] = [8, 2]; // Seconds.

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

class Connection {
  /** "fine", "slow" or "down". */
  state = "fine";
  /** The source's own words for "down", and what else it does on a change of state. */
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

  /** Runs `work`, which waits on the server. */
  async during(work) {
    this.#count(1);
    return work().finally(() => this.#count(-1));
  }

  /** Within such work, awaits something that is not the server's fault. */
  async excusing(promise) {
    this.#count(-1);
    return promise.finally(() => this.#count(1));
  }

  /** Something got through. */
  heard() {
    clearTimeout(this.#timer);
    if (this.state === "slow") this.#become("fine");
    if (this.#active) this.#timer = setTimeout(() => this.state === "fine" && this.#become("slow"), PATIENCE * 1000);
  }

  /** Resolves once the server is up, to whether it was down. */
  waitIfDown() {
    return (this.#outage ??= this.#probeUntilUp().finally(() => (this.#outage = null)));
  }

  async #probeUntilUp() {
    const isUp = () =>
      fetch("healthz", { cache: "no-store", signal: AbortSignal.timeout(PATIENCE * 1000) }).then(({ ok }) => ok, () => false);
    if (await isUp()) return false;
    this.#become("down");
    do {
      await Promise.race([pause(PROBE_EVERY), new Promise((resolve) => (this.retrySignal.onabort = resolve))]);
    } while (!(await isUp()));
    this.#become("fine");
    return true;
  }

  #count(step) {
    const wasIdle = !this.#active;
    this.#active += step;
    if (wasIdle || !this.#active) this.heard();
  }

  #become(state) {
    this.state = state;
    this.onChange();
    byId("outage").hidden = state === "fine";
    write(byId("outage-text"), state === "down" ? this.downText : "The service is slow to answer. The page is still waiting, and nothing is lost.");
  }
}

export const connection = new Connection();
