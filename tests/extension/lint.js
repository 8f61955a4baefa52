// Runs `web-ext lint`, which cannot be told to allow one warning: Firefox ignores the service worker that Chromium needs.
import { fileURLToPath } from "node:url";
import webExt from "web-ext";

const ALLOWED = "BACKGROUND_SERVICE_WORKER_IGNORED";
const sourceDir = fileURLToPath(new URL("../../bridge/extension", import.meta.url));
const report = await webExt.cmd.lint({ sourceDir, output: "none" }, { shouldExitProgram: false });
const findings = [...report.errors, ...report.warnings].filter(({ code }) => code !== ALLOWED);
for (const { file, line, code, message } of findings) console.error(`${file}:${line ?? 1}: ${code}: ${message}`);
console.log(`web-ext lint: ${findings.length} findings`);
process.exit(findings.length ? 1 : 0);
