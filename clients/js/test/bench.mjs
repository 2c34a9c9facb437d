// Prints what the recorder adds to a call. Its arguments are the mode and the number of calls.
import { readdirSync, readFileSync } from "node:fs";

import { Recorder } from "agentgate-recorder";

const [mode, count] = process.argv.slice(2);
const recorder = new Recorder({ mode });
const refund = recorder.wrap(async ({ order, amount }) => ({ order, paid: amount }), { name: "refund" });
const times = [];
for (let order = 0; order < Number(count); order += 10) {
  await recorder.session({ name: "bench", prompt: "Refund these orders." }, async () => {
    for (let i = 0; i < 10; i++) {
      const start = performance.now();
      await refund({ order: order + i, amount: 40, reason: "The parcel arrived a week late, and was damaged." });
      times.push(performance.now() - start);
    }
  });
}
const { user, system } = process.cpuUsage();
// Linux counts a process's CPU time in hundredths of a second.
const children = (thread) => readFileSync(`/proc/self/task/${thread}/children`, "utf8");
const gate = readdirSync("/proc/self/task").map(children).join("").trim();
const [gateUser, gateSystem] = readFileSync(`/proc/${gate}/stat`, "utf8").split(" ").slice(13).map(Number);
console.log(JSON.stringify({ times, cpu: (user + system) / 1000, gateCpu: (gateUser + gateSystem) * 10 }));
