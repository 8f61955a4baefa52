// Gemini's response message, which all three transports carry: as protobuf, or as an array with field N at N - 1.
(() => {
  "use strict";
  const { name, remember } = ConductorObserver.values;

  const COMPLETE = 2;
  const REMEMBERED = 4096;

  /** @type {Map<string, string>} The first finished candidate of each response. */
  const firstCandidates = new Map();

  /**
   * Follows array indexes. A sparse array ends in an object keyed by field number.
   * @type {Observe.Shared["geminiResponse"]["at"]}
   */
  function at(value, ...path) {
    for (const index of path) {
      if (!Array.isArray(value)) return undefined;
      const last = value.at(-1);
      const sparse = typeof last === "object" && last !== null && !Array.isArray(last);
      value = sparse && index >= value.length - 1 ? last[index + 1] : value[index];
    }
    return value;
  }

  /** @type {Observe.Shared["geminiResponse"]["answerOf"]} */
  function answerOf({ responseId, candidateId, text, complete, final, model }) {
    // An unfinished snapshot can look whole, closing fence included: only the two flags tell.
    if (!complete || !final || !text || !responseId || !candidateId) return null;
    // A regenerated answer may keep its response id, and then has to be told from the first.
    const first = firstCandidates.get(responseId) ?? remember(firstCandidates, responseId, candidateId, REMEMBERED);
    const id = first === candidateId ? responseId : `${responseId}/${candidateId}`;
    return { assistant_message_id: id, raw_text: text, model };
  }

  ConductorObserver.geminiResponse = {
    at,
    answerOf,

    fromArray: (message) => ({
      conversationId: name(at(message, 1, 0)),
      responseId: name(at(message, 1, 1)),
      candidateId: name(at(message, 4, 0, 0)),
      text: name(at(message, 4, 0, 1, 0)) ?? "",
      complete: at(message, 4, 0, 8, 0) === COMPLETE,
      final: [true, 1].includes(at(message, 14)),
      model: name(at(message, 42)),
    }),

    fromProto(message) {
      const [candidate] = message.messages(5);
      return {
        conversationId: name(message.string(2, 1)),
        responseId: name(message.string(2, 2)),
        candidateId: name(candidate?.string(1)),
        text: candidate?.string(2, 1) ?? "",
        complete: candidate?.message(9)?.number(1) === COMPLETE,
        final: message.number(15) === 1,
        model: name(message.string(43)),
      };
    },

    progress(turn) {
      /** @type {string | null} */
      let responseId = null;
      /** @type {string | null} */
      let model = null;
      let [understood, strange, contradictory] = [false, false, false];
      return {
        turn,
        take(response) {
          responseId = response.responseId ?? responseId;
          model = response.model ?? model;
          turn.identify(response.conversationId);
          understood ||= response.candidateId !== null;
          strange ||= !response.responseId && !response.conversationId;
          const answer = answerOf({ ...response, responseId, model });
          if (answer) turn.finish(answer);
          else contradictory ||= response.complete || response.final;
        },
        puzzle: () => (strange = true),
        get unreadable() {
          return contradictory || (strange && !understood);
        },
      };
    },
  };
})();
