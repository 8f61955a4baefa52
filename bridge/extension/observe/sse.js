// Server-sent events.
"use strict";
conductorScript(({ values }, exports) => {
  const { MAX_SIZE, lines } = values;

  exports.sse = {
    /** @param {(data: string, event: string | null) => void} onData */
    events(onData) {
      let data = "";
      /** @type {string | null} */
      let event = null;
      /** @param {string} line */
      const extended = (line) => (line.startsWith("data:") ? `${data}\n${line.slice(5).trimStart()}` : data);
      const input = lines((line) => {
        data = extended(line);
        if (data.length > MAX_SIZE) throw new RangeError("event too long");
        if (line.startsWith("event:")) event = line.slice(6).trim();
        if (line !== "") return;
        const [whole, name] = [data.trim(), event];
        [data, event] = ["", null];
        if (whole) onData(whole, name);
      });
      // `rest` is the data of an event that no blank line has closed, which may be cut anywhere.
      return { push: input.push, rest: () => extended(input.rest()).trim(), restName: () => event };
    },
  };
});
