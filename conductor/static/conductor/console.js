// The console's behaviour: local times, copying, confirming, and keeping the page up to date.

import "./cards.js";
import { update } from "./updating.js";

const CHANGES = document.querySelector("script[data-changes]")?.getAttribute("data-changes");
const GAP_MS = 400;
const RETRY_MS = 2000;
const UNITS = /** @type {const} */ ([
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
]);
const relative = new Intl.RelativeTimeFormat("en");

/** @param {ParentNode} root */
function localizeTimes(root) {
  for (const element of root.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    const seconds = (time.getTime() - Date.now()) / 1000;
    const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
    let text = seconds > 5 ? "within a minute" : "just now";
    element.title = time.toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
    if (element.dataset.style === "exact") text = element.title;
    else if (element.dataset.style === "hour") text = time.toLocaleTimeString([], { timeStyle: "short" });
    else if (unit) text = relative.format(Math.trunc(seconds / unit[1]), unit[0]);
    if (element.textContent !== text) element.textContent = text;
  }
}

/** @param {HTMLElement} button */
async function copy(button) {
  const text = button.dataset.copy ?? "";
  let copied = true;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // A page that came over plain HTTP from another machine has no clipboard API.
    const area = document.body.appendChild(Object.assign(document.createElement("textarea"), { value: text }));
    area.style.position = "fixed";
    area.select();
    copied = document.execCommand("copy");
    area.remove();
  }
  const label = (button.dataset.label ??= button.textContent ?? "");
  button.textContent = copied ? "Copied" : "Could not copy";
  setTimeout(() => (button.textContent = label), 1500);
}

/** @param {string} text */
function warn(text) {
  Object.assign(document.getElementById("offline") ?? {}, { textContent: text, hidden: !text });
}

/** @param {number} milliseconds */
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function refresh() {
  const response = await fetch(location.href, { headers: { "X-Live": "1" }, redirect: "manual" });
  if (!response.ok) return warn("This page can no longer be kept up to date. Reload it.");
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  localizeTimes(page);
  update(page);
  watchDiffs();
  showCount();
  warn("");
}

/** A diff costs the server more than the rest of the page, so it is fetched once, when it comes near the screen. */
const diffs = new IntersectionObserver(
  async (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      const address = target.getAttribute("data-load");
      if (!address) continue;
      target.removeAttribute("data-load");
      diffs.unobserve(target);
      // When this fails, the link that is there still leads to the diff.
      const response = await fetch(address, { redirect: "manual" }).catch(() => null);
      if (response?.ok) target.innerHTML = await response.text();
    }
  },
  { rootMargin: "600px" },
);

const watchDiffs = () => document.querySelectorAll("[data-load]").forEach((element) => diffs.observe(element));

function showCount() {
  const waiting = document.getElementById("waiting")?.textContent;
  document.title = (waiting ? `(${waiting}) ` : "") + document.title.replace(/^\(\d+\) /, "");
}

/** A hidden tab does not poll: a browser allows six connections to a server, for all of its tabs together. */
async function follow() {
  let polling = new AbortController();
  document.addEventListener("visibilitychange", () => polling.abort());
  for (let version = ""; ; await sleep(GAP_MS)) {
    while (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    polling = new AbortController();
    try {
      // Without `no-store`, a browser makes one window's poll wait for another's of the same address.
      const response = await fetch(`${CHANGES}?after=${version}`, { signal: polling.signal, cache: "no-store" });
      if (response.status === 403) {
        warn("You are signed out. Run `conductor console` for a new link.");
        await sleep(5 * RETRY_MS);
        continue;
      }
      version = (await response.json()).version;
      await refresh();
    } catch {
      version = "";
      if (polling.signal.aborted) continue;
      // Leaving the page ends the poll too, and is no cause for a warning.
      await sleep(RETRY_MS);
      warn("Conductor is not answering, so this page may be out of date. Trying again.");
    }
  }
}

document.addEventListener("click", (event) => {
  const button = /** @type {Element} */ (event.target).closest("button");
  if (button?.dataset.copy !== undefined) void copy(button);
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) event.preventDefault();
});

localizeTimes(document);
setInterval(localizeTimes, 30_000, document);
showCount();
watchDiffs();
if (document.querySelector("#live[data-live]")) void follow();
