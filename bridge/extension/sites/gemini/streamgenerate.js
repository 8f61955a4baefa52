// Gemini's StreamGenerate: one form POST, answered by envelopes that each hold a snapshot of the response.
"use strict";
conductorScript(({ routes, values, responses, geminiResponse, geminiPrompts, geminiEnvelopes }) => {
  const { at } = geminiResponse;

  /** @type {Map<unknown, Observe.Reason>} */
  const ERROR_CODES = new Map([
    [1037, "usage_limit"],
    [1060, "challenge"],
  ]);

  /** @param {Observe.Request} request */
  function open({ body }) {
    const sent = values.parseJson(new URLSearchParams(values.utf8(body)).get("f.req"));
    const strings = geminiPrompts.stringsIn(sent);
    const text = values.name(at(values.parseJson(at(sent, 1)), 0, 0)) ?? strings.join("\n");
    const turn = geminiPrompts.begin(text, strings, "streamgenerate");
    const progress = geminiResponse.progress(turn);
    let known = false;

    const envelopes = geminiEnvelopes.reader((envelope) => {
      const response = envelope[0] === "wrb.fr" && values.parseJson(envelope[2]);
      const code = at(envelope, 5, 2, 0, 1, 0);
      if (typeof code === "number") turn.end(ERROR_CODES.get(code) ?? "error");
      known ||= Array.isArray(response);
      if (Array.isArray(response)) progress.take(geminiResponse.fromArray(response));
      else progress.noteUnknown();
    });
    return responses.stream(turn, {
      text: envelopes.push,
      close() {
        envelopes.flush();
        return progress.unreadable || !known ? "unreadable" : "cut";
      },
    });
  }

  routes.push({
    method: "POST",
    path: /\/assistant\.lamda\.BardFrontendService\/StreamGenerate$/,
    reads: "stream",
    open,
  });
});
