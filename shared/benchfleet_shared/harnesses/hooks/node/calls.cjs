// Calls a tinybench task's function a given number of times, and times the calls.
const { createHook } = require("node:async_hooks");
const { now } = require("./stopwatch.cjs");

const LEAST_MILLISECONDS = 1e-6;

const isPromise = (value) => typeof value?.then === "function";

/** Reads the clock only twice, since a reading takes longer than a tiny function does. */
async function timeTogether(fn, task, calls) {
  const started = now();
  for (let call = 0; call < calls; call++) {
    const result = fn.call(task);
    if (isPromise(result)) await result;
  }
  return now() - started;
}

// V8 would inline the first benchmark into the loop, and could then drop work that it sees unused.
// It inlines none once the loop has met several functions.
for (const fn of [() => 0, () => {}, () => "", () => null]) timeTogether(fn, undefined, 500);

/** The calls of one task. `hooks` has its `beforeEach` and `afterEach`, which are not timed. */
class Calls {
  #fn;
  #task;
  #hooks;
  #canRunTogether = false;
  lastResult;

  constructor(fn, task, hooks) {
    this.#fn = fn;
    this.#task = task;
    this.#hooks = hooks;
  }

  /** Returns the seconds that the calls took in all. */
  async time(calls, phase) {
    const { beforeEach, afterEach } = this.#hooks;
    const milliseconds =
      this.#canRunTogether && !beforeEach && !afterEach
        ? await timeTogether(this.#fn, this.#task, calls)
        : await this.#timeEach(this.#fn, calls, phase);
    return Math.max(milliseconds, LEAST_MILLISECONDS) / 1e3;
  }

  /** Makes at least this many calls, for at least this long, so that V8 compiles the function. */
  async warmUp(milliseconds, leastCalls) {
    const ends = now() + milliseconds;
    for (let made = 0, calls = 1; made < leastCalls || now() < ends; made += calls) {
      // The first call may start things that later ones reuse, so the second is the one to watch.
      if (made === 1) await this.#watchOneCall();
      else {
        calls = Math.ceil((made + 1) / 8);
        if (now() >= ends) calls = Math.max(Math.min(calls, leastCalls - made), 1);
        await this.time(calls, "warmup");
      }
    }
  }

  /** As tinybench does: what a call has queued runs before the next one, and is not timed. */
  async #timeEach(fn, calls, phase) {
    const { beforeEach, afterEach } = this.#hooks;
    let milliseconds = 0;
    for (let call = 0; call < calls; call++) {
      if (beforeEach) await beforeEach.call(this.#task, phase);
      const started = now();
      let result = fn.call(this.#task);
      if (isPromise(result)) result = await result;
      milliseconds += now() - started;
      this.lastResult = result;
      await afterEach?.call(this.#task, phase);
    }
    return milliseconds;
  }

  /** Calls cannot run together if one queues work and returns without waiting for it. */
  async #watchOneCall() {
    let hasQueued = false;
    const watcher = createHook({ init: () => (hasQueued = true) });
    const watched = () => {
      watcher.enable();
      try {
        const result = this.#fn.call(this.#task);
        this.#canRunTogether = isPromise(result) || !hasQueued;
        return result;
      } finally {
        watcher.disable();
      }
    };
    await this.#timeEach(watched, 1, "warmup");
  }
}

module.exports = { Calls };
