// The framing of StreamGenerate and batchexecute: lines of JSON, each a list of envelopes, between lines of lengths.
"use strict";
conductorScript(({ values }, exports) => {
  const { parseJson, list, lines } = values;

  exports.geminiEnvelopes = {
    // The lengths are ignored: recordings disagree on what they count, and a line that is cut is not JSON.
    /** @param {(envelope: Observe.Json[]) => void} onEnvelope */
    reader(onEnvelope) {
      /** @param {string} line */
      function take(line) {
        if (line.startsWith("[")) list(parseJson(line)).filter(Array.isArray).forEach(onEnvelope);
      }
      const input = lines(take);
      return { push: input.push, flush: () => take(input.rest()) };
    },
  };
});
