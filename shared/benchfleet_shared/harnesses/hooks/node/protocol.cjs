// The program's end of the lockstep protocol, which docs/lockstep.md describes.
const { closeSync, openSync, readSync, writeSync } = require("node:fs");
const { timeOnCore } = require("./stopwatch.cjs");

const FOLDER = process.env.BENCH_LOCKSTEP;

/** Whether a line of the protocol can hold the name. */
function canAnnounce(name) {
  return Boolean(name) && !name.includes("\n") && Buffer.byteLength(name) < 4000;
}

/**
 * Runs the slices that the agent asks for, and returns its seconds for one call.
 * `run(calls)` is one slice, and returns its seconds. With `totalCalls`, they add up to that.
 */
async function takeTurns(name, run, totalCalls) {
  if (process.env.BENCH_PROFILE_CALLS) {
    return require("./profile.cjs").profileCalls(name, run, totalCalls);
  }
  const toAgent = openSync(`${FOLDER}/to-agent`, "w");
  const fromAgent = openSync(`${FOLDER}/from-agent`, "r");
  const buffer = Buffer.alloc(256);
  // The read blocks, so that the event loop does no work during the other side's slice.
  const ask = (line) => {
    writeSync(toAgent, `${line}\n`);
    return buffer.toString("utf8", 0, readSync(fromAgent, buffer)).trim().split(" ");
  };
  try {
    let [word, number] = ask(totalCalls ? `exactly ${totalCalls} ${name}` : `ready ${name}`);
    while (word === "run") {
      const seconds = await timeOnCore(() => run(Number(number)));
      [word, number] = ask(`took ${seconds}`);
    }
    return Number(number);
  } catch (error) {
    writeSync(toAgent, "failed\n");
    throw error;
  } finally {
    closeSync(toAgent);
    closeSync(fromAgent);
  }
}

module.exports = { canAnnounce, takeTurns };
