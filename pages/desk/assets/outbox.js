// Holds each act until the server has acknowledged it: across failures, refreshes and tabs.
// Every act has a storage key of its own, so two tabs never overwrite each other's.

import { Store } from "./storage.js";

const BATCH = 20;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 5000;
const outboxes = new Map();

/** An outbox outlives its desk, so it goes on sending while the rater is on another page. */
export function outboxFor(who, call) {
  const store = new Store(who, "outbox");
  if (!outboxes.has(store.prefix)) outboxes.set(store.prefix, new Outbox(store, call));
  return outboxes.get(store.prefix);
}

/** Events: "change"; "elsewhere" with an act made in another tab; "refused" with the server's reason. */
class Outbox extends EventTarget {
  pending = new Map();
  problem = null;
  /** False once an act could be kept in memory only. */
  durable = true;
  #latest = new Map();
  #clock = 0;
  #sending = false;
  #retryMs = FIRST_RETRY_MS;
  #timer;

  constructor(store, call) {
    super();
    Object.assign(this, { store, call });
    for (const name of store.names()) this.#remember(name, store.get(name));
    store.watch((name, act) => this.#heard(name, act));
    addEventListener("online", () => this.send());
    addEventListener("beforeunload", (event) => this.pending.size && !this.durable && event.preventDefault());
    this.send();
  }

  /** The stamp rises past all that this browser and the server know of, whatever the clock says. */
  add(task, fields) {
    const act = {
      ...fields,
      ticket: task.ticket,
      stamp: Math.max(Date.now(), this.#clock + 1, task.stamp + 1),
    };
    const name = `${act.stamp}/${act.ticket}`;
    if (!this.store.set(name, act)) this.durable = false;
    this.#remember(name, act);
    this.send();
    this.#tell("change");
  }

  /** Whether this browser has acted on the ticket since the server's `stamp`. */
  isAhead({ ticket, stamp }) {
    return (this.#latest.get(ticket)?.stamp ?? 0) > stamp;
  }

  /** Tickets that are finished here, though the server may not know yet. */
  unsent() {
    const tickets = [...this.pending.values()].map((act) => act.ticket);
    return tickets.filter((ticket) => this.#latest.get(ticket).action !== "reopen");
  }

  /** Resolves once all is saved, or saving has failed. */
  async settled() {
    while (this.pending.size && !this.problem) {
      await new Promise((resolve) => this.addEventListener("change", resolve, { once: true }));
    }
  }

  async send() {
    if (this.#sending || !this.pending.size) return;
    clearTimeout(this.#timer);
    this.#sending = true;
    const batch = [...this.pending].sort(([, a], [, b]) => a.stamp - b.stamp).slice(0, BATCH);
    let refusals = [];
    try {
      refusals = await this.call("save", { acts: batch.map(([, act]) => act) });
      this.problem = null;
    } catch (error) {
      this.problem = error.message;
    }
    this.#sending = false;
    if (this.problem) this.#sendLater();
    else this.#settle(batch, refusals);
    this.#tell("change");
  }

  #settle(batch, refusals) {
    for (const [name] of batch) {
      this.pending.delete(name);
      this.store.remove(name);
    }
    for (const reason of refusals.filter(Boolean)) this.#tell("refused", reason);
    this.#retryMs = FIRST_RETRY_MS;
    this.send();
  }

  #sendLater() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.send(), this.#retryMs);
    this.#retryMs = Math.min(this.#retryMs * 2, LONGEST_RETRY_MS);
  }

  #remember(name, act) {
    if (!act) return;
    this.pending.set(name, act);
    this.#clock = Math.max(this.#clock, act.stamp);
    if (!this.isAhead(act)) this.#latest.set(act.ticket, act);
  }

  #heard(name, act) {
    if (act) {
      this.#remember(name, act);
      this.#tell("elsewhere", act);
      // That tab sends it, unless it is closed first.
      this.#sendLater();
    } else this.pending.delete(name);
    this.#tell("change");
  }

  #tell(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
