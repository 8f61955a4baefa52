// The card for the step that is running, with its output so far.
import { button, clockTime, el, heading, lines } from "./elements.js";
import { api } from "./requests.js";

/** @param {ChatOverview["running"][number]} step */
export function runningCard({ message_id, tool, summary, command, started_at }) {
  const stop = button("Stop", () => api("POST", `/messages/${message_id}/cancel`), "bad");
  const since = started_at && el("span", { class: "muted" }, `since ${clockTime(started_at)}`);
  const title = heading(`Running ${tool}`, since);
  title.append(stop);
  return el(
    "section",
    { class: "card running" },
    title,
    lines(command ?? summary, false),
    tool === "exec" && el("pre", { class: "output", tabindex: "0", role: "group", "aria-label": "Output so far" }),
  );
}

/**
 * The card is not rebuilt for new output, which would take Stop from under a click. The end stays in sight, unless
 * the person has scrolled up.
 * @param {string} output
 */
export function showOutput(output) {
  const box = document.querySelector("pre.output");
  if (!box || box.textContent === output) return;
  const wasAtEnd = box.scrollTop + box.clientHeight >= box.scrollHeight - 4;
  box.textContent = output;
  if (wasAtEnd) box.scrollTop = box.scrollHeight;
}
