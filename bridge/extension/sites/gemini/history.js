// A Gemini conversation as the page loads it, through the batchexecute call `hNvQHb`.
"use strict";
conductorScript(({ routes, values, turns, responses, geminiResponse, geminiPrompts, geminiEnvelopes }) => {
  const { parseJson, list, name, utf8 } = values;
  const { at } = geminiResponse;

  const CALL = "hNvQHb";

  /** @param {Observe.Json} asked */
  const conversationIn = (asked) => geminiPrompts.stringsIn(asked).find((id) => id.startsWith("c_")) ?? null;

  /** @param {Observe.Json} turn */
  function answerOf(turn) {
    const candidates = list(at(turn, 3, 0));
    const chosen = candidates.find((candidate) => at(candidate, 0) === at(turn, 3, 3)) ?? candidates[0];
    const response = [null, at(turn, 0), { 5: [chosen], 15: at(turn, 3, 9), 43: at(turn, 3, 21) }];
    return geminiResponse.answerOf(geminiResponse.fromArray(response));
  }

  /** @param {Observe.Json} listed @param {Observe.Json} asked The call's arguments: conversation, count and cursor. */
  function report(listed, asked) {
    if (!Array.isArray(listed) || !listed.every((turn) => name(at(turn, 0, 1)) && Array.isArray(at(turn, 2)))) return;
    const conversationId = name(at(listed, 0, 0, 0)) ?? conversationIn(asked);
    if (!conversationId) return;
    // The site lists the newest first; without times, the order is not known well enough to tell an edit by it.
    const timed = listed.every((turn) => typeof at(turn, 4, 0) === "number");
    if (timed) listed.sort((a, b) => at(a, 4, 0) - at(b, 4, 0) || at(a, 4, 1) - at(b, 4, 1) || 0);
    const past = listed.map((turn, index) => ({
      parentId: timed ? name(at(listed[index - 1], 0, 1)) : null,
      text: name(at(turn, 2, 0, 0)) ?? "",
      answer: answerOf(turn),
    }));
    turns.reportHistory(conversationId, past, !name(at(asked, 2)));
  }

  /** @param {Observe.Request} request */
  function open({ url, body }) {
    if (!url.searchParams.get("rpcids")?.split(",").includes(CALL)) return undefined;
    const calls = list(at(parseJson(new URLSearchParams(utf8(body)).get("f.req")), 0));
    const asked = parseJson(calls.find((call) => at(call, 0) === CALL)?.[1]);
    return responses.history(conversationIn(asked), (said) => {
      const envelopes = geminiEnvelopes.reader(([kind, call, json]) => {
        const payload = kind === "wrb.fr" && call === CALL && parseJson(json);
        if (Array.isArray(payload)) report(at(payload, 0) ?? [], asked);
      });
      envelopes.push(said);
      envelopes.flush();
    });
  }

  routes.push({ method: "POST", path: /\/data\/batchexecute$/, reads: "document", open });
});
