// Server-sent events. Only `data` is passed on, as every site repeats the event's name in it or needs none.
"use strict";
conductorScript(({ values }, exports) => {
  const { MAX_SIZE, lines } = values;

  exports.sse = {
    /** @param {(data: string) => void} onData */
    events(onData) {
      let data = "";
      /** @param {string} line */
      const extended = (line) => (line.startsWith("data:") ? `${data}\n${line.slice(5).trimStart()}` : data);
      const input = lines((line) => {
        data = extended(line);
        if (data.length > MAX_SIZE) throw new RangeError("event too long");
        if (line !== "") return;
        const whole = data.trim();
        data = "";
        if (whole) onData(whole);
      });
      // `rest` is the data of an event that no blank line has closed, which may be cut anywhere.
      return { push: input.push, rest: () => extended(input.rest()).trim() };
    },
  };
});
