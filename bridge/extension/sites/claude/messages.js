// What Claude's two transports and its history share.
(() => {
  "use strict";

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

  ConductorObserver.claudeMessages = {
    // A reason that is not listed may mean that the reply was cut short, so it must not send anyone to read the page.
    whyStopped(stopReason) {
      const known = STOP_REASONS.find(([name, number]) => stopReason === name || stopReason === number);
      if (known) return known[2];
      return stopReason ? "error" : "unreadable";
    },

    joinBlocks: (texts) => texts.filter((text) => text !== "").join("\n\n"),
  };
})();
