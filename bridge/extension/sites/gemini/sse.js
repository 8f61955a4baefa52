// Gemini's server-sent events: each one is a snapshot of the response, as an array.
"use strict";
conductorScript(({ routes, values, responses, sse, geminiResponse, geminiPrompts }) => {
  /** @param {Observe.Request} request */
  function open({ body }) {
    const sent = values.parseJson(values.utf8(body));
    const strings = geminiPrompts.stringsIn(sent);
    const turn = geminiPrompts.begin(values.name(geminiResponse.at(sent, 0, 0)) ?? strings.join("\n"), strings, "sse");
    const progress = geminiResponse.progress(turn);
    let known = false;

    /** @param {Observe.Json} response */
    function take(response) {
      known ||= Array.isArray(response);
      if (Array.isArray(response)) progress.take(geminiResponse.fromArray(response));
      else if (response?.error) turn.end(response.error.code === 429 ? "usage_limit" : "error");
      else progress.noteUnknown();
    }

    const events = sse.events((data) => take(values.parseJson(data)));
    return responses.stream(turn, {
      text: events.push,
      close() {
        const rest = values.parseJson(events.rest());
        if (rest) take(rest);
        return progress.unreadable || !known ? "unreadable" : "cut";
      },
    });
  }

  routes.push({ method: "POST", path: /\/conversations(?::|%3A)streamGenerate$/, reads: "stream", open });
});
