interface SiteOffers {
  claudeMessages: (typeof import("./messages.js"))["claudeMessages"];
  claudeTimeline: (typeof import("./timeline-state.js"))["claudeTimeline"];
}

declare namespace Observe {
  interface TimelineMessage {
    id: string;
    conversationId: string | null;
    parentId: string | null;
    role: "user" | "assistant" | "other";
    index: number;
    complete: boolean;
    stopReason: number;
  }
}
