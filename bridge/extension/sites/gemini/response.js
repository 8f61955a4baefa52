// Gemini's response message, which all three transports carry: as protobuf, or as an array with field N at N - 1.
"use strict";
conductorScript(({ values }, exports) => {
  const { name, remember } = values;

  const COMPLETE = 2;
  const REMEMBERED = 4096;

  /** @type {Map<string, string>} The first finished candidate of each response. */
  const firstCandidates = new Map();

  /**
   * Follows array indexes. A sparse array ends in an object keyed by field number.
   * @param {Observe.Json} value @param {...number} path @returns {Observe.Json}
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

  /** @param {Observe.GeminiResponse} response @returns {Answer | null} */
  function answerOf({ responseId, candidateId, text, complete, final, model }) {
    // An unfinished snapshot can look whole, closing fence included: only `complete` and `final` show that it is.
    if (!complete || !final || !text || !responseId || !candidateId) return null;
    // A regenerated answer may keep its response id, and then has to be told from the first.
    const first = firstCandidates.get(responseId) ?? remember(firstCandidates, responseId, candidateId, REMEMBERED);
    const id = first === candidateId ? responseId : `${responseId}/${candidateId}`;
    return { assistant_message_id: id, raw_text: text, model };
  }

  exports.geminiResponse = {
    at,
    answerOf,

    /** @param {Observe.Json} message @returns {Observe.GeminiResponse} */
    fromArray: (message) => ({
      conversationId: name(at(message, 1, 0)),
      responseId: name(at(message, 1, 1)),
      candidateId: name(at(message, 4, 0, 0)),
      text: name(at(message, 4, 0, 1, 0)) ?? "",
      complete: at(message, 4, 0, 8, 0) === COMPLETE,
      final: [true, 1].includes(at(message, 14)),
      model: name(at(message, 42)),
    }),

    /** @param {Observe.Proto} message @returns {Observe.GeminiResponse} */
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

    /** @param {Observe.Turn} turn */
    progress(turn) {
      /** @type {string | null} */
      let responseId = null;
      /** @type {string | null} */
      let model = null;
      let [understood, strange, contradictory] = [false, false, false];
      return {
        turn,
        /** @param {Observe.GeminiResponse} response */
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
        /** Notes data that is no response. */
        noteUnknown: () => (strange = true),
        /** What came says that the format has changed, not that the reply broke off. */
        get unreadable() {
          return contradictory || (strange && !understood);
        },
      };
    },
  };
});
