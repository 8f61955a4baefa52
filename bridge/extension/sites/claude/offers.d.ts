interface SiteOffers {
  claudeMessages: typeof import("./messages.js").claudeMessages;
  claudeTimeline: typeof import("./timeline-state.js").claudeTimeline;
}
