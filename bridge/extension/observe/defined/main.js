// Takes the site's `reading` from the content script, which has to ask the background for it.
"use strict";
conductorScript(({ values, exchanges, definedRequests, words }) => {
  /** @type {Defined.Reading} */
  let reading = {};

  /** @param {Observe.Json} part Of a reading. A site report may keep the values that its matches expect. */
  function noteChoices(part) {
    for (const [name, inner] of Object.entries(typeof part === "object" ? (part ?? {}) : {})) {
      if (name !== "when" && name !== "where") noteChoices(inner);
      else {
        for (const [path, expected] of Object.entries(inner ?? {})) {
          const key = path.split("/").at(-1);
          for (const value of [expected?.not ?? expected].flat()) words.choices.add(`${key} ${value}`);
        }
      }
    }
  }

  document.addEventListener("conductor:reading", (event) => {
    const { detail } = /** @type {CustomEvent} */ (event);
    try {
      reading = values.parseJson(detail) ?? {};
      // A site report may keep what the definition itself spells out, or its replay would find nothing.
      words.add(String(detail).replace(/[^\w.$-]+/g, " "));
      noteChoices(reading);
      exchanges.define(definedRequests.routesOf(reading), definedRequests.socketRoutesOf(reading));
    } catch {
      exchanges.define([], []); // This browser refuses one of its patterns.
    }
  });

  document.addEventListener("conductor:stop-clicked", (event) => {
    const { detail } = /** @type {CustomEvent} */ (event);
    exchanges.enqueue(() => reading.stop?.click && definedRequests.stop(values.name(detail)));
  });

  // In a tab that was open before the extension was loaded, no content script answers.
  if (["interactive", "complete"].includes(document.readyState)) exchanges.define([], []);
  document.dispatchEvent(new CustomEvent("conductor:wants-reading"));
});
