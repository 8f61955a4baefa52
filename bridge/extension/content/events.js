// Any script in the page can forge the observers' events, so only known fields of the right types get through.
conductorScript(({}, exports) => {
  const MARKER = /\[baa:[0-9a-f]{8}\]/g;

  /**
   * @param {unknown} detail
   * @returns {PageEvent | null}
   */
  function parseObserved(detail) {
    /** @typedef {(value: any) => any} Reader returns a clean copy of a value, or throws */
    /** @type {(test: (value: any) => boolean) => Reader} */
    const where = (test) => (value) => {
      if (!test(value)) throw new TypeError("malformed event");
      return value;
    };
    /** @type {(pattern: RegExp) => Reader} */
    const matching = (pattern) => where((value) => typeof value === "string" && pattern.test(value));
    /** @type {(read: Reader) => Reader} */
    const optional = (read) => (value) => (value === null || value === undefined || value === "" ? null : read(value));
    /** @type {(read: Reader) => Reader} */
    const listOf = (read) => (value) => where(Array.isArray)(value).map(read);
    /** @type {(fields: Record<string, Reader>) => Reader} */
    const record = (fields) => (value) =>
      Object.fromEntries(Object.entries(fields).map(([field, read]) => [field, read(value[field])]));

    const id = matching(/^[^\p{Cc}]{1,200}$/u);
    const flag = where((value) => typeof value === "boolean");
    const count = where((value) => Number.isInteger(value) && value >= 0 && value < 2 ** 31);
    const markers = listOf(matching(new RegExp(`^${MARKER.source}$`)));
    const verdict = optional(matching(/^(exact|padded|escaped|cut|altered)$/));
    const sent = { markers, verdict, taken_characters: optional(count) };
    const answer = { assistant_message_id: id, raw_text: matching(/^/), model: optional(id) };
    const turn = { turn_id: optional(id), conversation_id: optional(id), transport: optional(id) };
    /** @type {Record<string, Record<string, Reader>>} */
    const shapes = {
      turn: { ...turn, turn_id: id, kind: matching(/^(send|regenerate|edit)$/), ...sent },
      accepted: { ...turn, turn_id: id },
      final: { ...turn, ...answer },
      ended: { ...turn, reason: matching(/^[a-z_]{1,32}$/), rejected: optional(flag) },
      history: {
        conversation_id: id,
        complete: flag,
        turns: listOf(record({ markers, answer: optional(record(answer)) })),
      },
      loading: { conversation_id: optional(id), done: flag },
      account: { account_id: optional(id) },
    };
    try {
      const value = JSON.parse(matching(/^/)(detail));
      return Object.hasOwn(shapes, value.event) ? { event: value.event, ...record(shapes[value.event])(value) } : null;
    } catch {
      return null;
    }
  }

  exports.MARKER = MARKER;
  exports.parseObserved = parseObserved;
});
