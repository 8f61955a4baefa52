// The framing of StreamGenerate and batchexecute: lines of JSON, each a list of envelopes, between lines of lengths.
(() => {
  "use strict";
  const { parseJson, list, lines } = ConductorObserver.values;

  ConductorObserver.geminiEnvelopes = {
    // The lengths are ignored: recordings disagree on what they count, and a line that is cut is not JSON.
    reader(onEnvelope) {
      /** @param {string} line */
      function take(line) {
        if (line.startsWith("[")) list(parseJson(line)).filter(Array.isArray).forEach(onEnvelope);
      }
      const input = lines(take);
      return { push: input.push, flush: () => take(input.rest()) };
    },
  };
})();
