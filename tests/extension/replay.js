// Prints the events that the observers raise for a site report: node tests/extension/replay.js REPORT.json
import { readFileSync } from "node:fs";
import { sites } from "./support.js";
import { replay } from "./observe/replaying.js";

async function main([path, ...rest]) {
  if (!path || rest.length > 0) throw new Error("Usage: node tests/extension/replay.js REPORT.json");
  const report = JSON.parse(readFileSync(path, "utf8"));
  if (report?.format !== 1 || !Object.hasOwn(sites, report.platform)) throw new Error(`${path} is not a site report.`);
  if (!Array.isArray(report.traffic)) throw new Error(`${path} holds no traffic, so there is nothing to replay.`);

  for (const event of (await replay(report)).events) console.log(JSON.stringify(event));
  // A report comes from a stranger, so its strings are printed as JSON, which a terminal cannot take for commands.
  for (const { step, request, recognised, read, method, url } of report.traffic) {
    if (step === "gap") console.error(`Part of request ${Number(request)} was not kept, so events may be missing.`);
    if (read && !recognised) console.error(`No route knew request ${Number(request)}:`, JSON.stringify([method, url]));
  }
}

await main(process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
