// A definition's picks and matches, which find values in a request or a frame.
"use strict";
conductorScript(({ values }, exports) => {
  const { list } = values;

  /** @param {Observe.Json} value @param {string} path @returns {Observe.Json} */
  function at(value, path) {
    for (const step of path ? path.split("/") : []) {
      if (Array.isArray(value)) value = /^-?\d+$/.test(step) ? value.at(Number(step)) : undefined;
      else value = typeof value === "object" && value !== null && Object.hasOwn(value, step) ? value[step] : undefined;
    }
    return value;
  }

  /** @param {Observe.Json} found @param {Defined.Match[string]} expected @returns {boolean} */
  function fits(found, expected) {
    if (Array.isArray(expected)) return expected.includes(found ?? null);
    if (typeof expected !== "object" || expected === null) return expected === (found ?? null);
    if ("not" in expected) return !fits(found, expected.not);
    return ["string", "number"].includes(typeof found) && new RegExp(expected.matches).test(found);
  }

  /** @param {Observe.Json} value @param {Defined.Match} [match] */
  const matches = (value, match) => Object.entries(match ?? {}).every(([path, one]) => fits(at(value, path), one));

  /** @param {Observe.Json} value @param {Defined.Pick} [how] @returns {string | null} */
  function pick(value, how) {
    if (how === undefined || how === null) return null;
    if (typeof how === "string") {
      const found = at(value, how);
      return ["string", "number"].includes(typeof found) ? String(found) : null;
    }
    if (Array.isArray(how)) return how.map((one) => pick(value, one)).find(Boolean) ?? null;
    if ("all" in how) {
      const parts = how.all.map((one) => pick(value, one));
      return parts.includes(null) ? null : parts.join(how.join ?? "");
    }
    const items = list(at(value, how.each)).filter((item) => matches(item, how.where));
    const parts = items.slice(how.last ? -1 : 0).flatMap((item) => pick(item, how.take) ?? []);
    return parts.length > 0 ? parts.join(how.join ?? "") : null;
  }

  exports.picks = { at, matches, pick };
});
