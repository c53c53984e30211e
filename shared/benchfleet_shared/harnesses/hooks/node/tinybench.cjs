// Makes tinybench's tasks take turns. A task that cannot is left alone, and the agent interleaves it.
const { Calls } = require("./calls.cjs");
const { nameInCurrentTest, watchTaskNames } = require("./names.cjs");
const { canAnnounce, takeTurns } = require("./protocol.cjs");

/** Returns the milliseconds for one call. With no time to fill, tinybench makes a fixed number. */
async function measure(name, calls, { time, iterations }) {
  const totalCalls = time > 0 ? undefined : iterations;
  return 1e3 * (await takeTurns(name, (count) => calls.time(count, "run"), totalCalls));
}

/** tinybench 2, up to Vitest 4: replaces the loop that both the warm-up and the run use. */
function replaceLoop(Bench, Task) {
  const nameOf = watchTaskNames(Task);
  const usualClock = new Bench().now;
  const warmedUp = new Map();
  const { loop } = Task.prototype;

  Task.prototype.loop = async function (time, iterations) {
    const name = nameOf(this);
    if (!canAnnounce(name) || this.bench.concurrency || this.bench.now !== usualClock) {
      return loop.call(this, time, iterations);
    }
    try {
      await this.opts.beforeAll?.call(this);
      const samples = [];
      // Vitest warms each task up once, and then runs it.
      if (warmedUp.has(this)) {
        samples.push(await measure(name, warmedUp.get(this), { time, iterations }));
      } else {
        warmedUp.set(this, new Calls(this.fn, this, this.opts));
        await warmedUp.get(this).warmUp(time, iterations);
      }
      await this.opts.afterAll?.call(this);
      return { samples };
    } catch (error) {
      return { error };
    }
  };
}

/** tinybench 6, whose loop is private: it gets one call that does a whole phase and states its time. */
function replaceFunctions(Bench) {
  const { add } = Bench.prototype;
  const limitsOf = new Map();

  Bench.prototype.add = function (taskName, fn, options = {}) {
    const name = nameInCurrentTest(taskName);
    if (!canAnnounce(name) || this.concurrency || !this.warmup) {
      return add.call(this, taskName, fn, options);
    }
    if (!limitsOf.has(this)) limitsOf.set(this, { ...this });
    const limits = limitsOf.get(this);
    Object.assign(this, { time: 0, iterations: 1, warmupTime: 0, warmupIterations: 1 });
    let calls;

    async function wholePhase() {
      if (!calls) {
        calls = new Calls(fn, this, options);
        return calls.warmUp(limits.warmupTime, Math.max(limits.warmupIterations, 1));
      }
      if (calls.lastResult?.overriddenDuration !== undefined) return calls.lastResult;
      return { overriddenDuration: await measure(name, calls, limits) };
    }

    const own = { async: true, beforeEach: undefined, afterEach: undefined };
    return add.call(this, taskName, wholePhase, { ...options, ...own });
  };
}

function makeTasksTakeTurns({ Bench, Task }) {
  if (Task.prototype.loop) replaceLoop(Bench, Task);
  // Other versions would time the whole phase as one call.
  else if (`${Task}`.includes("overridden")) replaceFunctions(Bench);
}

module.exports = { makeTasksTakeTurns };
