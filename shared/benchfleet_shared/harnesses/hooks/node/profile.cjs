// Samples a benchmark's calls with V8's profiler, and writes them as folded stacks.
const { appendFileSync, readFileSync } = require("node:fs");
const { Session } = require("node:inspector");
const { fileURLToPath } = require("node:url");
const { promisify } = require("node:util");

const { BENCH_PROFILE, BENCH_PROFILE_CALLS, BENCH_PROFILE_RATE } = process.env;

function labelOf({ functionName, url, lineNumber }) {
  const file = url.startsWith("file:") ? fileURLToPath(url) : url;
  const label = `${functionName || "<anonymous>"}${file && ` (${file}:${lineNumber + 1})`}`;
  return label.replace(/[;\n]/g, " ");
}

function folded({ nodes }) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const waiting = nodes[0].children.map((id) => [id, ""]);
  let text = "";
  while (waiting.length) {
    const [id, above] = waiting.pop();
    const { callFrame, hitCount, children = [] } = byId.get(id);
    const stack = above + labelOf(callFrame);
    if (hitCount) text += `${stack} ${hitCount}\n`;
    waiting.push(...children.map((child) => [child, `${stack};`]));
  }
  return text;
}

/** Makes the calls that the agent has asked for. Returns the seconds for one. */
async function profileCalls(name, run, totalCalls) {
  const [output, asked] = JSON.parse(readFileSync(BENCH_PROFILE_CALLS, "utf8"))[name] ?? [null, 1];
  const calls = totalCalls ?? asked;
  if (!output) return (await run(calls)) / calls;
  const session = new Session();
  const post = promisify(session.post.bind(session));
  session.connect();
  await post("Profiler.enable");
  await post("Profiler.setSamplingInterval", { interval: Math.round(1e6 / BENCH_PROFILE_RATE) });
  await post("Profiler.start");
  const seconds = await run(calls);
  const { profile } = await post("Profiler.stop");
  session.disconnect();
  appendFileSync(`${BENCH_PROFILE}/${output}`, folded(profile));
  return seconds / calls;
}

module.exports = { profileCalls };
