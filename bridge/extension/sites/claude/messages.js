// What Claude's two transports and its history share.
"use strict";
conductorScript(({}, exports) => {
  /** @type {[name: string, timelineNumber: number, reason: Observe.Reason | null][]} */
  const STOP_REASONS = [
    ["end_turn", 1, null],
    ["max_tokens", 2, "max_tokens"],
    ["tool_use", 3, "error"],
    ["refusal", 4, "refused"],
    ["stop_sequence", 5, "error"],
    ["prompt_injection_risk", 6, "refused"],
    ["pause_turn", 7, "error"],
    ["conversation_length_limit", 8, "too_long"],
    ["model_context_window_exceeded", 9, "too_long"],
    ["user_canceled", 10, "stopped"],
    ["error", 11, "error"],
    ["tool_use_limit", 12, "error"],
    ["user_canceled_for_queued_message", 13, "stopped"],
    ["answered_with_later_message", 14, "stopped"],
    ["declined_to_reply", 15, "refused"],
  ];

  exports.claudeMessages = {
    /**
     * An unlisted reason may mean a reply cut short. It is an `error`, since `unreadable` would have the page read.
     * @param {unknown} stopReason @returns {Observe.Reason | null} Null for a reply that ended of its own accord.
     */
    whyStopped(stopReason) {
      const known = STOP_REASONS.find(([name, number]) => stopReason === name || stopReason === number);
      if (known) return known[2];
      return stopReason ? "error" : "unreadable";
    },

    /** @param {string[]} texts */
    joinBlocks: (texts) => texts.filter((text) => text !== "").join("\n\n"),
  };
});
