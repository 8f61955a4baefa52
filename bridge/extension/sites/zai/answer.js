// Puts Z.ai's answer together, since a frame may rewrite it. The last frame gains `answer`, which is null if in doubt.
"use strict";
conductorScript(({ decoders, values }) => {
  const THINKING_START = /^\s*<details\b/;
  const THINKING_END = "</details>";

  /**
   * The answer in a text that has been edited, where thinking is a leading element.
   * @param {string} text
   * @param {number} asidesEnd where the last piece that was no answer ends
   */
  function afterThinking(text, asidesEnd) {
    const pieces = THINKING_START.test(text) ? text.split(THINKING_END) : ["", text];
    // With two end tags, either could be the element's own.
    if (pieces.length !== 2) return null;
    const answer = pieces[1].replace(/^\n+/, "");
    return asidesEnd <= text.length - answer.length ? answer : null;
  }

  decoders.sse = () => {
    // An edit's index counts thinking and tool results too, so they are kept in `received`.
    let [received, asidesEnd, answer, edited] = ["", 0, "", false];

    /** @param {Observe.Json} index @param {string} text @param {boolean} isAside */
    function write(index, text, isAside) {
      if (!Number.isInteger(index) || index < 0 || index > received.length) throw new RangeError("no such place");
      if (index + text.length > values.MAX_SIZE) throw new RangeError("answer too long");
      received = (index === received.length ? received : received.slice(0, index)) + text;
      asidesEnd = isAside && text ? received.length : Math.min(asidesEnd, index);
    }

    return (frame) => {
      const { phase, scope, delta_content, edit_content, edit_index, content } = frame.data?.data ?? {};
      /** @param {string[]} phases */
      const isOutside = (...phases) => scope === "subagent" || !phases.includes(phase);
      for (const [index, text] of [
        [0, content],
        [edit_index, edit_content],
      ]) {
        if (typeof text !== "string") continue;
        write(index, text, isOutside("answer", "other", "done"));
        edited = true;
      }
      if (typeof delta_content === "string") {
        write(received.length, delta_content, isOutside("answer"));
        if (!isOutside("answer")) answer += delta_content;
      }
      if (phase !== "done") return [frame];
      return [{ ...frame, answer: edited ? afterThinking(received, asidesEnd) : answer }];
    };
  };
});
