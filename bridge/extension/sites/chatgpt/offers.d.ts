interface SiteOffers {
  chatgptConversation: (typeof import("./conversation.js"))["chatgptConversation"];
  chatgptDelta: (typeof import("./delta.js"))["chatgptDelta"];
  chatgptMessages: (typeof import("./messages.js"))["chatgptMessages"];
  chatgptStream: (typeof import("./stream.js"))["chatgptStream"];
}

declare namespace Observe {
  interface ChatgptDecoder {
    connect(): Reader;
    conclude(): void;
    readonly ended: boolean;
  }
}
